import { randomUUID } from "node:crypto";
import { CodeModeError } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import type { Ledger, Step } from "../journal/state/ledger.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { sha256 } from "../os/digest.ts";
import { ancestry, displayPath } from "../os/paths.ts";
import { requireWorkspace } from "../os/workspace-folder.ts";
import type { WorkspaceScope } from "../policy/workspace-scope.ts";
import type { ReviewScope, UndoResult } from "../protocol/app/changes.ts";
import type { ItemId, TurnId } from "../protocol/ids.ts";
import type { Buffers, FormattedSave } from "../tools/edits/buffers.ts";
import { commit, pathLocks } from "../tools/edits/commit.ts";
import { removeEmptyFolders } from "../tools/edits/save.ts";
import { EditLog } from "./edit-log.ts";
import { type Histories, planReversal } from "./reversal.ts";
import { rowsOf, selectRows } from "./rows.ts";
import { Versions } from "./versions.ts";

const MAX_NAMED_FILES = 100;
const refOf = ({ id, path }: Step): { id: ItemId; path: string } => ({ id, path });

/** Keeps, undoes and redoes a thread's edits. */
export class ChangeSet {
  readonly log: EditLog;
  readonly #thread: ThreadScope;
  readonly #workspace: WorkspaceScope;
  readonly #buffers: Buffers | undefined;
  readonly #ledger: Ledger;
  readonly #versions: Versions;
  readonly #mutex = new Mutex();

  constructor(thread: ThreadScope, workspace: WorkspaceScope, buffers: Buffers | undefined) {
    this.#thread = thread;
    this.#workspace = workspace;
    this.#buffers = buffers;
    this.#ledger = thread.contents.ledger;
    this.#versions = new Versions(thread.contents.blobs, buffers);
    this.log = new EditLog(thread, this.#versions);
  }

  /** Resolves once no undo is running. */
  idle(): Promise<void> {
    return this.#mutex.settled();
  }

  keep(scope: ReviewScope, paths: readonly string[] | undefined): Promise<void> {
    return this.#exclusively(async () => {
      const steps = [...selectRows(rowsOf(this.#ledger.steps(), scope), paths).values()].flat();
      // Earlier edits to the same files are kept too, since they can no longer be undone by themselves.
      const pending = this.#ledger.withEarlier(steps.filter(({ status }) => status === "pending"));
      if (pending.length > 0) this.log.record({ type: "editsKept", steps: pending.map(refOf) });
    });
  }

  undo(scope: ReviewScope, paths: readonly string[] | undefined, force: boolean): Promise<UndoResult> {
    return this.#exclusively(async () =>
      this.#undo([...selectRows(rowsOf(this.#ledger.steps(), scope), paths).values()].flat(), force),
    );
  }

  /** Undoes all that was edited since a turn began, by it, by later turns or by cells run by hand. */
  restore(turnId: TurnId, force: boolean): Promise<UndoResult> {
    return this.#exclusively(async () => {
      const since = this.#thread.contents.editOrder.editsSince(turnId);
      if (!since) throw new CodeModeError("not_found", "This thread has no such turn.");
      return this.#undo(
        this.#ledger.steps().filter(({ id }) => since.has(id)),
        force,
      );
    });
  }

  redo(undoId: ItemId, force: boolean): Promise<UndoResult> {
    return this.#exclusively(async () => {
      const { files, settles } = this.#ledger.undos.get(undoId) ?? {};
      if (!files || !settles) throw new CodeModeError("not_found", "This thread has no such undo.");
      const steps = settles.steps
        .flatMap((ref) => this.#ledger.find(ref) ?? [])
        .filter(({ status }) => status === "undone");
      const paths = new Set(steps.map(({ path }) => path));
      const histories = new Map(files.filter(({ path }) => paths.has(path)).map((file) => [file.path, [file]]));
      const made = new Set(files.flatMap(({ folders }) => folders));
      const result = await this.#reverse(histories, made, { steps, as: "redone" }, force);
      const written = result.done.filter((path) => histories.has(path));
      this.#tellModel("The user took an undo back, so your changes to these files are there again", written);
      return { ...result, undoId: null };
    });
  }

  /** Records a save that only formatted the file, so that undo does not take it for a change of the person's. */
  formatted({ path, before, saved }: FormattedSave): Promise<void> {
    return this.#exclusively(async () => {
      const step = this.#ledger.stepsOf(path).findLast(({ status }) => status !== "undone");
      if (step && (await this.#versions.accountFor([step], before)))
        this.log.record({ type: "editSaved", step: refOf(step), savedAs: sha256(saved) });
    });
  }

  async #undo(selected: readonly Step[], force: boolean): Promise<UndoResult> {
    const steps = this.#ledger.withPartners(selected).filter(({ status }) => status !== "undone");
    // An earlier edit that was undone could not remove its folder while a later one had a file in it.
    const undone = this.#ledger.steps().filter(({ status }) => status === "undone");
    const made = new Set([...undone, ...steps].flatMap(({ folders }) => folders));
    const histories = Map.groupBy(steps, ({ path }) => path);
    const result = await this.#reverse(histories, made, { steps, as: "undone" }, force);
    this.#tellModel("The user undid your changes to these files. Do not make them again unless asked", result.done);
    return result;
  }

  #reverse(
    histories: Histories,
    made: ReadonlySet<string>,
    { steps, as }: { steps: readonly Step[]; as: "undone" | "redone" },
    force: boolean,
  ): Promise<UndoResult> {
    const [buffers, cwd, roots] = [this.#buffers, this.#workspace.folder, this.#workspace.otherRoots()];
    const paths = [...histories.keys()];
    return pathLocks.run(paths, async () => {
      requireWorkspace(cwd, roots, paths);
      const request = { histories, steps, overtaken: this.#ledger.overtaken(steps), made, force };
      const { writes, conflicts, toSave } = await planReversal(request, this.#versions, buffers);
      const settles = { steps: steps.filter(({ path }) => !conflicts.has(path)).map(refOf), as };
      const done = [...new Set(settles.steps.map(({ path }) => path))].sort();
      const undoId = done.length > 0 ? (randomUUID() as ItemId) : null;
      if (undoId) {
        await commit(writes, this.log.journalFor({ id: undoId, turnId: null, cellId: null, settles }), {
          buffers,
          cwd,
          roots,
        });
        removeEmptyFolders(done.flatMap(ancestry).filter((folder) => made.has(folder)));
        if (toSave.length > 0) await buffers?.save(toSave);
      }
      return { undoId, done, conflicts: [...conflicts].sort() };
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

  #tellModel(what: string, paths: readonly string[]): void {
    if (paths.length === 0) return;
    const names = paths
      .slice(0, MAX_NAMED_FILES)
      .map((path) => JSON.stringify(displayPath(this.#workspace.folder, path)));
    const more = paths.length > names.length ? `, and ${paths.length - names.length} more` : "";
    this.#thread.recorder.note(`${what}: ${names.join(", ")}${more}.`);
  }
}
