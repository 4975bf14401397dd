import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";

/** PATH is never searched, since it may hold a folder that commands can write to. */
export const SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin";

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
