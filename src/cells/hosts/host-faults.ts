import { existsSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../../base/errors.ts";
import { explainLoader, WITHOUT_HOST } from "./system.ts";

/** Stands in the host's place, in a package for a platform that has none. */
export const NO_HOST_FILE = "no-host.txt";

const PLATFORM = `${process.platform}-${process.arch}`;
export const REINSTALL = `Reinstall Code Mode for ${PLATFORM}, or run \`npm run build\` in a source tree.`;

/** Why the bundled host did not start, and the remedy. `complaint` is what it wrote to stderr. */
export function explainStart(binary: string, error: unknown, complaint: string): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === "ENOENT" && existsSync(path.join(path.dirname(binary), NO_HOST_FILE))) {
    const built = "Linux on x64 and Arm64, macOS on Arm64 and Windows on x64";
    return `This package of Code Mode has no host: its isolates are built for ${built}, each in a package of its own. This is ${PLATFORM}. ${WITHOUT_HOST}`;
  }
  return `The host at ${binary} could not start. ${explainLoader(complaint) ?? `${causeOf(code, error)} ${REINSTALL}`}`;
}

function causeOf(code: string | undefined, error: unknown): string {
  if (code === "ENOENT") return "The file is missing, or was built for another system.";
  if (code === "EACCES") return "The file is not executable. Run `chmod +x` on it.";
  return `${messageOf(error)} It may be damaged, incomplete or built for another platform; the log has its own words.`;
}
