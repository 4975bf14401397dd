import * as vscode from "vscode";
import { revealHidden } from "../../base/reveal.ts";
import { count } from "../../base/text.ts";
import { codeModeHome } from "../../os/home.ts";
import { WorkspaceGrants } from "../../policy/grants.ts";
import { describeAccess } from "../../protocol/app/questions.ts";
import { probeSandbox } from "../../sandbox/probe.ts";
import { askInDialog, showInfo, showStatus, withoutIcons } from "./messages.ts";
import { pickMany } from "./quick-input.ts";

/** Explains why there is no sandbox, and types the fix into a terminal for the person to read and run. */
export async function setUpSandbox(): Promise<void> {
  const status = await probeSandbox();
  if (status.available) return showInfo("The sandbox works on this machine.");
  const { why, fix } = status;
  const detail = fix ? `${why}\n\nThe terminal will hold this command, for you to run:\n${fix.command}` : why;
  const buttons = fix ? [fix.title] : [];
  const pressed = await askInDialog("No sandbox can run here.", detail, ...buttons);
  if (!pressed || !fix) return;
  const terminal = vscode.window.createTerminal("Code Mode sandbox");
  terminal.show();
  terminal.sendText(fix.command, false);
}

export async function revokeGrants(): Promise<void> {
  const grants = new WorkspaceGrants(codeModeHome());
  const items = grants.all().map((grant) => ({
    label: withoutIcons(revealHidden(describeAccess(grant.access).text)),
    description: withoutIcons(revealHidden(`for ${grant.workspace}`)),
    grant,
  }));
  if (items.length === 0)
    return showStatus("no port or folder is always allowed. Hosts and commands are in your rules.");
  const picked = await pickMany(items, { placeHolder: "The grants to revoke" });
  if (!picked?.length) return;
  grants.revoke(picked.map(({ grant }) => grant));
  showStatus(`revoked ${count(picked.length, "grant")}.`);
}
