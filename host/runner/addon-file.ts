import { existsSync } from "node:fs";
import path from "node:path";

/** isolated-vm's addon, which lies beside the executable. */
export const ADDON_FILE = "code-mode-isolates.node";

/** Throws the dynamic loader's error if the system is too old for the addon. */
export function loadAddon(): unknown {
  const file = path.join(path.dirname(process.execPath), ADDON_FILE);
  if (!existsSync(file)) throw new Error(`${file} is missing. It belongs beside the executable.`);
  const addon = { exports: {} };
  process.dlopen(addon, file);
  return addon.exports;
}
