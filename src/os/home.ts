import path from "node:path";
import { sha256 } from "./digest.ts";
import { withHome } from "./paths.ts";

/** The folder for threads, which the editor and the terminal share. */
export function codeModeHome(): string {
  // An env file or a container's settings leave `~` as it is, and the threads would land in the current project.
  return path.resolve(withHome(process.env.CODE_MODE_HOME || "~/.code-mode"));
}

export const threadsIn = (home: string): string => path.join(home, "threads");

export const workspacesIn = (home: string): string => path.join(home, "workspaces");

/** Where the copies of a workspace's files are. */
export const workspaceFolderIn = (home: string, workspace: string): string =>
  path.join(workspacesIn(home), sha256(workspace).slice(0, 32));

/** Where Codex keeps the person's own files. */
export const codexHome = (): string => path.resolve(withHome(process.env.CODEX_HOME || "~/.codex"));

/** Where Claude Code keeps the person's own files. */
export const claudeHome = (): string => path.resolve(withHome(process.env.CLAUDE_CONFIG_DIR || "~/.claude"));
