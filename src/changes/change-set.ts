import { randomUUID } from "node:crypto";
import { CodeModeError, invalid } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import { listSome } from "../base/text.ts";
import type { EditedFile } from "../journal/change-records.ts";
import { addUpToNothing, type Step, transitionsFor } from "../journal/state/file-history.ts";
import type { Ledger } from "../journal/state/ledger.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { requireWorkspace } from "../os/workspace-folder.ts";
import type { ReviewScope, UndoResult } from "../protocol/app/changes.ts";
import type { ItemId } from "../protocol/ids.ts";
import { pathLocks } from "../tools/edits/commit.ts";
import { hasHeadMoved } from "./checkout.ts";
import type { EditLog } from "./edit-log.ts";
import type { FileNamer } from "./file-names.ts";
import { splitAtHunk } from "./hunks.ts";
import { type FileReversal, needsWrite, planReversal } from "./reversal.ts";
import { pendingIn, selectRows } from "./rows.ts";
import { leaveShared } from "./shared-steps.ts";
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

const NOTHING: UndoResult = { undoId: null, done: [], conflicts: [], headMoved: false, notCovered: [] };

const foldersMadeBy = ({ path, before, after, folders }: EditedFile): string[] =>
  before.type === "absent" && after.type === "folder" ? [path, ...folders] : folders;

/** Keeps, undoes and redoes a thread's changes. */
export class ChangeSet {
  readonly log: EditLog;
  readonly #thread: ThreadScope;
  readonly #undoStore: UndoStore;
  readonly #ledger: Ledger;
  readonly #versions: Versions;
  readonly #namer: FileNamer;
  readonly #mutex = new Mutex();

  constructor(thread: ThreadScope, undoStore: UndoStore, versions: Versions, log: EditLog, namer: FileNamer) {
    this.#thread = thread;
    this.#undoStore = undoStore;
    this.#ledger = thread.contents.ledger;
    this.#versions = versions;
    this.log = log;
    this.#namer = namer;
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
      const made = steps.flatMap(foldersMadeBy);
      const { result } = await this.#reverse(reversals, new Set(made), randomUUID() as ItemId, "undone", request);
      const what = part ? "a part of your changes" : "your changes";
      await this.#tellModel(`The user undid ${what} to these files. Do not make them again unless asked`, result.done);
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
      const { result, written } = await this.#reverse(reversals, new Set(made), undoId, "redone", request);
      await this.#tellModel("The user took an undo back, so your changes to these files are there again", written);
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
    made: ReadonlySet<string>,
    undoId: ItemId,
    as: "undone" | "redone",
    { force = false }: Consent,
  ): Promise<{ result: UndoResult; written: string[] }> {
    const versions = this.#versions;
    const { workspace } = this.#undoStore;
    const place = { buffers: versions.buffers, cwd: workspace.folder, roots: workspace.otherRoots() };
    const paths = reversals.map(({ path }) => path);
    return pathLocks.run(paths, async () => {
      requireWorkspace(place.cwd, place.roots, paths);
      const { files, conflicts, notCovered } = await planReversal(reversals, { made, force }, versions);
      await this.log.whileClaimed(paths, () => writeBack(files, { undoId, as, made, place, log: this.log, versions }));
      const done = files.filter(
        (file) => needsWrite(file) || !addUpToNothing(as === "undone" ? file.transitions : file.steps),
      );
      const pathsOf = (some: typeof files): string[] => some.map(({ path }) => path).sort();
      const result = {
        ...NOTHING,
        undoId: files.length > 0 ? undoId : null,
        done: pathsOf(done),
        conflicts,
        notCovered,
      };
      return { result, written: pathsOf(files.filter(needsWrite)) };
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

  async #tellModel(what: string, paths: readonly string[]): Promise<void> {
    if (paths.length === 0) return;
    const names = paths.map(await this.#namer());
    this.#thread.recorder.note(`${what}: ${listSome(names, MAX_NAMED_FILES)}.`);
  }
}
