import { CodeModeError, messageOf } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import { sliceWhole } from "../base/text.ts";
import type { StoreValue } from "../cells/host.ts";
import type { SavedStore } from "../cells/session/saved-store.ts";
import { Blobs } from "../journal/blobs.ts";
import type { Recorder } from "../journal/recorder.ts";
import type { SavedValue } from "../journal/records.ts";
import { MIB } from "../protocol/host/limits.ts";
import type { StoreWrite } from "../protocol/host/store.ts";
import type { CellId } from "../protocol/ids.ts";

/** Larger values are blobs, so that the journal opens fast and the owner holds none of them in memory. */
const MAX_INLINE_LENGTH = 4096;
const RESTORE_BATCH_BYTES = 4 * MIB;
const PREVIEW_LENGTH = 16_384;

function unreadable(key: string, cause: unknown): CodeModeError {
  const problem = `The stored value ${JSON.stringify(key)} cannot be read (${messageOf(cause)}).`;
  return new CodeModeError("journal_failed", `${problem} Try again, or remove that file to go on without the value.`);
}

/** A thread's store as its journal has it. */
export class ThreadStore implements SavedStore {
  readonly #recorder: Recorder;
  readonly #blobs: Blobs;
  readonly #announce: (text: string) => void;
  readonly #changes = new Mutex();

  constructor(recorder: Recorder, threadFolder: string, announce: (text: string) => void) {
    this.#recorder = recorder;
    this.#blobs = new Blobs(threadFolder);
    this.#announce = announce;
  }

  commit(cellId: CellId, writes: readonly StoreWrite[]): void {
    void this.#changes.run(async () => {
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
    void this.#changes.run(() => this.#remove([...this.#recorder.data.state.storeKeys.keys()]));
  }

  saved(): Promise<void> {
    return this.#changes.settled();
  }

  isEmpty(): boolean {
    return this.#recorder.data.state.storeKeys.size === 0;
  }

  async *values(): AsyncIterable<StoreValue[]> {
    await this.saved();
    const batch: StoreValue[] = [];
    let bytes = 0;
    for (const value of this.#recorder.data.values.values()) {
      try {
        batch.push({ key: value.key, json: await this.#read(value) });
        bytes += value.bytes;
      } catch (error) {
        // A read that failed for now, as with too many open files, must not cost the value.
        if (!(error instanceof CodeModeError)) throw unreadable(value.key, error);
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
    // The journal reports a failing disk, and holds on to a record until it can be written.
    const hash = await this.#blobs.keep(Buffer.from(json)).catch(() => undefined);
    return hash ? { ...described, hash } : { ...described, json };
  }

  async #read(value: SavedValue): Promise<string> {
    return "json" in value ? value.json : (await this.#blobs.load(value.hash)).toString();
  }
}
