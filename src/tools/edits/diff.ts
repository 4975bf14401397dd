import { structuredPatch, type StructuredPatchHunk } from "diff";
import { countLines } from "../../base/text.ts";
import type { FileChange } from "../../protocol/app/changes.ts";

/** Characters of diff that are kept: for one file, and for all files of one call. */
export const MAX_DIFF_CHARS = { file: 16_384, call: 131_072 };
const CONTEXT_LINES = 3;
const MAX_COMPARED_LENGTH = { closely: 2_000_000, roughly: 10_000_000 };
/** The time to find the shortest diff grows with the square of this. */
const MAX_CHANGED_LINES = 1000;

type Diff = Pick<FileChange, "diff" | "partial" | "added" | "removed">;

/** How many characters, up to `most`, are equal. It compares blocks first: one by one, 20 MB take half a second. */
function equalLength(most: number, isEqual: (from: number, to: number) => boolean): number {
  let length = 0;
  for (const block of [65_536, 256, 1])
    while (length + block <= most && isEqual(length, length + block)) length += block;
  return length;
}

/** Cuts between lines, since the mask would miss a secret that is cut in half. */
function fit(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : text.slice(0, text.lastIndexOf("\n", maxChars - 1) + 1);
}

function replaceAll(before: string, after: string, maxChars: number): Diff {
  const [removed, added] = [countLines(before), countLines(after)];
  const [old, fresh] = [fit(before, after ? maxChars / 2 : maxChars), fit(after, before ? maxChars / 2 : maxChars)];
  const mark = (text: string, sign: string): string => text.replace(/([^\n]*)\n|([^\n]+)$/g, `${sign}$1$2\n`);
  const header = `@@ -${Math.min(removed, 1)},${removed} +${Math.min(added, 1)},${added} @@\n`;
  const whole = header + mark(old, "-") + mark(fresh, "+");
  const diff = fit(whole, maxChars);
  return { diff, partial: old !== before || fresh !== after || diff !== whole, added, removed };
}

/** Leaves out the equal lines at both ends but for some context, so that a small change to a large file is quick. */
export function narrow(
  before: string,
  after: string,
  context = CONTEXT_LINES,
): { old: string; fresh: string; start: number } {
  const shorter = Math.min(before.length, after.length);
  const head = equalLength(shorter, (from, to) => before.slice(from, to) === after.slice(from, to));
  const fromEnd = (text: string, from: number, to: number): string => text.slice(text.length - to, text.length - from);
  const tail = equalLength(shorter - head, (from, to) => fromEnd(before, from, to) === fromEnd(after, from, to));
  let [start, end] = [head + 1, before.length - tail];
  for (let line = 0; line <= context + 1; line++) {
    start = start < 2 ? 0 : before.lastIndexOf("\n", start - 2) + 1;
    end = before.indexOf("\n", end) + 1 || before.length;
  }
  const fresh = after.slice(start, after.length - (before.length - end));
  return { old: before.slice(start, end), fresh, start };
}

/** Each with its line end. */
export const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** A text's lines, and a map from each line to its index, or to -1 if it occurs more than once. */
function indexLines(text: string): [string[], Map<string, number>] {
  const lines = linesOf(text);
  const places = new Map<string, number>();
  for (const [at, line] of lines.entries()) places.set(line, places.has(line) ? -1 : at);
  return [lines, places];
}

/**
 * Hunks with no context, in linear time, for texts with too many changes to search for the shortest diff. After a
 * difference it resumes at the nearest line that occurs exactly once in each text.
 */
export function roughHunks(before: string, after: string): StructuredPatchHunk[] {
  const [[old, inOld], [fresh, inFresh]] = [indexLines(before), indexLines(after)];
  function nextShared(from: number, to: number): [number, number] {
    let best: [number, number] = [old.length, fresh.length];
    for (let at = from; at < old.length && at + to < best[0] + best[1]; at++) {
      const line = old[at] ?? "";
      const match = inOld.get(line) === at ? (inFresh.get(line) ?? -1) : -1;
      if (match >= to && at + match < best[0] + best[1]) best = [at, match];
    }
    return best;
  }
  const mark = (sign: string, lines: string[]): string[] => lines.map((line) => sign + line.replace(/\n$/, ""));

  const hunks: StructuredPatchHunk[] = [];
  for (let [from, to] = [0, 0]; from < old.length || to < fresh.length; from++, to++) {
    if (old[from] === fresh[to]) continue;
    let [oldEnd, freshEnd] = nextShared(from, to);
    const next = [oldEnd, freshEnd] as const;
    while (oldEnd > from && freshEnd > to && old[oldEnd - 1] === fresh[freshEnd - 1])
      [oldEnd, freshEnd] = [oldEnd - 1, freshEnd - 1];
    const lines = mark("-", old.slice(from, oldEnd)).concat(mark("+", fresh.slice(to, freshEnd)));
    hunks.push({ oldStart: from + 1, oldLines: oldEnd - from, newStart: to + 1, newLines: freshEnd - to, lines });
    [from, to] = next;
  }
  return hunks;
}

/** A side is undefined if it is binary. The diff has at most `maxChars` characters. */
export function diffTexts(before: string | undefined, after: string | undefined, maxChars: number): Diff {
  if (before === undefined || after === undefined) return { diff: "", partial: true, added: 0, removed: 0 };
  if (before === after) return { diff: "", partial: false, added: 0, removed: 0 };
  const { old, fresh, start } = narrow(before, after);
  const length = old.length + fresh.length;
  if (old === "" || fresh === "" || length > MAX_COMPARED_LENGTH.roughly) return replaceAll(before, after, maxChars);
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_CHANGED_LINES };
  const shortest =
    length > MAX_COMPARED_LENGTH.closely ? undefined : structuredPatch("", "", old, fresh, "", "", options);
  const hunks = shortest?.hunks ?? roughHunks(old, fresh);
  const skipped = countLines(before.slice(0, start));

  const lines = hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart + skipped},${hunk.oldLines} +${hunk.newStart + skipped},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  const whole = `${lines.join("\n")}\n`;
  return { diff: fit(whole, maxChars), partial: whole.length > maxChars, added: count("+"), removed: count("-") };
}
