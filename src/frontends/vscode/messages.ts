import * as vscode from "vscode";

/** A notification turns `[label](target)` into a link, which may run a command. */
function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

/** A picker turns `$(name)` into an icon. */
export function withoutIcons(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, String.raw`\$&`);
}

/** A notification with no button is cut after one line, which is usually before the remedy. */
const toUnfold = (text: string): string[] => (text.length > 55 ? ["OK"] : []);

export function showError(text: string): void {
  void vscode.window.showErrorMessage(withoutLinks(text), ...toUnfold(text));
}

export function showNews(text: string): void {
  void vscode.window.showInformationMessage(withoutLinks(text), ...toUnfold(text));
}

/** Gives the button that was pressed, or undefined if the notification was closed. */
export async function askWarning(text: string, ...buttons: string[]): Promise<string | undefined> {
  return vscode.window.showWarningMessage(withoutLinks(text), ...buttons);
}

/** A warning whose button runs the command that mends it. */
export function showProblem(text: string, button: string, command: string, ...args: unknown[]): void {
  showRemedies(text, [{ title: button, command, arguments: args }]);
}

/** The same, where one of several commands may mend it. */
export function showRemedies(text: string, remedies: vscode.Command[]): void {
  void vscode.window
    .showWarningMessage(withoutLinks(text), ...remedies)
    .then((pressed) => pressed && vscode.commands.executeCommand(pressed.command, ...(pressed.arguments ?? [])));
}

/** A passing remark, for something that needs no answer. */
export function showRemark(text: string): void {
  vscode.window.setStatusBarMessage(`Code Mode: ${text}`, 8000);
}

/** A dialog, for something that cannot be undone. */
export async function confirm(question: string, detail: string, button: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, button)) === button;
}
