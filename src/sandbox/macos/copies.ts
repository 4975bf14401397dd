// Seatbelt cannot show one file in place of another, so a tool is pointed at the copy of its settings by a variable.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { writeAtomicallySync } from "../../os/atomic-file.ts";
import type { Layout, PathRule } from "../layout.ts";
import type { Env } from "../user-folders.ts";

export const copiesRule = (scratch: string): PathRule => ({ path: join(scratch, "settings"), access: "read" });

/** Returns the variables that name the copies. */
export function writeCopies({ rules }: Layout, scratch: string): Env {
  const { path: folder } = copiesRule(scratch);
  mkdirSync(folder, { recursive: true });
  const variables: Env = {};
  for (const { copy } of rules) {
    if (!copy?.variable) continue;
    const file = join(folder, copy.variable.toLowerCase());
    writeAtomicallySync(file, copy.text);
    variables[copy.variable] = file;
  }
  return variables;
}
