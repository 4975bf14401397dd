import path from "node:path";

export const DEFAULT_FILE = "default.rules";
/** In the user's folder, the `allow` rules of this file also lift the sandbox. */
export const UNCONFINED_FILE = "outside-sandbox.rules";
/** From a workspace's root. */
export const WORKSPACE_FOLDERS = [".code-mode/rules", ".codex/rules"];

export const userRulesFolder = (home: string): string => path.join(home, "rules");
