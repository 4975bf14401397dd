import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";

/** VS Code takes up to five seconds to list an extension's walkthrough. */
const TRIES = 20;
const PAUSE_MS = 300;

/** In a new profile, VS Code opens its own walkthrough until it has listed ours, so this retries. */
export async function openWalkthrough({ id }: vscode.Extension<unknown>): Promise<void> {
  const { tabGroups } = vscode.window;
  for (let tries = 0; tries < TRIES; tries++) {
    await vscode.commands.executeCommand("workbench.action.openWalkthrough", `${id}#start`);
    await sleep(PAUSE_MS);
    const tab = tabGroups.activeTabGroup.activeTab;
    // A walkthrough's tab has no input. If another kind of tab is active, the person has moved on.
    if (!tab || tab.input !== undefined || tab.label.includes("Code Mode")) return;
  }
}
