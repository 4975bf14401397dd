import { closeSync, constants, openSync, readlinkSync } from "node:fs";
import { attempt } from "../../base/errors.ts";
import { entryAt } from "../../os/files.ts";

const O_PATH = 0o10000000;

/** A descriptor for the very file at a resolved path. A running command could swap a link into the path at any time. */
export function openExactly(path: string): number {
  const descriptor = openSync(path, O_PATH | constants.O_NOFOLLOW);
  const isLink = entryAt(path)?.isSymbolicLink();
  if (!isLink && attempt(() => readlinkSync(`/proc/self/fd/${descriptor}`)) === path) return descriptor;
  closeSync(descriptor);
  throw new Error(`${path} moved while it was being opened. Try again.`);
}
