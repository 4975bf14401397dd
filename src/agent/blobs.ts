import { createHash, randomUUID, subtle } from "node:crypto";
import { mkdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { CodeModeError } from "../protocol/errors.ts";

/** Up to here, the work takes less time than a trip to another thread would. */
const SMALL_BYTES = 64 * 1024;

export async function sha256(bytes: Buffer): Promise<string> {
  if (bytes.length <= SMALL_BYTES) return createHash("sha256").update(bytes).digest("hex");
  return Buffer.from(await subtle.digest("SHA-256", bytes as Buffer<ArrayBuffer>)).toString("hex");
}

/** What a thread keeps apart from its journal: file versions, stored values and long outputs, each named by its SHA-256. */
export class Blobs {
  readonly folder: string;

  constructor(threadFolder: string) {
    this.folder = path.join(threadFolder, "blobs");
  }

  /** Gives the hash. Rejects with the system's error, and leaves nothing behind. */
  async keep(bytes: Buffer): Promise<string> {
    const hash = await sha256(bytes);
    const [file, draft] = [path.join(this.folder, hash), path.join(this.folder, randomUUID())];
    if (statSync(file, { throwIfNoEntry: false })?.size === bytes.length) return hash;
    const [makeFolder, write, move] =
      bytes.length <= SMALL_BYTES ? [mkdirSync, writeFileSync, renameSync] : [mkdir, writeFile, rename];
    try {
      await makeFolder(this.folder, { recursive: true, mode: 0o700 });
      await write(draft, bytes, { mode: 0o600 });
      await move(draft, file);
      return hash;
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      throw error;
    }
  }

  async load(hash: string): Promise<Buffer> {
    const file = path.join(this.folder, hash);
    const bytes = await readFile(file).catch(() => undefined);
    if (bytes && (await sha256(bytes)) === hash) return bytes;
    throw new CodeModeError(
      "journal_failed",
      `The saved copy ${file} is missing or damaged. Restore it from a backup.`,
    );
  }
}
