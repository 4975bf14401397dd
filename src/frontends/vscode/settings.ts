import * as vscode from "vscode";
import type { Log } from "../../base/log.ts";
import type { Settings } from "../../protocol/app/settings.ts";
import { showWarningWithFix } from "./messages.ts";
import { parseSettings } from "./setting-values.ts";

const SECTION = "codeMode";

/** The user's own value. A workspace's is never read: a repository must not pick an endpoint or loosen policy. */
export function readUserSetting(name: string): unknown {
  return vscode.workspace.getConfiguration(SECTION).inspect(name)?.globalValue;
}

export async function writeUserSetting(name: string, value: unknown): Promise<void> {
  await vscode.workspace.getConfiguration(SECTION).update(name, value, vscode.ConfigurationTarget.Global);
}

/** The owner's settings, kept current. A bad value is reported once. */
export class EditorSettings implements vscode.Disposable {
  readonly #changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.#changed.event;
  readonly #log: Log;
  readonly #watch: vscode.Disposable;
  #reported: string[] = [];
  current: Settings;

  constructor(log: Log) {
    this.#log = log;
    this.current = this.#read();
    this.#watch = vscode.workspace.onDidChangeConfiguration((event) => {
      if (!event.affectsConfiguration(SECTION)) return;
      this.current = this.#read();
      this.#changed.fire();
    });
  }

  dispose(): void {
    this.#watch.dispose();
    this.#changed.dispose();
  }

  #read(): Settings {
    const { settings, problems } = parseSettings(readUserSetting);
    for (const problem of problems.filter((text) => !this.#reported.includes(text))) {
      this.#log.warn(problem);
      showWarningWithFix(problem, "Open Settings", "workbench.action.openSettings", SECTION);
    }
    this.#reported = problems;
    return settings;
  }
}
