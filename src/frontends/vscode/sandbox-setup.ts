import * as vscode from "vscode";
import type { SandboxStatus } from "../../sandbox/status.ts";
import { askInDialog, showInfo } from "./messages.ts";

/** Resolves when the terminal closes. It is a terminal so that sudo can ask for a password. */
function runInTerminal(command: string): Promise<void> {
  const script = `(set -x; ${command}) || { printf '\\nPress Enter to close.'; read -r line; }`;
  const options = { name: "Code Mode sandbox", shellPath: "/bin/sh", shellArgs: ["-c", script], isTransient: true };
  const terminal = vscode.window.createTerminal(options);
  terminal.show();
  return new Promise((resolve) => {
    const listening = vscode.window.onDidCloseTerminal((closed) => {
      if (closed !== terminal) return;
      listening.dispose();
      resolve();
    });
  });
}

/**
 * Explains why there is no sandbox, and runs each fix that the person agrees to, until there is one. With `mayInstall`,
 * they have read the command that installs a package, and have agreed already.
 */
export async function setUpSandbox(
  sandboxStatus: SandboxStatus,
  mayInstall: boolean,
  title = "No sandbox can run here.",
): Promise<void> {
  const status = await sandboxStatus.refresh();
  if (status.available) return showInfo("The sandbox works on this machine.");
  const { why, fix } = status;
  const detail = fix && !why.includes(fix.command) ? `${why}\n\nThis will run in a terminal:\n${fix.command}` : why;
  const isAgreed = (mayInstall && fix?.onlyInstalls) || (await askInDialog(title, detail, ...(fix ? [fix.title] : [])));
  if (!isAgreed || !fix) return;
  await runInTerminal(fix.command);
  await setUpSandbox(sandboxStatus, false, "The sandbox still cannot run.");
}
