import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { SYSTEM_PATH } from "./process-tree.ts";

export function systemProgram(name: string): string | undefined {
  return SYSTEM_PATH.split(":")
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

/** bubblewrap, or Seatbelt's launcher on macOS. `CODE_MODE_SANDBOX_PROGRAM` names one that is installed elsewhere. */
export function sandboxProgram(): string | undefined {
  const chosen = process.env.CODE_MODE_SANDBOX_PROGRAM;
  if (chosen && isAbsolute(chosen)) return chosen;
  return systemProgram(process.platform === "darwin" ? "sandbox-exec" : "bwrap");
}
