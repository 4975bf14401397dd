import { distance } from "fastest-levenshtein";
import type { LineIndex } from "./line-index.ts";
import type { Lines } from "./lines.ts";

const MAX_SHOWN_LINES = 30;
const MAX_LINE_LENGTH = 400;
const MAX_COMPARED_LINES = 20_000;
/** A line that is in more places than this, such as a closing brace, says nothing of where the rest is. */
const MAX_PLACES = 50;

const HEADING = "The nearest match is at line";

/** A long line is left out and not cut, since secret masking would not recognise half of a secret. */
const shown = (line: string): string => (line.length > MAX_LINE_LENGTH ? "(a very long line)" : line);

/** The start at which most of the wanted lines match loosely. Undefined if none does. */
function byEqualLines(index: LineIndex, wanted: readonly string[]): number | undefined {
  const votes = new Map<number, number>();
  let best: number | undefined;
  for (const [offset, line] of wanted.entries()) {
    const found = /[^\s"'-]/.test(line) ? index.placesOf(line) : [];
    for (const start of found.length > MAX_PLACES ? [] : found.map((at) => Math.max(0, at - offset))) {
      votes.set(start, (votes.get(start) ?? 0) + 1 / found.length);
      if (best === undefined || (votes.get(start) ?? 0) > (votes.get(best) ?? 0)) best = start;
    }
  }
  return best;
}

/** The start by edit distance to the first wanted line. Undefined unless a line holds it or is over half the same. */
function bySpelling(lines: Lines, wanted: readonly string[]): number | undefined {
  const offset = wanted.findIndex((line) => line.trim() !== "");
  const sample = wanted[offset]?.trim().slice(0, 120) ?? "";
  let best: { start: number | undefined; difference: number } = { start: undefined, difference: 0.5 };
  for (let at = 0; at < Math.min(lines.length, MAX_COMPARED_LINES); at++) {
    const line = lines.at(at)?.trim().slice(0, 120) ?? "";
    // An @@ line often lacks the start of its line, such as `export` or `async`.
    const difference =
      sample && line.includes(sample) ? 0 : distance(line, sample) / Math.max(line.length, sample.length);
    if (difference < best.difference) best = { start: Math.max(0, at - offset), difference };
  }
  return best.start;
}

/** Shows the file's lines where `wanted` would be, and `more` below them, so that the next try can copy them. */
export function excerpt(lines: Lines, start: number, wanted: readonly string[], more = 0): string {
  const differs = wanted.findIndex((line, offset) => line !== lines.at(start + offset));
  const first = start + Math.max(0, differs - MAX_SHOWN_LINES / 2);
  const length = Math.min(first + MAX_SHOWN_LINES, start + wanted.length + more, lines.length) - first;
  const rows = Array.from({ length }, (_, at) => `${first + at + 1}| ${shown(lines.at(first + at) ?? "")}`);
  const hint = differs < 0 ? [] : [`You gave line ${start + differs + 1} as: ${shown(wanted[differs] ?? "")}`];
  return [`${HEADING} ${start + 1}:`, ...rows, ...hint].join("\n");
}

/** Shows the place in a file that is most like lines that were not found. */
export function nearestMatch(index: LineIndex, wanted: readonly string[]): string {
  const start = byEqualLines(index, wanted) ?? bySpelling(index.lines, wanted);
  if (start === undefined) return "Nothing in the file is like it. Read the file again.";
  return excerpt(index.lines, start, wanted);
}

/** A failure's message without the lines of the file that it shows. */
export function withoutNearestMatch(message: string): string {
  return message.split(`\n${HEADING} `, 1)[0] ?? message;
}
