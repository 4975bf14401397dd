import { setImmediate } from "node:timers/promises";

/** As many bytes, characters, lines or file names as take a few milliseconds to go through. */
export const PIECE = { bytes: 1_048_576, lines: 10_000, files: 1000 };

/** Comes before a step that cannot be split, such as copying a text, so that it has a turn of the event loop to itself. */
export async function pauseIfLarge(length: number): Promise<void> {
  if (length > PIECE.bytes) await setImmediate();
}

/** Runs `job` on each range of up to `size`, with the event loop free around them. */
export async function inPieces(length: number, size: number, job: (from: number, to: number) => void): Promise<void> {
  for (let from = 0; from < length; from += size) {
    if (length > size) await setImmediate();
    job(from, Math.min(from + size, length));
  }
  // What comes next is often as dear: the first look at a text that was built in pieces copies all of it.
  if (length > size) await setImmediate();
}

/** Gives `found` the offset of every `char` in `text`. */
export function eachOffset(text: string, char: string, found: (at: number) => void): Promise<void> {
  return inPieces(text.length, PIECE.bytes, (from, to) => {
    const piece = text.slice(from, to);
    for (let at = piece.indexOf(char); at >= 0; at = piece.indexOf(char, at + 1)) found(from + at);
  });
}
