import { randomUUID } from "node:crypto";
import { CodeModeError, failureOf, invalid, messageOf } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import { count, listSome } from "../base/text.ts";
import type { EditedFile } from "../journal/change-records.ts";
import { addUpToNothing, type Step, transitionsFor } from "../journal/state/file-history.ts";
import type { Ledger } from "../journal/state/ledger.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { requireWorkspace } from "../os/workspace-folder.ts";
import type { ReviewScope, UndoResult } from "../protocol/app/changes.ts";
import type { ItemId, ThreadId } from "../protocol/ids.ts";
import { pathLocks } from "../tools/edits/commit.ts";
import { hasHeadMoved } from "./checkout.ts";
import type { EditLog } from "./edit-log.ts";
import type { FileNamer } from "./file-names.ts";
import { splitAtHunk } from "./hunks.ts";
import { type FileReversal, needsWrite, type PlannedFile, planReversal } from "./reversal.ts";
import { pendingIn, selectRows } from "./rows.ts";
import { agentsOf, leaveShared } from "./shared-steps.ts";
import { takeBack } from "./taking-back.ts";
import type { UndoStore } from "./undo-store.ts";
import type { Versions } from "./versions.ts";
import { writeBack } from "./writing-back.ts";

const MAX_NAMED_FILES = 100;

interface Selection {
  scope: ReviewScope;
  paths?: readonly string[] | undefined;
  hunk?: string | undefined;
  kept?: boolean | undefined;
}

interface Consent {
  force?: boolean | undefined;
  acrossHead?: boolean | undefined;
}

/** A child agent that is at work. */
export interface RunningAgent {
  /** It, and the agents whose unfinished work it goes on with. */
  authors: readonly ThreadId[];
  note(text: string): void;
}

/** One undo or redo. */
interface Action {
  undoId: ItemId;
  as: "undone" | "redone";
  /** The folders that may go once they are empty. */
  made: ReadonlySet<string>;
  /** What the models are told, before the names of the files. */
  news: string;
}

const NOTHING: UndoResult = { undoId: null, done: [], conflicts: [], headMoved: false, notCovered: [] };

const foldersMadeBy = ({ path, before, after, folders }: EditedFile): string[] =>
  before.type === "absent" && after.type === "folder" ? [path, ...folders] : folders;

const pathsOf = (files: readonly PlannedFile[]): string[] => files.map(({ path }) => path).sort();

/**
 * A batch's error may add that no file was changed, which is not true of the batches before it. Its `cause` says only
 * what went wrong.
 */
function failedPartWay(error: unknown, written: number, as: Action["as"]): CodeModeError {
  const reason = messageOf((error instanceof CodeModeError && error.cause) || error);
  const outcome = `By then, ${count(written, "file")} had been ${as}.`;
  return new CodeModeError(failureOf(error).code, `${reason} ${outcome}`, { cause: error });
}

/** Keeps, undoes and redoes a thread's changes. */
export class ChangeSet {
  readonly log: EditLog;
  readonly #thread: ThreadScope;
  readonly #undoStore: UndoStore;
  readonly #ledger: Ledger;
  readonly #versions: Versions;
  readonly #namer: FileNamer;
  readonly #agents: () => Iterable<RunningAgent>;
  readonly #mutex = new Mutex();

  constructor(
    thread: ThreadScope,
    undoStore: UndoStore,
    versions: Versions,
    log: EditLog,
    namer: FileNamer,
    agents: () => Iterable<RunningAgent>,
  ) {
    this.#thread = thread;
    this.#undoStore = undoStore;
    this.#ledger = thread.contents.ledger;
    this.#versions = versions;
    this.log = log;
    this.#namer = namer;
    this.#agents = agents;
  }

  /** Resolves once no undo is running. */
  idle(): Promise<void> {
    return this.#mutex.settled();
  }

  keep(selection: Selection): Promise<void> {
    return this.#exclusively(async () => {
      const { scope, paths, hunk } = selection;
      let steps = hunk === undefined ? pendingIn(this.#ledger, scope) : [await this.#split(selection, hunk, "keep")];
      if (paths && hunk === undefined) {
        const rows = selectRows(this.#ledger, selection);
        steps = steps.filter(({ path, unattributed }) => rows.get(path)?.[0]?.unattributed === unattributed);
      }
      if (steps.length > 0) this.log.record({ type: "editsKept", steps: steps.map(({ id, path }) => ({ id, path })) });
    });
  }

  undo(request: Selection & Consent): Promise<UndoResult> {
    return this.#exclusively(async () => {
      const ledger = this.#ledger;
      const { hunk } = request;
      const rows = selectRows(ledger, request);
      const shared = request.scope.type === "agent" && !request.paths ? leaveShared(rows, request.scope.agentId) : [];
      if (this.#crossesHead([...rows.values()].flat(), request))
        return { ...NOTHING, conflicts: [...rows.keys()].sort(), headMoved: true };
      const part = hunk === undefined ? undefined : await this.#split(request, hunk, "undo");
      const reversals = part
        ? [{ path: part.path, steps: [part], transitions: [part] }]
        : Array.from(rows, ([path, steps]) => ({
            path,
            steps,
            transitions: transitionsFor(ledger.historyOf(path), steps),
          }));
      // An earlier step that was undone could not remove its folder while a later one had a file in it.
      const steps = [
        ...ledger.steps().filter(({ status }) => status === "undone"),
        ...reversals.flatMap((each) => each.steps),
      ];
      const made = new Set(steps.flatMap(foldersMadeBy));
      const what = part ? "a part of your changes" : "your changes";
      const news = `The user undid ${what} to these files. Do not make them again unless asked`;
      const result = await this.#reverse(
        reversals,
        { undoId: randomUUID() as ItemId, as: "undone", made, news },
        request,
      );
      return { ...result, notCovered: [...result.notCovered, ...shared] };
    });
  }

  redo(request: { undoId?: ItemId | undefined; drop?: boolean | undefined } & Consent): Promise<UndoResult> {
    return this.#exclusively(async () => {
      const { undos } = this.#ledger;
      const undoId = request.undoId ?? [...undos.keys()].at(-1);
      const files = undoId && undos.get(undoId);
      if (!undoId || !files) throw new CodeModeError("not_found", "There is no such undo left to take back.");
      if (request.drop) this.log.record({ type: "redoDropped", undoId });
      if (request.drop) return NOTHING;
      if (files.values().some(({ steps }) => steps.some((step) => step.splitFrom && !this.#ledger.find(step)?.isShown)))
        throw new CodeModeError(
          "conflict",
          "A later restore took back the rest of that change. Redo the restore first.",
        );
      const reversals = Array.from(files, ({ path, steps, write }) => ({
        path,
        steps,
        transitions: write ? [write] : [],
      }));
      if (this.#crossesHead([...files], request))
        return { ...NOTHING, undoId, conflicts: reversals.map(({ path }) => path).sort(), headMoved: true };
      const made = [...files].flatMap(({ write, steps }) => [
        ...(write ? foldersMadeBy(write) : []),
        ...steps.flatMap(({ removed = [] }) => removed.map(({ path }) => path)),
      ]);
      const news = "The user took an undo back, so your changes to these files are there again";
      const result = await this.#reverse(reversals, { undoId, as: "redone", made: new Set(made), news }, request);
      return { ...result, undoId: undos.has(undoId) ? undoId : null };
    });
  }

  #crossesHead(changes: readonly Pick<Step, "heads">[], { force, acrossHead }: Consent): boolean {
    return !force && !acrossHead && hasHeadMoved(changes);
  }

  /** Makes a step of one hunk, and gives it. */
  async #split({ scope, paths = [] }: Selection, hunkId: string, fate: "keep" | "undo"): Promise<Step> {
    const [path] = paths;
    if (path === undefined || paths.length > 1 || scope.type === "since")
      throw invalid("A hunk needs exactly one path, and a scope other than since.");
    return pathLocks.run([path], async () => {
      const steps = selectRows(this.#ledger, { scope, paths }).get(path) ?? [];
      const current = await this.#versions.current(path);
      const takenBack = await takeBack(
        path,
        transitionsFor(this.#ledger.historyOf(path), steps),
        current,
        this.#versions,
      );
      const { parts, hunk } = await splitAtHunk({ path, current, takenBack }, hunkId, fate, this.#versions);
      this.log.record({ type: "stepsSplit", path, steps: steps.map(({ id }) => id), parts });
      return this.#ledger.find({ id: hunk, path }) as Step;
    });
  }

  #reverse(
    reversals: readonly FileReversal[],
    { undoId, as, made, news }: Action,
    { force = false }: Consent,
  ): Promise<UndoResult> {
    const versions = this.#versions;
    const { workspace } = this.#undoStore;
    const place = { buffers: versions.buffers, cwd: workspace.folder, roots: workspace.otherRoots() };
    const paths = reversals.map(({ path }) => path);
    return pathLocks.run(paths, async () => {
      requireWorkspace(place.cwd, place.roots, paths);
      const { files, conflicts, notCovered } = await planReversal(reversals, { made, force }, versions);
      try {
        await this.log.whileClaimed(paths, () =>
          writeBack(files, { undoId, as, made, place, log: this.log, versions }),
        );
      } catch (error) {
        const isSettled = ({ status }: Step): boolean => (status === "undone") === (as === "undone");
        const written = files.filter((file) => needsWrite(file) && file.steps.every(isSettled));
        await this.#tellModels(news, written);
        throw written.length > 0 ? failedPartWay(error, written.length, as) : error;
      }
      const done = files.filter(
        (file) => needsWrite(file) || !addUpToNothing(as === "undone" ? file.transitions : file.steps),
      );
      await this.#tellModels(news, as === "undone" ? done : files.filter(needsWrite));
      return { ...NOTHING, undoId: files.length > 0 ? undoId : null, done: pathsOf(done), conflicts, notCovered };
    });
  }

  /** One keep or undo at a time, each saved before it is answered. */
  #exclusively<Result>(job: () => Promise<Result>): Promise<Result> {
    return this.#mutex.run(() =>
      job().finally(() => {
        this.#thread.recorder.flush();
        this.log.clearMarker();
      }),
    );
  }

  /** The thread's model hears of every file, and each running agent of those that it or its own agents changed. */
  async #tellModels(news: string, files: readonly PlannedFile[]): Promise<void> {
    if (files.length === 0) return;
    const nameOf = await this.#namer();
    const noteOn = (some: readonly PlannedFile[]): string =>
      `${news}: ${listSome(pathsOf(some).map(nameOf), MAX_NAMED_FILES)}.`;
    this.#thread.recorder.note(noteOn(files));
    const changers = new Map(files.map((file) => [file, new Set(file.steps.flatMap(agentsOf))]));
    for (const agent of this.#agents()) {
      const own = files.filter((file) => agent.authors.some((id) => changers.get(file)?.has(id)));
      if (own.length > 0) agent.note(noteOn(own));
    }
  }
}
