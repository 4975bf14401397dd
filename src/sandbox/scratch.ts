import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SYSTEM_PATH } from "../os/processes/process-tree.ts";

/** A thread's own folder, and what it holds. */
export interface Scratch {
  root: string;
  /** `TMPDIR`, which has the same path inside and outside. */
  temp: string;
  /** What commands see as /tmp. */
  slashTmp: string;
  /** Mounted over hidden paths. They have no permissions, so nothing can open them. */
  lockedFile: string;
  lockedFolder: string;
}

export function createScratch(): Scratch {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "code-mode-")));
  const folder = (name: string, mode = 0o700): string => {
    mkdirSync(join(root, name), { mode });
    return join(root, name);
  };
  const lockedFile = join(root, "locked-file");
  writeFileSync(lockedFile, "", { mode: 0 });
  const lockedFolder = folder("locked", 0);
  return { root, temp: folder("temp"), slashTmp: folder("tmp"), lockedFile, lockedFolder };
}

/** Commands may have left folders that cannot be written to, as Go's module cache does. */
export function removeScratch({ root }: Scratch): Promise<void> {
  const args = ["-c", 'chmod -R u+rwX "$0"; rm -rf "$0"', root];
  return new Promise((resolve) => execFile("/bin/sh", args, { cwd: "/", env: { PATH: SYSTEM_PATH } }, () => resolve()));
}
