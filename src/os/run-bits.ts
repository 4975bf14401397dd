import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../base/errors.ts";

/** The last is the terminal library's, on macOS. */
const PROGRAMS = ["code-mode-host", "rg", `node-pty/prebuilds/${process.platform}-${process.arch}/spawn-helper`];
const RUN_BITS = 0o111;

/**
 * Windows has no run bits, so a VSIX that was built there installs its programs without them. A program that is missing
 * or cannot be changed is left for its own start to report.
 */
export function restoreRunBits(binDir: string): void {
  for (const name of PROGRAMS) {
    attempt(() => {
      const file = join(binDir, name);
      if (!(statSync(file).mode & RUN_BITS)) chmodSync(file, 0o755);
    });
  }
}
