import path from "node:path";

/** isolated-vm's addon, which lies beside the executable. */
export const ADDON_FILE = "code-mode-isolates.node";

export function addonPath(): string {
  return path.join(path.dirname(process.execPath), ADDON_FILE);
}
