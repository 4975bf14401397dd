import * as vscode from "vscode";
import { CodeModeError, invalid, messageOf } from "../../base/errors.ts";
import { type RemoteHostAccess, unconfirmedHost } from "../../cells/hosts/providers.ts";
import { parseHostAddress } from "../../cells/hosts/remote-url.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { Settings } from "../../protocol/app/settings.ts";
import { showInfo, showStatus, showWarningWithFixes } from "./messages.ts";
import { askText } from "./quick-input.ts";
import { tokenName } from "./remote-host.ts";
import { readUserSetting } from "./settings.ts";

export async function restartHost(client: AppClient, settings: Settings, remote: RemoteHostAccess): Promise<void> {
  // Asked first, since the restart ends the running cells whatever the answer.
  const url = unconfirmedHost(settings, remote);
  if (url && !(await remote.confirm(url))) return;
  const { host } = await client.request("host/restart", {});
  if (host.state === "unavailable")
    throw new CodeModeError("host_unavailable", host.detail ?? "The host did not start.");
  showStatus("the host has restarted.");
}

export async function testConnection(client: AppClient): Promise<void> {
  const progress = { location: vscode.ProgressLocation.Window, title: "Code Mode: testing the host" };
  try {
    const { name, cellMs, reportsStore } = await vscode.window.withProgress(progress, () =>
      client.request("host/test", {}),
    );
    const store = reportsStore ? "" : " It does not report its store, so stores cannot be shown or restored.";
    showInfo(`The host (${name}) ran a cell in ${Math.ceil(cellMs)} ms.${store}`);
    await client.request("host/start", {});
  } catch (error) {
    showHostProblem(messageOf(error));
  }
}

/** A warning with the buttons that may mend the host. */
export function showHostProblem(text: string): void {
  showWarningWithFixes(text, [
    readUserSetting("host.url")
      ? { title: "Set Host Token", command: "codeMode.setHostToken" }
      : { title: "Show Log", command: "codeMode.showLog" },
    { title: "Open Settings", command: "workbench.action.openSettings", arguments: ["codeMode.host"] },
  ]);
}

export async function setHostToken(hostUrl: string, secrets: vscode.SecretStorage, client: AppClient): Promise<void> {
  if (hostUrl.trim() === "") {
    throw invalid("The bundled host needs no token. Set codeMode.host.url to use a remote one.");
  }
  const { url } = parseHostAddress(hostUrl);
  const typed = await askText({
    title: `Token for ${url}`,
    prompt: "It is kept in VS Code's secret storage. Leave it empty to remove it.",
    password: true,
  });
  if (typed === undefined) return;
  await (typed.trim() === "" ? secrets.delete(tokenName(url)) : secrets.store(tokenName(url), typed.trim()));
  await testConnection(client);
}
