import { randomUUID, subtle } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import type { StoreValue, StoreWrite } from "../cells/host.ts";
import type { SavedStore } from "../cells/saved-store.ts";
import { sliceWhole } from "../protocol/clip.ts";
import { CodeModeError, messageOf } from "../protocol/errors.ts";
import type { CellId } from "../protocol/ids.ts";
import type { Recorder } from "./recorder.ts";
import type { SavedValue } from "./records.ts";

/** Larger values are files, so that the journal opens fast and the owner holds none of them in memory. */
const MAX_INLINE_LENGTH = 4096;
const RESTORE_BATCH_BYTES = 4 * 1024 * 1024;
const PREVIEW_LENGTH = 16_384;

async function sha256(bytes: Buffer<ArrayBuffer>): Promise<string> {
  return Buffer.from(await subtle.digest("SHA-256", bytes)).toString("hex");
}

/** A thread's store as its journal has it. */
export class ThreadStore implements SavedStore {
  readonly #recorder: Recorder;
  readonly #folder: string;
  readonly #announce: (text: string) => void;
  #changes: Promise<void> = Promise.resolve();

  constructor(recorder: Recorder, threadFolder: string, announce: (text: string) => void) {
    this.#recorder = recorder;
    this.#folder = path.join(threadFolder, "values");
    this.#announce = announce;
  }

  commit(cellId: CellId, writes: readonly StoreWrite[]): void {
    this.#changes = this.#changes.then(async () => {
      const written: SavedValue[] = [];
      const removed: string[] = [];
      for (const { key, json } of writes) {
        if (json === null) removed.push(key);
        else written.push(await this.#keep(key, json, cellId));
      }
      this.#recorder.record({ type: "store", written, removed });
    });
  }

  clear(): void {
    this.#changes = this.#changes.then(() => this.#remove([...this.#recorder.data.values.keys()]));
  }

  saved(): Promise<void> {
    return this.#changes;
  }

  isEmpty(): boolean {
    return this.#recorder.data.values.size === 0;
  }

  async *values(): AsyncIterable<StoreValue[]> {
    await this.#changes;
    const batch: StoreValue[] = [];
    let bytes = 0;
    for (const value of this.#recorder.data.values.values()) {
      try {
        batch.push({ key: value.key, json: await this.#read(value) });
        bytes += value.bytes;
      } catch (error) {
        this.#remove([value.key]);
        this.#announce(`The stored value ${JSON.stringify(value.key)} could not be restored: ${messageOf(error)}`);
      }
      if (bytes < RESTORE_BATCH_BYTES) continue;
      yield batch.splice(0);
      bytes = 0;
    }
    if (batch.length > 0) yield batch;
  }

  async preview(key: string): Promise<{ json: string; whole: boolean }> {
    const value = this.#recorder.data.values.get(key);
    if (!value) throw new CodeModeError("not_found", `The store has no key ${JSON.stringify(key)}.`);
    const json = await this.#read(value);
    return { json: sliceWhole(json, 0, PREVIEW_LENGTH), whole: json.length <= PREVIEW_LENGTH };
  }

  #remove(keys: string[]): void {
    if (keys.length > 0) this.#recorder.record({ type: "store", written: [], removed: keys });
  }

  async #keep(key: string, json: string, cellId: CellId): Promise<SavedValue> {
    const described = { key, bytes: Buffer.byteLength(json), cellId };
    if (json.length <= MAX_INLINE_LENGTH) return { ...described, json };
    const bytes = Buffer.from(json);
    const file = await sha256(bytes);
    const draft = path.join(this.#folder, randomUUID());
    try {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      await writeFile(draft, bytes, { mode: 0o600 });
      await rename(draft, path.join(this.#folder, file));
      return { ...described, file };
    } catch {
      await rm(draft, { force: true }).catch(() => {});
      // The journal reports a failing disk, and holds on to a record until it can be written.
      return { ...described, json };
    }
  }

  async #read(value: SavedValue): Promise<string> {
    if ("json" in value) return value.json;
    const file = path.join(this.#folder, value.file);
    const bytes = await readFile(file);
    if ((await sha256(bytes)) !== value.file) throw new CodeModeError("journal_failed", `${file} is damaged.`);
    return bytes.toString();
  }
}
