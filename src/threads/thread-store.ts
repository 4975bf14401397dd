import { CodeModeError, messageOf } from "../base/errors.ts";
import { Mutex } from "../base/mutex.ts";
import { sliceWhole } from "../base/text.ts";
import type { StoreValue } from "../cells/host.ts";
import { Generations } from "../cells/session/generations.ts";
import type { SavedStore } from "../cells/session/saved-store.ts";
import { Blobs } from "../journal/blobs.ts";
import type { ThreadContents } from "../journal/contents.ts";
import type { Recorder } from "../journal/recorder.ts";
import { MAX_INLINE_VALUE_LENGTH, type SavedValue } from "../journal/records.ts";
import type { Settings } from "../protocol/app/settings.ts";
import { MIB } from "../protocol/host/limits.ts";
import type { StoreWrite } from "../protocol/host/store.ts";
import type { CellId } from "../protocol/ids.ts";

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
  readonly #changes = new Mutex();

  constructor(recorder: Recorder) {
    this.#recorder = recorder;
    this.#blobs = new Blobs(recorder.view.folder);
  }

  /** The generations that this store passes through. */
  generations(settings: () => Settings): Generations {
    const recorder = this.#recorder;
    return new Generations(recorder.state.session, {
      events: recorder,
      store: this,
      restoresStore: () => settings()["store.restore"],
      announce: (text) => recorder.tellBoth(text),
    });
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
    void this.#changes.run(() => this.#remove([...this.#recorder.state.storeKeys.keys()]));
  }

  saved(): Promise<void> {
    return this.#changes.settled();
  }

  isEmpty(): boolean {
    return this.#recorder.state.storeKeys.size === 0;
  }

  async *values(): AsyncIterable<StoreValue[]> {
    await this.saved();
    const batch: StoreValue[] = [];
    let bytes = 0;
    for (const value of (await this.#recorder.view.contents()).values.values()) {
      try {
        batch.push({ key: value.key, json: await readValue(value, this.#blobs) });
        bytes += value.bytes;
      } catch (error) {
        // A passing fault, such as too many open files, must not drop the value. Only a missing or damaged blob does.
        if (!(error instanceof CodeModeError)) throw unreadable(value.key, error);
        this.#remove([value.key]);
        this.#recorder.tellBoth(
          `The stored value ${JSON.stringify(value.key)} could not be restored: ${messageOf(error)}`,
        );
      }
      if (bytes < RESTORE_BATCH_BYTES) continue;
      yield batch.splice(0);
      bytes = 0;
    }
    if (batch.length > 0) yield batch;
  }

  #remove(keys: string[]): void {
    if (keys.length > 0) this.#recorder.record({ type: "store", written: [], removed: keys });
  }

  async #keep(key: string, json: string, cellId: CellId): Promise<SavedValue> {
    const described = { key, bytes: Buffer.byteLength(json), cellId };
    if (json.length <= MAX_INLINE_VALUE_LENGTH) return { ...described, json };
    // If the blob cannot be written, the value stays inline. The journal reports the failing disk and retries.
    const hash = await this.#blobs.keep(Buffer.from(json)).catch(() => undefined);
    return hash ? { ...described, hash } : { ...described, json };
  }
}

async function readValue(value: SavedValue, blobs: Blobs): Promise<string> {
  return "json" in value ? value.json : (await blobs.load(value.hash)).toString();
}

/** The start of a stored value, for the person to look at. */
export async function previewValue(
  { values, blobs }: ThreadContents,
  key: string,
): Promise<{ json: string; whole: boolean }> {
  const value = values.get(key);
  if (!value) throw new CodeModeError("not_found", `The store has no key ${JSON.stringify(key)}.`);
  const json = await readValue(value, blobs);
  return { json: sliceWhole(json, 0, PREVIEW_LENGTH), whole: json.length <= PREVIEW_LENGTH };
}
