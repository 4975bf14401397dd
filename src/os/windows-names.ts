import { basename } from "node:path";
import { invalid } from "../base/errors.ts";
import { entryAt } from "./files.ts";
import { ancestry } from "./paths.ts";

const DEVICE = /^(con|prn|aux|nul|com[1-9]|lpt[1-9]) *(\.|$)/i;

function faultOf(path: string): string | undefined {
  const name = basename(path);
  // It names a stream of another file: writing `.mcp.json::$DATA` would make `.mcp.json` with no question.
  if (name.includes(":")) return "holds a colon";
  if (entryAt(path)) return undefined;
  if (/[<>"|?*]/.test(name)) return 'holds one of < > " | ? *';
  // Node can make these, but most programs then cannot open or delete them.
  if (/[. ]$/.test(name)) return "ends with a dot or a space";
  return DEVICE.test(name) ? "is that of a device" : undefined;
}

/** Throws if changing a resolved path would take a name that Windows does not allow. */
export function requireWindowsNames(path: string): void {
  for (const each of ancestry(path)) {
    const fault = faultOf(each);
    if (!fault) continue;
    throw invalid(`Windows does not allow the name ${JSON.stringify(basename(each))}, which ${fault}. Choose another.`);
  }
}
