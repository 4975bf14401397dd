import path from "node:path";
import type { Action } from "../protocol/approvals.ts";
import type { Settings } from "../protocol/settings.ts";

export type Verdict = { kind: "allow" } | { kind: "ask"; reason: string };

/** Both paths have their symbolic links resolved, like those in an action. */
export interface Boundaries {
  workspace: string;
  /** `CODE_MODE_HOME`, which may lie inside the workspace. */
  home: string;
}

const ALLOW: Verdict = { kind: "allow" };
const ask = (reason: string): Verdict => ({ kind: "ask", reason });

// Matched in any letter case, because most macOS and Windows file systems ignore it.
const SECRET_NAME = /^(\.env(\.(?!(example|sample|template)$).+)?|\.ssh|\.aws|\.gnupg|\.netrc|\.git-credentials)$/i;
/** Git and the editor run what these hold, so writing one is as good as running a command. */
const TRUSTED_NAME = /^(\.git|\.husky|\.vscode|\.devcontainer|\.code-mode|\.codex|\.mcp\.json|.+\.code-workspace)$/i;

/** The names that lead from `folder` down to `target`, or undefined if it lies outside. */
function namesBelow(folder: string, target: string): string[] | undefined {
  const relative = path.relative(folder, target);
  const names = relative.split(path.sep);
  return names[0] === ".." || path.isAbsolute(relative) ? undefined : names;
}

/** Whether an action may go ahead without a question. */
export function decide(action: Action, boundaries: Boundaries, settings: Settings): Verdict {
  if (action.kind !== "read" && settings["approvals.policy"] === "untrusted") {
    return ask("The approval policy is untrusted, so every command and edit asks.");
  }
  if (settings.sandbox === "danger-full-access") return ALLOW;
  if (action.kind === "command") return ask("Commands run without a sandbox, with all of your rights.");

  const names = namesBelow(boundaries.workspace, action.path);
  if (!names) return ask("The path is outside the workspace.");
  if (namesBelow(boundaries.home, action.path)) return ask("The path belongs to Code Mode's own data.");
  if (names.some((name) => SECRET_NAME.test(name))) return ask("The path may hold secrets.");
  if (action.kind === "read") return ALLOW;
  if (settings.sandbox === "read-only") return ask("The sandbox mode is read-only.");
  if (names.some((name) => TRUSTED_NAME.test(name))) return ask("Git or the editor may run what this file holds.");
  return ALLOW;
}
