/**
 * Quick picks and input boxes that stay open until they are answered or dismissed. By default VS Code closes one as
 * soon as anything else has the focus, and the sidebar's page takes the focus back by itself after a click or a load.
 */
/* oxlint-disable no-restricted-properties */
import * as vscode from "vscode";
import { messageOf } from "../../base/errors.ts";
import { withToken } from "./cancellation.ts";

type PickOptions = Omit<vscode.QuickPickOptions, "canPickMany" | "ignoreFocusOut">;

export async function pickOne<Item extends vscode.QuickPickItem>(
  items: readonly Item[] | Thenable<readonly Item[]>,
  options: PickOptions,
  withdrawn?: AbortSignal,
): Promise<Item | undefined> {
  return withToken(withdrawn, (token) =>
    vscode.window.showQuickPick(items, { ...options, ignoreFocusOut: true }, token),
  );
}

export async function pickMany<Item extends vscode.QuickPickItem>(
  items: readonly Item[],
  options: PickOptions,
): Promise<Item[] | undefined> {
  return vscode.window.showQuickPick(items, { ...options, canPickMany: true, ignoreFocusOut: true });
}

export async function askText(
  options: Omit<vscode.InputBoxOptions, "ignoreFocusOut">,
  withdrawn?: AbortSignal,
): Promise<string | undefined> {
  return withToken(withdrawn, (token) => vscode.window.showInputBox({ ...options, ignoreFocusOut: true }, token));
}

/** An input box's `validateInput`, which shows the message of whatever `parse` throws. */
export function validateWith(parse: (typed: string) => unknown): (typed: string) => string | undefined {
  return (typed) => {
    try {
      parse(typed);
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  };
}

export function createPicker<Item extends vscode.QuickPickItem>(): vscode.QuickPick<Item> {
  const picker = vscode.window.createQuickPick<Item>();
  picker.ignoreFocusOut = true;
  return picker;
}
