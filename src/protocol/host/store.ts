import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";
import { sliceWhole } from "../../base/text.ts";
import { HOST_LIMITS, mebibytes, MIB } from "./limits.ts";

/** A write with no `json` deletes its key. */
export interface StoreWrite {
  key: string;
  json: string | null;
}

/** Part of a series of writes. A write marked `more` has the rest of its value in the next one. */
export const StoreChunk = z.object({
  writes: z.array(z.object({ key: z.string(), json: z.string().nullable(), more: z.literal(true).optional() })),
  last: z.boolean(),
});
export type StoreChunk = z.infer<typeof StoreChunk>;

/** Splits writes, and any value too long for one, into chunks of about `chunkChars`. Yields at least one. */
export function* chunkWrites(writes: Iterable<StoreWrite>, chunkChars: number = MIB): Generator<StoreChunk> {
  let chunk: StoreChunk["writes"] = [];
  let chars = 0;
  for (const { key, json } of writes) {
    let rest = json;
    while (rest !== null && rest.length > chunkChars) {
      const part = sliceWhole(rest, 0, chunkChars);
      yield { writes: [...chunk, { key, json: part, more: true }], last: false };
      [chunk, chars, rest] = [[], 0, rest.slice(part.length)];
    }
    chunk.push({ key, json: rest });
    chars += key.length + (rest?.length ?? 1);
    if (chars < chunkChars) continue;
    yield { writes: chunk, last: false };
    [chunk, chars] = [[], 0];
  }
  yield { writes: chunk, last: true };
}

/** Puts chunks back together. It holds no more than one commit can: a full store's keys deleted, and as many set. */
export class WriteAssembler {
  #writes: StoreWrite[] = [];
  #started = "";
  #chars = 0;

  /** Gives the whole series with its last chunk. Throws `limit_exceeded` for a series that no store could take. */
  add({ writes, last }: StoreChunk): StoreWrite[] | undefined {
    for (const { key, json, more } of writes) {
      this.#chars += (more ? 0 : key.length) + (json?.length ?? 0);
      if (!more) this.#writes.push({ key, json: json === null ? null : this.#started + json });
      this.#started = more ? this.#started + (json ?? "") : "";
    }
    const { sessionStoreBytes, storeKeys } = HOST_LIMITS;
    const tooMuch = this.#chars > 2 * sessionStoreBytes || this.#writes.length > 2 * storeKeys;
    if (!last && !tooMuch) return undefined;

    const whole = this.#writes;
    [this.#writes, this.#started, this.#chars] = [[], "", 0];
    if (!tooMuch) return whole;
    throw new CodeModeError(
      "limit_exceeded",
      `The writes are over the store limit of ${mebibytes(sessionStoreBytes)}.`,
    );
  }
}
