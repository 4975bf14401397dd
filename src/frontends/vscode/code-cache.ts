import { createHash } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";

const DIGEST_BYTES = 32;

/**
 * What V8 compiled of one script, kept for the next window. V8 would run a damaged one, or one of another script of
 * the same length, so the file starts with a digest of both. Without it, loading only takes longer.
 */
export class CodeCache {
  readonly #file: string;
  readonly #source: string;

  constructor(file: string, source: string) {
    this.#file = file;
    this.#source = source;
  }

  async read(): Promise<Buffer | undefined> {
    const saved = await readFile(this.#file).catch(() => Buffer.alloc(0));
    const code = saved.subarray(DIGEST_BYTES);
    return this.#digestOf(code).equals(saved.subarray(0, DIGEST_BYTES)) ? code : undefined;
  }

  async write(code: Buffer): Promise<void> {
    await mkdir(path.dirname(this.#file), { recursive: true })
      .then(() => writeFile(this.#file, [this.#digestOf(code), code], { mode: 0o600 }))
      .catch(() => {});
  }

  #digestOf(code: Buffer): Buffer {
    return createHash("sha256").update(process.versions.v8).update(this.#source).update(code).digest();
  }
}
