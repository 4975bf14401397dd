import * as vscode from "vscode";
import { count } from "../../base/text.ts";
import type { HostStatus } from "../../protocol/app/thread.ts";
import type { AppServer } from "../../server/app-server.ts";
import type { Activity } from "./activity.ts";
import type { EditorSettings } from "./settings.ts";

/** The status bar item for the host and its running cells. Waiting approvals have an item of their own. */
export function showStatusBar(server: AppServer, activity: Activity, settings: EditorSettings): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("activity", vscode.StatusBarAlignment.Left, 1);
  let host: HostStatus | undefined;

  function describe(): [icon: string, words: string] {
    const { state = "idle", name = "bundled" } = host ?? {};
    const { turns, cellCount } = activity;
    const kind = name === "bundled" ? "host" : "remote host";
    const cellsAreOff = settings.current.toolMode === "direct";
    if (state === "unavailable" && !cellsAreOff) return ["error", `${kind} unavailable`];
    if (cellCount > 0) return ["loading~spin", `${count(cellCount, "cell")} running`];
    if (turns.size > 0) return ["loading~spin", "working"];
    if (cellsAreOff) return ["code", "cells off"];
    return [state === "connecting" ? "loading~spin" : "code", `${kind} ${state}`];
  }

  function update(): void {
    const [icon, words] = describe();
    const running = `${count(activity.turns.size, "turn")} and ${count(activity.cellCount, "cell")} running`;
    item.text = `$(${icon}) Code Mode: ${words}`;
    item.tooltip = [host && `Host: ${host.name}, ${host.state}`, host?.detail, running].filter(Boolean).join("\n");
    item.accessibilityInformation = { label: `Code Mode: ${words}`, role: "button" };
    const isBroken = icon === "error";
    item.backgroundColor = isBroken ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    item.command = isBroken ? "codeMode.testConnection" : "codeMode.focusComposer";
  }

  item.name = "Code Mode";
  update();
  item.show();
  const dispose = server.watchHost((status) => {
    host = status;
    update();
  });
  return vscode.Disposable.from(item, settings.onDidChange(update), activity.onDidChange(update), { dispose });
}
