import * as vscode from "vscode";
import { CodeModeError, messageOf } from "../../../base/errors.ts";
import { count } from "../../../base/text.ts";
import type { ReviewFile, UndoResult } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { ChangeRequest, ChangeSelection } from "../../../protocol/app/sidebar.ts";
import type { ItemId, ThreadId, TurnId } from "../../../protocol/ids.ts";
import { workspaceFolders } from "../folders.ts";
import { askWarning, confirm, showError, showInfo, showStatus } from "../messages.ts";
import { resolveConflicts } from "./conflicts.ts";
import { Diffs, type ShownChanges } from "./diffs.ts";
import { markOutOfDate } from "./out-of-date.ts";

const THREAD = { type: "thread" } as const;
const OUTSIDE_UNDO = "What commands changed is outside undo.";

const isPending = ({ status }: ReviewFile): boolean => status === "pending";
const report = (error: unknown): void => showError(messageOf(error));

/** An undo, redo or restore. */
interface UndoOperation {
  selection: ChangeSelection;
  /** Skips files that have changed since. With `force` it overwrites them, and is told which they are. */
  run(force: boolean, conflicts?: string[]): Promise<UndoResult>;
  /** The saved version that a conflict is compared with. */
  side: "before" | "after";
}

/** What the person can do with a thread's changes, from the sidebar, the palette or a diff's toolbar. */
export class ChangeReview {
  readonly #client: AppClient;
  readonly #diffs: Diffs;
  /** The latest undo, for redo. It has a second id if conflicts were then overwritten. */
  #undone: { threadId: ThreadId; undoIds: ItemId[] } | undefined;

  constructor(client: AppClient) {
    this.#client = client;
    this.#diffs = new Diffs(client);
  }

  /** The changes in the active tab. */
  get activeDiff(): ShownChanges | undefined {
    return this.#diffs.activeDiff;
  }

  start(filesChanged: () => void): vscode.Disposable {
    const showButtons = (): void =>
      void vscode.commands.executeCommand("setContext", "codeMode.reviewing", this.activeDiff !== undefined);
    showButtons();
    this.#diffs.closeLists().catch(report);
    for (const cwd of workspaceFolders()) this.#offerInterrupted(cwd).catch(report);
    return vscode.Disposable.from(
      this.#diffs,
      markOutOfDate(this.#client, filesChanged),
      vscode.window.tabGroups.onDidChangeTabs(showButtons),
      vscode.window.tabGroups.onDidChangeTabGroups(showButtons),
    );
  }

  /** Never rejects: a failure is shown to the person. */
  handle(request: ChangeRequest): Promise<void> {
    const done =
      request.action === "restore"
        ? this.#restore(request.threadId, request.turnId)
        : this[request.action](request.selection);
    return done.catch(report);
  }

  async list({ threadId, scope, paths }: ChangeSelection): Promise<ReviewFile[]> {
    const chosen = paths && new Set(paths);
    const all = (await this.#client.request("changes/list", { threadId, scope })).files;
    return all.filter(({ path }) => chosen?.has(path) ?? true);
  }

  /** Opens a diff of the pending changes or, if none is pending, of all changes. */
  async open(selection: ChangeSelection): Promise<void> {
    const all = await this.list(selection);
    if (all.length === 0) return showStatus("no file has been changed.");
    await this.#diffs.open(selection, all.some(isPending) ? all.filter(isPending) : all);
  }

  async keep(selection: ChangeSelection): Promise<void> {
    const paths = (await this.list(selection)).filter(isPending).map(({ path }) => path);
    if (paths.length === 0) return showStatus("no change is waiting for review.");
    await this.#client.request("changes/keep", { ...selection, paths });
    showStatus(`kept the changes to ${count(paths.length, "file")}.`);
    await this.#closeDecided(selection);
  }

  async undo(selection: ChangeSelection): Promise<void> {
    // Undoing all leaves alone what the person has kept. Only a file that they name by itself is undone even so.
    const named = selection.paths?.length === 1;
    const listed = await this.list(selection);
    const paths = listed.filter((file) => isPending(file) || (named && file.status === "kept")).map(({ path }) => path);
    if (paths.length === 0) return showStatus("no change is waiting for review.");
    await this.#undoAndOfferRedo({
      selection,
      run: (force, only = paths) => this.#client.request("changes/undo", { ...selection, paths: only, force }),
      side: "before",
    });
  }

  /** Keeps or undoes what the active diff shows. If those files have had more edits since, it opens a new diff instead. */
  async decideActiveDiff(action: "keep" | "undo"): Promise<void> {
    if (!this.activeDiff)
      throw new CodeModeError(
        "not_found",
        "The active editor shows none of Code Mode's changes. Run Review Changes first.",
      );
    const { lastEdits, ...selection } = this.activeDiff;
    const pending = (await this.list(selection)).filter(isPending);
    if (pending.every(({ path, lastEdit }) => lastEdits?.get(path) === lastEdit)) return this[action](selection);
    await this.open(selection);
    showInfo("Code Mode made more edits after that diff was opened. This one includes them, so decide again.");
  }

  async redo(): Promise<void> {
    const { threadId, undoIds = [] } = this.#undone ?? {};
    if (!threadId) return showStatus("there is no undo to take back.");
    let done = 0;
    for (const undoId of undoIds.toReversed()) {
      const results = await this.#runWithConflicts({
        selection: { threadId, scope: THREAD },
        run: (force) => this.#client.request("changes/redo", { threadId, undoId, force }),
        side: "before",
      });
      done += results.flatMap((result) => result.done).length;
    }
    this.#undone = undefined;
    showStatus(`brought back the changes to ${count(done, "file")}.`);
  }

  /** For a message that is sent again. False if the person dismissed a conflict, and then no file has changed. */
  async restore(threadId: ThreadId, turnId: TurnId): Promise<boolean> {
    const selection = { threadId, scope: THREAD };
    const run = (force: boolean): Promise<UndoResult> =>
      this.#client.request("changes/restore", { threadId, turnId, force });
    const { conflicts, done, undoId } = await run(false);
    const compare = (): Promise<void> => this.#diffs.compare(selection, conflicts, "after");
    const answer = conflicts.length > 0 ? await resolveConflicts(conflicts, done.length, compare) : "keep";
    if (answer === "force") await run(true);
    if (!answer && undoId) await this.#client.request("changes/redo", { threadId, undoId });
    await this.#closeDecided(selection);
    return answer !== undefined;
  }

  async #restore(threadId: ThreadId, turnId: TurnId): Promise<void> {
    const title = "Restore the files to how they were before this message?";
    const detail = `Every edit that Code Mode has made since is undone, kept or not. The conversation stays. ${OUTSIDE_UNDO}`;
    if (!(await confirm(title, detail, "Restore"))) return;
    await this.#undoAndOfferRedo({
      selection: { threadId, scope: THREAD },
      run: (force) => this.#client.request("changes/restore", { threadId, turnId, force }),
      side: "after",
    });
  }

  async #undoAndOfferRedo(operation: UndoOperation): Promise<void> {
    const { threadId, scope } = operation.selection;
    const results = await this.#runWithConflicts(operation);
    await this.#closeDecided(operation.selection);
    const undoIds = results.flatMap(({ undoId }) => undoId ?? []);
    if (undoIds.length === 0) return showStatus("nothing was undone.");
    const undone = (this.#undone = { threadId, undoIds });
    const { notCovered } = await this.#client.request("changes/list", { threadId, scope });
    const done = results.flatMap((result) => result.done).length;
    // A single file's row in the sidebar shows the undo, and a notification for each file would pile up.
    if (done === 1 && results.length === 1)
      return showStatus("undid the change to 1 file. Redo Changes brings it back.");
    const text = `Undid the changes to ${count(done, "file")}.${notCovered.length > 0 ? ` ${OUTSIDE_UNDO}` : ""}`;
    void vscode.window.showInformationMessage(text, "Redo").then((pressed) => {
      if (!pressed) return;
      this.#undone = undone;
      this.redo().catch(report);
    });
  }

  async #runWithConflicts(operation: UndoOperation): Promise<UndoResult[]> {
    const { selection, side } = operation;
    const progress = { location: vscode.ProgressLocation.Window, title: "Code Mode: putting files back" };
    const first = await vscode.window.withProgress(progress, () => operation.run(false));
    const { conflicts: paths, done } = first;
    if (paths.length === 0) return [first];
    const answer = await resolveConflicts(paths, done.length, () => this.#diffs.compare(selection, paths, side));
    if (answer === "force") return [first, await operation.run(true, paths)];
    if (answer === "keep") await this.#client.request("changes/keep", { ...selection, paths });
    return [first];
  }

  #closeDecided({ threadId }: ChangeSelection): Promise<void> {
    return this.#diffs.closeDecided(
      async (shown) => shown.threadId === threadId && !(await this.list(shown)).some(isPending),
    );
  }

  async #offerInterrupted(cwd: string): Promise<void> {
    for (const edit of (await this.#client.request("changes/interrupted", { cwd })).data) {
      const selection = { threadId: edit.threadId, scope: { type: "item", itemId: edit.itemId } } as const;
      const text = `Code Mode was stopped in the middle of an edit: ${edit.written} of ${count(edit.total, "file")} had been written.`;
      const ask = (...more: string[]): Promise<string | undefined> => askWarning(text, "Undo", "Keep", ...more);
      let answer = await ask("Review");
      if (answer === "Review") answer = await this.open(selection).then(() => ask());
      if (answer === "Undo") await this.undo(selection);
      if (answer === "Keep") await this.keep(selection);
    }
  }
}
