import * as vscode from "vscode";
import { hostChoice, type RemoteHostAccess, unconfirmedHost } from "../../cells/hosts/providers.ts";
import type { AppServer } from "../../server/app-server.ts";
import type { Activity } from "./activity.ts";
import { askWarning, showWarningWithFix } from "./messages.ts";
import type { EditorSettings } from "./settings.ts";

// Neither text names the address. VS Code merges equal notifications, so they do not pile up as the address is typed.
const WAITING = "The host's settings have changed. They apply once the running turns and cells have ended.";
const UNCONFIRMED = "The host's address has changed. Nothing is sent there until you confirm it.";
const SWITCH_NOW = "End Cells and Switch";

interface HostSwitchParts {
  server: AppServer;
  settings: EditorSettings;
  activity: Activity;
  remote: RemoteHostAccess;
}

/**
 * Passes changed settings on to the owner. VS Code saves a setting at each pause in typing, and in every window at
 * once, so a change alone never ends running work and never raises a dialog.
 */
export function followHostSettings({ server, settings, activity, remote }: HostSwitchParts): vscode.Disposable {
  let [applied, latest] = [hostChoice(settings.current), hostChoice(settings.current)];
  let isConnected = false;
  const mustWait = (): boolean =>
    latest !== applied && (activity.cellCount > 0 || (isConnected && activity.turns.size > 0));

  function apply(): void {
    const isNew = latest !== applied && unconfirmedHost(settings.current, remote);
    applied = latest;
    server.settingsChanged();
    if (isNew) showWarningWithFix(UNCONFIRMED, "Review…", "codeMode.testConnection");
  }

  async function settingsChanged(): Promise<void> {
    const before = latest;
    latest = hostChoice(settings.current);
    if (!mustWait()) return apply();
    if (latest !== before && (await askWarning(WAITING, SWITCH_NOW)) && mustWait())
      await vscode.commands.executeCommand("codeMode.restartHost");
  }

  return vscode.Disposable.from(
    { dispose: server.watchHost(({ state }) => (isConnected = state === "ready")) },
    settings.onDidChange(settingsChanged),
    activity.onDidChange(() => latest !== applied && !mustWait() && apply()),
  );
}
