import { CodeModeError, codeOf } from "../base/errors.ts";
import { addUpToNothing, modeOf, type Step, type Transition, transitionsFor } from "../journal/state/file-history.ts";
import type { Ledger } from "../journal/state/ledger.ts";
import {
  type ChangeList,
  type FileSide,
  Hunk,
  type Preview,
  type ReviewFile,
  type ReviewScope,
} from "../protocol/app/changes.ts";
import type { ItemId } from "../protocol/ids.ts";
import { textOf } from "../tools/edits/encoding.ts";
import { hasHeadMoved } from "./checkout.ts";
import { hunksOf } from "./hunks.ts";
import { LineCounter } from "./line-counts.ts";
import { scopeTest, shownOf, stepsIn, undoable } from "./rows.ts";
import { takeBack } from "./taking-back.ts";
import { COPY_GONE, type Side, type Versions } from "./versions.ts";

/** Handing the editor more than this for a diff would stall it. */
const MAX_SHOWN_BYTES = 16 * 1024 * 1024;
const MAX_NOT_COVERED = 200;
const UNCHECKED = { outOfDate: false, unsaved: false, notCovered: null };
const NO_ROOM = "Its new content is too large to copy, or cannot be read. Move it away to get the old content back.";

export function kindOf({ before }: Transition, { after }: Transition): ReviewFile["kind"] {
  return after.type === "absent" ? "delete" : before.type === "absent" ? "add" : "update";
}

/** What the journal alone says of a row. */
function rowOf(steps: readonly Step[]): Omit<ReviewFile, "outOfDate" | "unsaved" | "notCovered" | "added" | "removed"> {
  const [first, last] = [steps[0], steps.at(-1)] as [Step, Step];
  const [before, after] = [modeOf(first.before), modeOf(last.after)];
  const agents = new Set(
    steps.flatMap(({ origins }) => origins.flatMap((origin) => origin.agents?.at(-1)?.label ?? [])),
  );
  return {
    path: first.path,
    kind: kindOf(first, last),
    isFolder: first.before.type === "folder" || last.after.type === "folder",
    mode: before !== undefined && after !== undefined && before !== after ? { before, after } : null,
    partner: steps.findLast(({ partner }) => partner)?.partner ?? null,
    status: steps.some(({ status }) => status === "pending") ? "pending" : first.status,
    lastEdit: last.origins.at(-1)?.itemId ?? last.id,
    unattributed: first.unattributed,
    ...(agents.size > 0 && { agents: [...agents] }),
  };
}

/** Reads a thread's changes for the person. It changes nothing, so it also works in a thread that is followed. */
export class Review {
  readonly #ledger: Ledger;
  readonly #versions: Versions;

  constructor(ledger: Ledger, versions: Versions) {
    this.#ledger = ledger;
    this.#versions = versions;
  }

  async list(scope: ReviewScope, checked?: readonly string[]): Promise<ChangeList> {
    const ledger = this.#ledger;
    const all = Map.groupBy(stepsIn(ledger, scope), ({ path }) => path);
    const rows = new Map<string, readonly Step[]>();
    for (const [path, steps] of all) {
      // Pending steps that add up to nothing give way to the kept ones before them.
      const shown = [shownOf(ledger, steps, scope), undoable(ledger, steps, scope, true)].find(
        (each) => !this.#isEmpty(path, each),
      );
      if (shown) rows.set(path, shown);
    }
    const live = [...rows.values()].filter(([first]) => first?.status !== "undone");
    const toCheck = new Set(checked ?? rows.keys());
    const gone = await this.#versions.missing(
      live.flatMap(([first]) => (first && toCheck.has(first.path) && "hash" in first.before ? first.before.hash : [])),
    );

    const files: ReviewFile[] = [];
    const counter = new LineCounter(this.#versions);
    for (const [path, steps] of rows) {
      const row = { ...rowOf(steps), ...(await counter.count(steps)) };
      const partner = otherEnd(path, row.partner, all, rows);
      files.push({ ...row, partner, ...(toCheck.has(path) ? await this.#stateOf(path, steps, gone) : UNCHECKED) });
    }
    const gaps = new Map(
      ledger
        .gaps()
        .filter(scopeTest(ledger, scope))
        .map(({ path, why }) => [path, { path, why }]),
    );
    const waiting = live.flat().filter(({ status }) => scope.type === "since" || status === "pending");
    return {
      files: files.sort((a, b) => (a.path < b.path ? -1 : 1)),
      notCovered: [...gaps.values()].slice(-MAX_NOT_COVERED),
      headMoved: hasHeadMoved(waiting),
    };
  }

  /** The file before a row's first change, and after its last. */
  async read(scope: ReviewScope, path: string, exact?: boolean): Promise<{ before: FileSide; after: FileSide }> {
    const steps = shownOf(this.#ledger, stepsIn(this.#ledger, scope, path), scope);
    const [first, last] = [steps[0], steps.at(-1)];
    if (!first || !last) throw new CodeModeError("not_found", `${path} is not in this review.`);
    return { before: await this.#show(path, first.before, exact), after: await this.#show(path, last.after, exact) };
  }

  /** What an undo would write, or with `undoId` a redo. */
  async preview(request: {
    scope: ReviewScope;
    path: string;
    kept?: boolean | undefined;
    exact?: boolean | undefined;
    undoId?: ItemId | undefined;
  }): Promise<Preview> {
    const { scope, path, kept, exact, undoId } = request;
    const history = this.#ledger.historyOf(path);
    const transitions = undoId
      ? history.flatMap(
          (each) => (each.kind === "undo" && each.undoId === undoId && !each.isRedone && each.write) || [],
        )
      : transitionsFor(history, undoable(this.#ledger, stepsIn(this.#ledger, scope, path), scope, kept));
    const current = await this.#versions.current(path);
    const takenBack = await takeBack(path, transitions, current, this.#versions);
    const [before, after] = [await this.#show(path, takenBack.forced, exact), await this.#show(path, current, exact)];
    const hasHunks = !undoId && !kept && scope.type !== "since" && before.type === "text" && after.type === "text";
    const { hunks = [] } = (hasHunks && (await hunksOf(path, current, takenBack, this.#versions))) || {};
    return { before, after, conflict: takenBack.hasConflict, hunks: hunks.map((hunk) => Hunk.parse(hunk)) };
  }

  #isEmpty(path: string, steps: readonly Step[]): boolean {
    const isUndone = steps[0]?.status === "undone";
    return addUpToNothing(isUndone ? steps : transitionsFor(this.#ledger.historyOf(path), steps));
  }

  async #stateOf(
    path: string,
    steps: readonly Step[],
    gone: ReadonlySet<string>,
  ): Promise<Pick<ReviewFile, "outOfDate" | "unsaved" | "notCovered">> {
    const { before, status } = steps[0] as Step;
    const state = {
      outOfDate: false,
      unsaved: this.#versions.buffers?.unsavedText(path) !== undefined,
      notCovered: null,
    };
    if (status === "undone") return state;
    if ("hash" in before && gone.has(before.hash)) return { ...state, notCovered: COPY_GONE };
    const current = await this.#versions.current(path);
    if (current.type === "uncopied" && steps.at(-1)?.after.type === "uncopied")
      return { ...state, notCovered: NO_ROOM };
    try {
      const transitions = transitionsFor(this.#ledger.historyOf(path), steps);
      return { ...state, outOfDate: (await takeBack(path, transitions, current, this.#versions)).hasConflict };
    } catch (error) {
      if (codeOf(error) !== "not_found") throw error;
      return { ...state, notCovered: COPY_GONE };
    }
  }

  async #show(path: string, side: Side, exact = false): Promise<FileSide> {
    if (side.type === "uncopied") return { type: "large" };
    if (!("hash" in side)) return { type: "absent" };
    const state = await this.#versions.load(side);
    const details = exact && { hash: side.hash, mode: modeOf(side), link: side.type === "link" };
    if (state.type === "file" && state.bytes.length > MAX_SHOWN_BYTES) return { type: "large", ...details };
    const text = await textOf(path, state, exact ? undefined : this.#versions.buffers);
    if (text === undefined) return { type: "binary", ...details };
    return { type: "text", text: exact && state.type === "file" ? state.bytes.toString() : text, ...details };
  }
}

/** Follows a move through the names that the file had only on its way, which have no row, or somebody else's. */
function otherEnd(
  path: string,
  partner: string | null,
  all: ReadonlyMap<string, readonly Step[]>,
  rows: ReadonlyMap<string, readonly Step[]>,
): string | null {
  const isOwn = (name: string): boolean => !rows.get(name)?.[0]?.unattributed;
  const passed = new Set([path]);
  let end = partner;
  while (end !== null && (!rows.has(end) || (isOwn(path) && !isOwn(end)))) {
    passed.add(end);
    end = all.get(end)?.find((step) => step.partner && !passed.has(step.partner))?.partner ?? null;
  }
  return end;
}
