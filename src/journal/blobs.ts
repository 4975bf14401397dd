import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { CodeModeError } from "../base/errors.ts";
import { codeOf } from "../os/file-errors.ts";
import { sha256 } from "../tools/edits/hash.ts";

/** Up to here, the work takes less time than a trip to another thread would. */
const SMALL_BYTES = 64 * 1024;

/** What a thread keeps apart from its journal: file versions, stored values, images and long text, each named by its SHA-256. */
export class Blobs {
  readonly folder: string;

  constructor(threadFolder: string) {
    this.folder = path.join(threadFolder, "blobs");
  }

  /** Gives the hash. Rejects with the system's error, and leaves nothing behind. */
  async keep(bytes: Buffer): Promise<string> {
    if (bytes.length <= SMALL_BYTES) return this.keepNow(bytes);
    const hash = await sha256(bytes);
    const draft = this.#draftFor(hash, bytes);
    if (!draft) return hash;
    try {
      await writeFile(draft, bytes, { mode: 0o600 });
      await rename(draft, path.join(this.folder, hash));
      return hash;
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
  }

  /** The same, for a caller that cannot wait. */
  keepNow(bytes: Buffer): string {
    const hash = createHash("sha256").update(bytes).digest("hex");
    const draft = this.#draftFor(hash, bytes);
    if (!draft) return hash;
    try {
      writeFileSync(draft, bytes, { mode: 0o600 });
      renameSync(draft, path.join(this.folder, hash));
      return hash;
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    }
  }

  /** Rejects with `journal_failed` if it is lost, and with the system's error if it only cannot be read now. */
  async load(hash: string): Promise<Buffer> {
    const file = path.join(this.folder, hash);
    const bytes = await readFile(file).catch((error: unknown) => {
      if (codeOf(error) !== "ENOENT") throw error;
    });
    if (bytes && (await sha256(bytes)) === hash) return bytes;
    throw new CodeModeError(
      "journal_failed",
      `The saved copy ${file} is missing or damaged. Restore it from a backup.`,
    );
  }

  /** Where to write bytes that are not kept yet, before they get their name. */
  #draftFor(hash: string, bytes: Buffer): string | undefined {
    if (statSync(path.join(this.folder, hash), { throwIfNoEntry: false })?.size === bytes.length) return undefined;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    return path.join(this.folder, randomUUID());
  }
}
