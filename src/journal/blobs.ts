import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { attempt, CodeModeError, codeOf } from "../base/errors.ts";
import { writeAtomicallySync } from "../os/atomic-file.ts";
import { sha256 } from "../os/digest.ts";
import { chunksOf, compress, decompress } from "./chunks.ts";

/** Each chunk is a file, so they are larger than a database's. */
const MAX_CHUNK_BYTES = 128 * 1024;
/** Compressing more than this in one go would stall the editor. */
const MAX_SYNC_BYTES = 1024 * 1024;

/** The ending of a compressed chunk, which may be a whole blob. */
const COMPRESSED = ".zst";
/** The ending of a larger blob: the hashes of its chunks, one a line. A file with no ending is the blob as it is. */
const LIST = ".chunks";

/**
 * A thread's content-addressed files: stored values, images and long text, each named by its SHA-256. Large blobs share
 * the chunks that they have in common. Files are written once, so other processes read them with no lock.
 */
export class Blobs {
  readonly folder: string;

  constructor(threadFolder: string) {
    this.folder = path.join(threadFolder, "blobs");
  }

  /** Gives the hash. Rejects with the system's error. */
  async keep(bytes: Buffer): Promise<string> {
    for (const steps = this.#write(bytes); ; await setImmediate()) {
      const { done, value } = steps.next();
      if (done) return value;
    }
  }

  /** The same, for a caller that cannot wait. */
  keepSync(bytes: Buffer): string {
    if (bytes.length > MAX_SYNC_BYTES) return this.#writePlain(bytes);
    for (const steps = this.#write(bytes); ;) {
      const { done, value } = steps.next();
      if (done) return value;
    }
  }

  /**
   * Rejects with `journal_failed` if the blob is missing or damaged, and with the system's error for a passing fault.
   */
  async load(hash: string): Promise<Buffer> {
    const bytes = (await this.#join([hash], hash)) ?? (await this.#join(await this.#chunksIn(hash), hash));
    if (bytes) return bytes;
    const plain = await this.#read(hash);
    if (plain && sha256(plain) === hash) return plain;
    throw new CodeModeError(
      "journal_failed",
      `The saved copy ${path.join(this.folder, hash)} is missing or damaged. Restore its folder from a backup.`,
    );
  }

  /** The names of the files in `folder` that hold these blobs. */
  async filesOf(hashes: Iterable<string>): Promise<Set<string>> {
    const names = new Set<string>();
    for (const hash of hashes) {
      for (const chunk of await this.#chunksIn(hash)) names.add(chunk + COMPRESSED);
      for (const name of [hash, hash + COMPRESSED, hash + LIST]) if (existsSync(this.#pathOf(name))) names.add(name);
    }
    return names;
  }

  /** Pauses after each chunk, and returns the hash. The list comes last, so that a blob is there only when whole. */
  *#write(bytes: Buffer): Generator<void, string> {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    if (bytes.length <= MAX_CHUNK_BYTES) return this.#writeChunk(bytes);
    const whole = createHash("sha256");
    let list = "";
    for (const chunk of chunksOf(bytes, MAX_CHUNK_BYTES)) {
      whole.update(chunk);
      list += `${this.#writeChunk(chunk)}\n`;
      yield;
    }
    const hash = whole.digest("hex");
    if (this.#peek(hash + LIST)?.toString() !== list) writeAtomicallySync(this.#pathOf(hash + LIST), list);
    return hash;
  }

  /** A chunk that is there already is checked, so that new blobs never inherit the damage of a power cut. */
  #writeChunk(chunk: Buffer): string {
    const hash = sha256(chunk);
    const saved = this.#peek(hash + COMPRESSED);
    if (!saved || !decompress(saved, MAX_CHUNK_BYTES)?.equals(chunk))
      writeAtomicallySync(this.#pathOf(hash + COMPRESSED), compress(chunk));
    return hash;
  }

  #writePlain(bytes: Buffer): string {
    const hash = sha256(bytes);
    if (statSync(this.#pathOf(hash), { throwIfNoEntry: false })?.size === bytes.length) return hash;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeAtomicallySync(this.#pathOf(hash), bytes);
    return hash;
  }

  /** Undefined unless the chunks are all there and add up to `hash`. */
  async #join(names: string[], hash: string): Promise<Buffer | undefined> {
    const whole = createHash("sha256");
    const chunks: Buffer[] = [];
    for (const name of names) {
      const data = await this.#read(name + COMPRESSED);
      const chunk = data && decompress(data, MAX_CHUNK_BYTES);
      if (!chunk) return undefined;
      whole.update(chunk);
      chunks.push(chunk);
    }
    return whole.digest("hex") === hash ? Buffer.concat(chunks) : undefined;
  }

  async #chunksIn(hash: string): Promise<string[]> {
    return (await this.#read(hash + LIST))?.toString().match(/[0-9a-f]{64}/g) ?? [];
  }

  /** Undefined if there is no such file. */
  #read(name: string): Promise<Buffer | undefined> {
    return readFile(this.#pathOf(name)).catch((error: unknown) => {
      if (codeOf(error) !== "ENOENT") throw error;
      return undefined;
    });
  }

  /** Undefined if the file cannot be read, in which case it is written again. */
  #peek(name: string): Buffer | undefined {
    return attempt(() => readFileSync(this.#pathOf(name)));
  }

  #pathOf(name: string): string {
    return path.join(this.folder, name);
  }
}
