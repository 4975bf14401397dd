import * as vscode from "vscode";
import { messageOf } from "../../../base/errors.ts";
import type { Approval } from "../../../protocol/app/approvals.ts";
import { countWaiting, describeApproval, questionText } from "../../../protocol/app/questions.ts";
import type { UserQuestion } from "../../../protocol/app/user-question.ts";
import { allTabs } from "../documents.ts";
import { askInDialog, showError, showStatus } from "../messages.ts";
import { openWrapped } from "../opening.ts";
import { askText, pickOne } from "../quick-input.ts";
import { WithdrawableNotifications } from "./notifications.ts";
import type { ApprovalPrompts } from "./queue.ts";
import { pickAnswer, pickerTitleFor } from "./user-question.ts";
import { type Choice, dialogFor, fitsDialog, type Notification } from "./wording.ts";

const SCHEME = "code-mode-approval";

/** VS Code's own notifications, dialogs and status bar. */
export class NativePrompts implements ApprovalPrompts, vscode.Disposable {
  readonly #status = vscode.window.createStatusBarItem("approvals", vscode.StatusBarAlignment.Left);
  /** The text of each long question that is open in an editor, by path. */
  readonly #documents = new Map<string, string>();
  readonly #provider = vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: ({ path }) => this.#documents.get(path) ?? "This question has been closed.",
  });
  readonly #notifications = new WithdrawableNotifications();
  readonly #setBadge: (badge: vscode.ViewBadge) => void;

  constructor(setBadge: (badge: vscode.ViewBadge) => void) {
    this.#setBadge = setBadge;
    this.#status.name = "Code Mode Approvals";
    this.#status.tooltip = "Code Mode: review the oldest approval";
    this.#status.command = "codeMode.reviewApproval";
    this.#status.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  }

  async notify({ text, buttons }: Notification, withdrawn: AbortSignal): Promise<Choice | undefined> {
    return (await this.#notifications.ask(text, buttons, withdrawn))?.choice;
  }

  async review(approval: Approval, withdrawn: AbortSignal): Promise<Choice | undefined> {
    const { title, detail, buttons } = dialogFor(approval);
    const label = await this.choose(
      title,
      detail,
      buttons.map((button) => button.title),
      withdrawn,
    );
    return buttons.find((button) => button.title === label)?.choice;
  }

  /** Shows all of `text`, however long, and gives the label that was chosen. */
  async choose(title: string, text: string, labels: string[], withdrawn?: AbortSignal): Promise<string | undefined> {
    if (!fitsDialog(text)) return this.#chooseInEditor(title, text, labels, withdrawn);
    // A dialog drawn as HTML would collapse indents and runs of spaces.
    const detail = text.replace(/ {2,}/g, (spaces) => "\u00a0".repeat(spaces.length));
    return askInDialog(title, detail, ...labels);
  }

  async askReason(withdrawn: AbortSignal): Promise<string | undefined> {
    const prompt = "The model is given this with the denial.";
    return (await askText({ title: "Why not?", prompt }, withdrawn))?.slice(0, 10_000);
  }

  async askAnswer(approval: Approval, question: UserQuestion, withdrawn: AbortSignal): Promise<string | undefined> {
    const wording = describeApproval(approval);
    const title = pickerTitleFor(wording, question);
    if (title) return pickAnswer(title, question, withdrawn);
    return this.#whileShowing(wording.title, questionText(wording), question.options.length + 2, () =>
      pickAnswer("The question is in the editor below.", question, withdrawn),
    );
  }

  showWaiting(approvals: readonly Approval[]): void {
    const [waiting, words] = [approvals.length, `${countWaiting(approvals, "question")} waiting`];
    this.#status.text = `$(shield) ${words}`;
    if (waiting > 0) this.#status.show();
    else this.#status.hide();
    this.#setBadge({ value: waiting, tooltip: words });
  }

  showStale(): void {
    showStatus("that approval is no longer waiting, so nothing was done.");
  }

  showFailure(error: unknown): void {
    showError(messageOf(error));
  }

  dispose(): void {
    this.#status.dispose();
    this.#provider.dispose();
    this.#notifications.dispose();
  }

  /** A modal dialog would stop the editor from scrolling, so a picker that stays open takes the answer. */
  async #chooseInEditor(
    title: string,
    detail: string,
    labels: string[],
    withdrawn?: AbortSignal,
  ): Promise<string | undefined> {
    const placeHolder = `${title} All of it is in the editor below.`;
    const items = labels.map((label) => ({ label }));
    const picked = await this.#whileShowing(title, detail, labels.length, () =>
      pickOne(items, { placeHolder }, withdrawn),
    );
    return picked?.label;
  }

  /** Has the text open in an editor while a picker of this many rows takes the answer. */
  async #whileShowing<Picked>(
    title: string,
    detail: string,
    rows: number,
    pick: () => Promise<Picked>,
  ): Promise<Picked> {
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${crypto.randomUUID()}/Approval.txt` });
    // The picker covers the top of the editor.
    this.#documents.set(uri.path, `${title}${"\n".repeat(rows + 4)}${detail}`);
    try {
      await vscode.window.showTextDocument(await openWrapped(uri), { preview: false });
      return await pick();
    } finally {
      this.#documents.delete(uri.path);
      const showsIt = ({ input }: vscode.Tab): boolean =>
        input instanceof vscode.TabInputText && input.uri.path === uri.path;
      void vscode.window.tabGroups.close(allTabs().filter(showsIt));
    }
  }
}
