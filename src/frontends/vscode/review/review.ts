import * as vscode from "vscode";
import { CodeModeError, messageOf } from "../../../base/errors.ts";
import { count } from "../../../base/text.ts";
import type { Hunk, ReviewFile } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import { isPending } from "../../../protocol/app/review-rows.ts";
import type { ChangeRequest, ChangeSelection } from "../../../protocol/app/sidebar.ts";
import type { ItemId, ThreadId, TurnId } from "../../../protocol/ids.ts";
import { workspaceFolders } from "../folders.ts";
import { askWarning, confirm, showError, showInfo, showStatus } from "../messages.ts";
import { Diffs, type ShownChanges, statusShown } from "./diffs.ts";
import { Hunks } from "./hunks.ts";
import { listChanges, NOTHING_WAITS } from "./listing.ts";
import { keepFresh } from "./refresh.ts";
import { runAsking, type UndoOperation, type UndoOutcome } from "./undo-flow.ts";

const report = (error: unknown): void => showError(messageOf(error));

/** What the person can do with a thread's changes, from the sidebar, the palette or a diff. */
export class ChangeReview {
  readonly hunks: Hunks;
  readonly #client: AppClient;
  readonly #diffs: Diffs;

  constructor(client: AppClient) {
    this.#client = client;
    this.#diffs = new Diffs(client);
    this.hunks = new Hunks(client, this.#diffs, async (action, selection, hunk) => {
      if (action === "undo") return this.#undoHunk(selection, hunk);
      await client.request("changes/keep", { ...selection, hunk: hunk?.id });
      return true;
    });
  }

  /** The changes in the active tab. */
  get activeDiff(): ShownChanges | undefined {
    return this.#diffs.active;
  }

  start(filesChanged: () => void): vscode.Disposable {
    const tabsChanged = (): void => {
      const view = this.activeDiff?.view;
      const reviewing = view?.type === "history" ? view.status : view?.type;
      void vscode.commands.executeCommand("setContext", "codeMode.reviewing", reviewing);
      this.hunks.tabsChanged();
      this.#diffs.renewList().catch(report);
    };
    tabsChanged();
    this.#diffs.closeLists().catch(report);
    for (const cwd of workspaceFolders()) this.#offerInterrupted(cwd).catch(report);
    return vscode.Disposable.from(
      this.#diffs,
      this.hunks.register(),
      keepFresh(this.#client, filesChanged),
      vscode.window.tabGroups.onDidChangeTabs(tabsChanged),
      vscode.window.tabGroups.onDidChangeTabGroups(tabsChanged),
    );
  }

  /** Never rejects: a failure is shown to the person. */
  async handle(request: ChangeRequest): Promise<void> {
    try {
      if (request.action === "restore") await this.#confirmRestore(request.threadId, request.turnId);
      else if (request.action === "redo") await this.redo(request.threadId);
      else await this[request.action](request.selection);
    } catch (error) {
      report(error);
    }
  }

  async list(selection: ChangeSelection, checked?: string[]): Promise<ReviewFile[]> {
    return (await listChanges(this.#client, selection, checked)).files;
  }

  /** Opens a diff of the pending changes. With none, it shows the kept ones, or else the undone ones. */
  async open(selection: ChangeSelection): Promise<void> {
    const list = await listChanges(this.#client, selection);
    const status = (["pending", "kept", "undone"] as const).find((one) => list.files.some((f) => f.status === one));
    if (!status) return showStatus("no file has been changed.");
    await this.#diffs.open(selection, list, status);
  }

  async keep(selection: ChangeSelection): Promise<void> {
    const { length } = (await this.list(selection, [])).filter(isPending);
    if (length === 0) return showStatus(NOTHING_WAITS);
    const { threadId, scope, paths } = selection;
    await this.#client.request("changes/keep", { threadId, scope, paths });
    showStatus(`kept the changes to ${count(length, "file")}.`);
    await this.#diffs.prune();
  }

  /** A file that may be the person's own work is undone only if they picked it. */
  async undo(selection: ChangeSelection, isPicked = selection.paths !== undefined): Promise<void> {
    const files = (await this.list(selection, [])).filter(
      ({ status }) => status === (selection.kept ? "kept" : "pending"),
    );
    if (files.length === 0) return showStatus(NOTHING_WAITS);
    const paths = files.filter(({ unattributed }) => isPicked || !unattributed).map(({ path }) => path);
    if (paths.length > 0) {
      const outcome = await this.#run(this.#undoing({ ...selection, paths }));
      this.#offerRedo(selection.threadId, outcome);
      await this.#diffs.prune();
    }
    const left = files.length - paths.length;
    if (left > 0)
      showInfo(`Left ${count(left, "file")} that may be your own work. To undo such a file, use its own Undo button.`);
  }

  async decideActiveDiff(action: "keep" | "undo"): Promise<void> {
    const shown = this.activeDiff;
    if (!shown || shown.view.type === "compare") {
      const message = "The active editor shows none of Code Mode's changes. Run Review Changes first.";
      throw new CodeModeError("not_found", message);
    }
    const { view, ...selection } = shown;
    if (action === "keep") await this.keep(selection);
    else await this.undo({ ...selection, kept: statusShown(view) === "kept" }, selection.paths.length === 1);
  }

  /** Takes back these undos, the last first, or else the thread's latest undo. */
  async redo(threadId: ThreadId, undoIds: readonly (ItemId | undefined)[] = [undefined]): Promise<void> {
    let done = 0;
    for (const undoId of undoIds.toReversed()) {
      const outcome = await this.#run(this.#redoing(threadId, undoId));
      done += outcome.done;
      if (outcome.isDismissed) break;
    }
    showStatus(done > 0 ? `brought back the changes to ${count(done, "file")}.` : "nothing was brought back.");
    await this.#diffs.prune();
  }

  /** Restores the files to before a turn. Gives false, with the files as they were, if the person backs out. */
  async restore(threadId: ThreadId, turnId: TurnId): Promise<boolean> {
    const outcome = await this.#run(this.#restoring(threadId, turnId));
    if (!outcome.isDismissed) await this.#diffs.prune();
    else if (outcome.undoIds.length > 0) await this.redo(threadId, outcome.undoIds);
    return !outcome.isDismissed;
  }

  async #confirmRestore(threadId: ThreadId, turnId: TurnId): Promise<void> {
    const title = "Restore the files to how they were before this message?";
    const detail =
      "What Code Mode's edits and commands have changed since is undone, kept or not. " +
      "Your own changes and the conversation stay.";
    if (!(await confirm(title, detail, "Restore"))) return;
    this.#offerRedo(threadId, await this.#run(this.#restoring(threadId, turnId)));
    await this.#diffs.prune();
  }

  async #undoHunk(selection: ChangeSelection, hunk: Hunk | undefined): Promise<boolean> {
    const title = "These lines have changed since Code Mode edited them.";
    const detail = "Undoing the hunk overwrites that change too. Redo brings it back.";
    if (hunk?.conflict && !(await confirm(title, detail, "Overwrite"))) return false;
    return !(await this.#run(this.#undoing(selection, hunk?.id))).isDismissed;
  }

  #undoing({ threadId, scope, paths, kept }: ChangeSelection, hunk?: string): UndoOperation {
    const client = this.#client;
    return {
      action: "Undo",
      run: (consent, stopped) =>
        client.request("changes/undo", { threadId, scope, paths: stopped?.conflicts ?? paths, hunk, kept, ...consent }),
      compare: ({ conflicts }) =>
        this.#diffs.compare({ threadId, scope, paths: conflicts, view: { type: "compare", kept } }, "Undo"),
      keepMine: async ({ conflicts }) =>
        kept || client.request("changes/keep", { threadId, scope, paths: conflicts, hunk }),
    };
  }

  #restoring(threadId: ThreadId, turnId: TurnId): UndoOperation {
    const since = { threadId, scope: { type: "since", turnId } } as const;
    return {
      action: "Restore",
      run: (consent) => this.#client.request("changes/restore", { threadId, turnId, ...consent }),
      compare: ({ conflicts }) =>
        this.#diffs.compare({ ...since, paths: conflicts, view: { type: "compare" } }, "Restore"),
      keepMine: ({ conflicts }) => this.#client.request("changes/keep", { ...since, paths: conflicts }),
    };
  }

  #redoing(threadId: ThreadId, undoId: ItemId | undefined): UndoOperation {
    const client = this.#client;
    return {
      action: "Redo",
      run: (consent, stopped) =>
        client.request("changes/redo", { threadId, undoId: stopped?.undoId ?? undoId, ...consent }),
      compare: (stopped) => {
        const view = { type: "compare", undoId: stopped.undoId ?? undoId } as const;
        return this.#diffs.compare({ threadId, scope: { type: "thread" }, paths: stopped.conflicts, view }, "Redo");
      },
      keepMine: (stopped) => client.request("changes/redo", { threadId, undoId: stopped.undoId ?? undoId, drop: true }),
    };
  }

  async #run(operation: UndoOperation): Promise<UndoOutcome> {
    const outcome = await runAsking(operation);
    if (!outcome.isDismissed) await this.#diffs.closeComparisons();
    return outcome;
  }

  #offerRedo(threadId: ThreadId, { undoIds, done }: UndoOutcome): void {
    if (done === 0) return showStatus("nothing was undone.");
    // A single file's row in the sidebar shows the undo, and a notification for each file would pile up.
    if (done === 1) return showStatus("undid the change to 1 file. Redo Changes brings it back.");
    void vscode.window
      .showInformationMessage(`Undid the changes to ${count(done, "file")}.`, "Redo")
      .then((pressed) => {
        if (pressed) this.redo(threadId, undoIds).catch(report);
      });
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
