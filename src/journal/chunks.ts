// Content-defined chunking with a gear hash, as in FastCDC. Where a chunk ends depends only on the 32 bytes before that
// point, so an edit changes the chunk that it falls in and leaves the others as they were.

import { hash } from "node:crypto";
import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { attempt } from "../base/errors.ts";

/** A fixed random number for each byte value. With other numbers, new content would share nothing with old. */
const GEAR = Int32Array.from({ length: 256 }, (_, byte) => hash("sha256", String(byte), "buffer").readInt32BE());

/** Views of `bytes`, in order. `maxBytes` is a power of two, and the average chunk is a quarter of that. */
export function* chunksOf(bytes: Buffer, maxBytes: number): Generator<Buffer> {
  for (let start = 0; start < bytes.length;) {
    const end = endOfChunk(bytes, start, maxBytes);
    yield bytes.subarray(start, end);
    start = end;
  }
}

function endOfChunk(bytes: Buffer, start: number, maxBytes: number): number {
  const minBytes = maxBytes / 8;
  // One place in `minBytes` is a boundary. The high bits are tested, since the most bytes affect those.
  const mask = -1 << (32 - Math.log2(minBytes));
  const limit = Math.min(start + maxBytes, bytes.length);
  let rolling = 0;
  for (let at = start + minBytes; at < limit; at++) {
    rolling = ((rolling << 1) + (GEAR[bytes[at] as number] as number)) | 0;
    if ((rolling & mask) === 0) return at + 1;
  }
  return limit;
}

/** Told the size, Zstandard sets up tables to match it, which for a small chunk is most of the work. */
export function compress(chunk: Buffer): Buffer {
  return zstdCompressSync(chunk, { pledgedSrcSize: chunk.length, params: { [constants.ZSTD_c_compressionLevel]: 1 } });
}

/** Undefined if the data is damaged. Not all damage shows here, so the caller checks a hash too. */
export function decompress(data: Uint8Array, maxBytes: number): Buffer | undefined {
  return attempt(() => zstdDecompressSync(data, { maxOutputLength: maxBytes }));
}
