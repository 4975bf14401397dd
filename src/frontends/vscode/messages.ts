import * as vscode from "vscode";

/** A notification turns `[label](target)` into a link, which may run a command. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

/** A picker turns `$(name)` into an icon. */
export function withoutIcons(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, String.raw`\$&`);
}

/** VS Code collapses a notification with no button to one line, which would usually hide the remedy. */
const buttonsFor = (text: string): string[] => (text.length > 55 ? ["OK"] : []);

export function showError(text: string): void {
  void vscode.window.showErrorMessage(withoutLinks(text), ...buttonsFor(text));
}

export function showInfo(text: string): void {
  void vscode.window.showInformationMessage(withoutLinks(text), ...buttonsFor(text));
}

/** Gives the button that was pressed, or undefined if the notification was closed. */
export async function askWarning(text: string, ...buttons: string[]): Promise<string | undefined> {
  return vscode.window.showWarningMessage(withoutLinks(text), ...buttons);
}

/** A warning with a button that runs the command that fixes the problem. */
export function showWarningWithFix(text: string, button: string, command: string, ...args: unknown[]): void {
  showWarningWithFixes(text, [{ title: button, command, arguments: args }]);
}

/** A warning with a button for each command that may fix the problem. */
export function showWarningWithFixes(text: string, fixes: vscode.Command[]): void {
  void vscode.window
    .showWarningMessage(withoutLinks(text), ...fixes)
    .then((pressed) => pressed && vscode.commands.executeCommand(pressed.command, ...(pressed.arguments ?? [])));
}

/** Shows the text in the status bar for a few seconds. */
export function showStatus(text: string): void {
  vscode.window.setStatusBarMessage(`Code Mode: ${text}`, 8000);
}

/** Gives the button that was pressed, or undefined if the dialog was closed. */
export async function askInDialog(title: string, detail: string, ...buttons: string[]): Promise<string | undefined> {
  return vscode.window.showWarningMessage(title, { modal: true, detail }, ...buttons);
}

/** A dialog, for something that cannot be undone. */
export async function confirm(question: string, detail: string, button: string): Promise<boolean> {
  return (await askInDialog(question, detail, button)) === button;
}
