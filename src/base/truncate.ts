import { countLines } from "./text.ts";

export const BYTES_PER_TOKEN = 4;

export function countTokens(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/** Whether a byte of UTF-8 is in the middle of a character. */
export const isContinuation = (byte: number | undefined): boolean => ((byte ?? 0) & 0xc0) === 0x80;

export const decodeUtf8 = (bytes: Uint8Array): string => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);

/** The two ends of a text in Codex's format, which measures the whole and what was cut from between them. */
export function joinEnds(head: string, tail: string, size: { bytes: number; lines: number; cutBytes: number }): string {
  return (
    `Warning: truncated output (original token count: ${countTokens(size.bytes)})\nTotal output lines: ${size.lines}\n\n` +
    `${head}…${countTokens(size.cutBytes)} tokens truncated…${tail}`
  );
}

/** Fits text to a token budget as Codex does, with equal head and tail. `excerpt.ts` cuts between lines instead. */
export function truncate(text: string, maxTokens: number): string {
  const budget = maxTokens * BYTES_PER_TOKEN;
  // A UTF-16 unit is at most three bytes, so short text needs no encoding.
  if (text.length * 3 <= budget) return text;
  const bytes = new TextEncoder().encode(text);
  if (bytes.length <= budget) return text;

  let [headEnd, tailStart] = [budget / 2, bytes.length - budget / 2];
  while (isContinuation(bytes[headEnd])) headEnd--;
  while (isContinuation(bytes[tailStart])) tailStart++;
  const [head, tail] = [decodeUtf8(bytes.subarray(0, headEnd)), decodeUtf8(bytes.subarray(tailStart))];
  return joinEnds(head, tail, { bytes: bytes.length, lines: countLines(text), cutBytes: tailStart - headEnd });
}
