import { existsSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../../base/errors.ts";

/** A package for a platform that has no host holds this file instead. */
export const NO_HOST_FILE = "no-host.txt";

const PLATFORM = `${process.platform}-${process.arch}`;
export const REINSTALL = `Reinstall Code Mode for ${PLATFORM}, or run \`npm run build\` in a source tree.`;

/** Why the bundled host did not start, and the remedy. `stderr` is what its process wrote there. */
export function explainStart(binary: string, error: unknown, stderr: string): string {
  const { code } = error as NodeJS.ErrnoException;
  if (code === "ENOENT" && existsSync(path.join(path.dirname(binary), NO_HOST_FILE))) {
    const built = "Linux on x64 and Arm64, macOS on Arm64 and Windows";
    return `This package of Code Mode has no host: its isolates are built for ${built}, each in a package of its own. This is ${PLATFORM}. ${WITHOUT_HOST}`;
  }
  return `The host at ${binary} could not start. ${explainLoader(stderr) ?? `${causeOf(code, error)} ${REINSTALL}`}`;
}

function causeOf(code: string | undefined, error: unknown): string {
  if (code === "ENOENT") return "The file is missing, or was built for another system.";
  if (code === "EACCES") return "The file is not executable. Run `chmod +x` on it.";
  return `${messageOf(error)} It may be damaged, incomplete or built for another platform; see the log for its error output.`;
}

const WITHOUT_HOST =
  "Use a remote host (codeMode.host.url, or --host in a terminal), or direct tools (codeMode.toolMode).";

/** If `stderr` holds an error of Linux's dynamic loader, says which library is missing and how to get it. */
function explainLoader(stderr: string): string | undefined {
  const version = /version `(GLIBC(?:XX)?_[\d.]+)' not found/.exec(stderr)?.[1];
  if (version) {
    const needs = "glibc 2.34 and the libstdc++ of GCC 12, as in Debian 12 and Ubuntu 22.04";
    return `This system lacks ${version}: the host needs ${needs}. ${WITHOUT_HOST}`;
  }
  const library = /(libatomic|libstdc\+\+)\.so\.(\d)(?=: (cannot open shared object|No such file))/.exec(stderr);
  if (!library) return undefined;
  const [file, name, major] = library;
  return `This system lacks ${file}. Install ${name}${major} (Debian, Ubuntu) or ${name} (Fedora, Alpine).`;
}
