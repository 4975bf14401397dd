import * as vscode from "vscode";
import { count } from "../../base/text.ts";
import type { HostStatus } from "../../protocol/app/thread.ts";
import type { Activity } from "./activity.ts";
import type { EditorSettings } from "./settings.ts";

/** The status bar item for the host and its running cells. Waiting approvals have an item of their own. */
export class StatusBar implements vscode.Disposable {
  readonly #item = vscode.window.createStatusBarItem("activity", vscode.StatusBarAlignment.Left, 1);
  readonly #activity: Activity;
  readonly #settings: EditorSettings;
  readonly #watch: vscode.Disposable;
  #host: HostStatus | undefined;

  constructor(activity: Activity, settings: EditorSettings) {
    this.#activity = activity;
    this.#settings = settings;
    this.#watch = settings.onDidChange(() => this.update());
    this.#item.name = "Code Mode";
    this.update();
    this.#item.show();
  }

  update(host = this.#host): void {
    this.#host = host;
    const [icon, words] = this.#describe();
    const { turns, cellCount } = this.#activity;
    const running = `${count(turns.size, "turn")} and ${count(cellCount, "cell")} running`;
    this.#item.text = `$(${icon}) Code Mode: ${words}`;
    this.#item.tooltip = [host && `Host: ${host.name}, ${host.state}`, host?.detail, running]
      .filter(Boolean)
      .join("\n");
    this.#item.accessibilityInformation = { label: `Code Mode: ${words}`, role: "button" };
    const isBroken = icon === "error";
    this.#item.backgroundColor = isBroken ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    this.#item.command = isBroken ? "codeMode.testConnection" : "codeMode.focusComposer";
  }

  dispose(): void {
    this.#watch.dispose();
    this.#item.dispose();
  }

  #describe(): [icon: string, words: string] {
    const { state = "idle", name = "bundled" } = this.#host ?? {};
    const { turns, cellCount } = this.#activity;
    const host = name === "bundled" ? "host" : "remote host";
    const cellsAreOff = this.#settings.current.toolMode === "direct";
    if (state === "unavailable" && !cellsAreOff) return ["error", `${host} unavailable`];
    if (cellCount > 0) return ["loading~spin", `${count(cellCount, "cell")} running`];
    if (turns.size > 0) return ["loading~spin", "working"];
    if (cellsAreOff) return ["code", "cells off"];
    return [state === "connecting" ? "loading~spin" : "code", `${host} ${state}`];
  }
}
