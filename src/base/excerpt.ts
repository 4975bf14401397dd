import { count, countNewlines } from "./text.ts";
import { BYTES_PER_TOKEN, countTokens, decodeUtf8, isContinuation, joinEnds } from "./truncate.ts";

const NEWLINE = 10;

/** The lines of a text, from 1, that its excerpt does not show whole. */
export interface MissingLines {
  first: number;
  last: number;
}

/** A text's size, and enough of each of its ends for the excerpt. */
export interface TextEnds {
  start: Uint8Array;
  end: Uint8Array;
  bytes: number;
  newlines: number;
}

/** `encoded` is the text as UTF-8. */
export function endsOf(text: string, encoded: Uint8Array): TextEnds {
  return { start: encoded, end: encoded, bytes: encoded.length, newlines: countNewlines(text) };
}

/** Up to `size` bytes from the start. It stops at a line's end, unless that would waste half of them. */
function headOf(bytes: Uint8Array, size: number): Uint8Array {
  let end = bytes.subarray(0, size).lastIndexOf(NEWLINE) + 1;
  if (end < size / 2) for (end = size; isContinuation(bytes[end]);) end--;
  return bytes.subarray(0, end);
}

function tailOf(bytes: Uint8Array, size: number): Uint8Array {
  const earliest = bytes.length - size;
  let start = bytes.indexOf(NEWLINE, earliest - 1) + 1;
  if (start === 0 || start > earliest + size / 2) for (start = earliest; isContinuation(bytes[start]);) start++;
  return bytes.subarray(start);
}

/** The two ends of a text that is over `maxTokens`, and the lines that lie between them. */
export function excerpt(ends: TextEnds, maxTokens: number): { text: string; missing: MissingLines } {
  const { start, end, bytes, newlines } = ends;
  const size = Math.min((maxTokens * BYTES_PER_TOKEN) / 2, start.length, Math.max(0, end.length - 1));
  const [headBytes, tailBytes] = [headOf(start, size), tailOf(end, size)];
  const [head, tail] = [decodeUtf8(headBytes), decodeUtf8(tailBytes)];
  const tailStartsLine = end[end.length - tailBytes.length - 1] === NEWLINE;
  const lines = newlines + (end.at(-1) === NEWLINE ? 0 : 1);
  const cutBytes = bytes - headBytes.length - tailBytes.length;
  return {
    text: joinEnds(head, (tailStartsLine ? "\n" : "") + tail, { bytes, lines, cutBytes }),
    missing: { first: countNewlines(head) + 1, last: newlines - countNewlines(tail) + (tailStartsLine ? 0 : 1) },
  };
}

/** As in "Cut: lines 3 to 9 (7 lines)". */
export function describeMissing({ first, last }: MissingLines): string {
  return first === last ? `Cut: line ${first}` : `Cut: lines ${first} to ${last} (${count(last - first + 1, "line")})`;
}

/** An excerpt of a text that is not kept, with a last line that says what it lacks. */
export function describeEnds(ends: TextEnds, maxTokens: number): string {
  const { text, missing } = excerpt(ends, maxTokens);
  return `${text}${text.endsWith("\n") ? "" : "\n"}[${describeMissing(missing)}]`;
}

/** The text, or its excerpt if it is over the budget. */
export function cutToFit(text: string, maxTokens: number): string {
  const encoded = new TextEncoder().encode(text);
  return countTokens(encoded.length) <= maxTokens ? text : describeEnds(endsOf(text, encoded), maxTokens);
}
