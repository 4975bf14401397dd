import { mkdirSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { CodeModeError, codeOf } from "../base/errors.ts";
import { writeAtomically, writeAtomicallySync } from "../os/atomic-file.ts";
import { sha256 } from "../os/digest.ts";

/**
 * A thread's content-addressed files: file versions, stored values, images and long text, each named by its SHA-256.
 */
export class Blobs {
  readonly folder: string;

  constructor(threadFolder: string) {
    this.folder = path.join(threadFolder, "blobs");
  }

  /** Gives the hash. Rejects with the system's error, and leaves nothing behind. */
  async keep(bytes: Buffer): Promise<string> {
    const hash = sha256(bytes);
    if (this.#needsWriting(hash, bytes)) await writeAtomically(path.join(this.folder, hash), bytes);
    return hash;
  }

  /** The same, for a caller that cannot wait. */
  keepSync(bytes: Buffer): string {
    const hash = sha256(bytes);
    if (this.#needsWriting(hash, bytes)) writeAtomicallySync(path.join(this.folder, hash), bytes);
    return hash;
  }

  /**
   * Rejects with `journal_failed` if the blob is missing or damaged, and with the system's error for a passing fault.
   */
  async load(hash: string): Promise<Buffer> {
    const file = path.join(this.folder, hash);
    const bytes = await readFile(file).catch((error: unknown) => {
      if (codeOf(error) !== "ENOENT") throw error;
    });
    if (bytes && sha256(bytes) === hash) return bytes;
    throw new CodeModeError(
      "journal_failed",
      `The saved copy ${file} is missing or damaged. Restore it from a backup.`,
    );
  }

  /** False if the blob is there already. Otherwise its folder is created. */
  #needsWriting(hash: string, bytes: Buffer): boolean {
    if (statSync(path.join(this.folder, hash), { throwIfNoEntry: false })?.size === bytes.length) return false;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    return true;
  }
}
