import type { StructuredPatchHunk } from "diff";

/** A text's lines, and a map from each line to its index, or to -1 if it occurs more than once. */
function linesOf(text: string): [string[], Map<string, number>] {
  const lines = text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const places = new Map<string, number>();
  for (const [at, line] of lines.entries()) places.set(line, places.has(line) ? -1 : at);
  return [lines, places];
}

/**
 * Hunks with no context, in linear time, for texts with too many changes to search for the shortest diff. After a
 * difference it resumes at the nearest line that occurs exactly once in each text.
 */
export function roughHunks(before: string, after: string): StructuredPatchHunk[] {
  const [[old, inOld], [fresh, inFresh]] = [linesOf(before), linesOf(after)];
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
