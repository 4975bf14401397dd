// Content-defined chunking with a gear hash, as in FastCDC. Where a chunk ends depends only on the 32 bytes before that
// point, so an edit changes the chunk that it falls in and leaves the others as they were.

import { hash } from "node:crypto";

const MIN_CHUNK_BYTES = 4 * 1024;
export const MAX_CHUNK_BYTES = 32 * 1024;
/** Twelve bits, so a chunk ends about 4 KB past its minimum. The high bits are those that the most bytes affect. */
const BOUNDARY_MASK = 0xfff << 20;

/** A fixed random number for each byte value. With other numbers, new content would share nothing with old. */
const GEAR = Int32Array.from({ length: 256 }, (_, byte) => hash("sha256", String(byte), "buffer").readInt32BE());

/** Views of `bytes`, in order. */
export function* chunksOf(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length;) {
    const end = endOfChunk(bytes, start);
    yield bytes.subarray(start, end);
    start = end;
  }
}

function endOfChunk(bytes: Buffer, start: number): number {
  const limit = Math.min(start + MAX_CHUNK_BYTES, bytes.length);
  let rolling = 0;
  for (let at = start + MIN_CHUNK_BYTES; at < limit; at++) {
    rolling = ((rolling << 1) + (GEAR[bytes[at] as number] as number)) | 0;
    if ((rolling & BOUNDARY_MASK) === 0) return at + 1;
  }
  return limit;
}
