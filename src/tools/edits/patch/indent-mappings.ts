// Models often indent a hunk differently from the file: shifted by some width, or in another unit. These are the
// candidate mappings from the hunk's indentation to the file's. `indentation.ts` chooses among them.
import { indentOf, isBlank, type Lines } from "./lines.ts";
import type { HunkLine } from "./parse.ts";

/** What one level of indentation may be. */
const UNITS = ["\t", ...[2, 4, 8].map((width) => " ".repeat(width))];
/** How far around a hunk the file's unit is looked for. */
const NEARBY_LINES = 200;

/** The indentation of a context or removed line: as `written` in the hunk, and the `actual` one in the file. */
export interface MatchedIndent {
  written: string;
  actual: string;
  removed: boolean;
}

/** Turns an indentation in the hunk into the file's. Undefined for one that this mapping does not cover. */
export type IndentMapping = (written: string) => string | undefined;

/** The indentation that a line has beyond that of the one before. */
export function stepBetween(before: string, line: string): string {
  const [outer, inner] = [indentOf(before), indentOf(line)];
  return inner.startsWith(outer) ? inner.slice(outer.length) : "";
}

export function linesNear(file: Lines, line: number): string[] {
  const from = Math.max(0, line - NEARBY_LINES);
  const near = Array.from({ length: line + NEARBY_LINES - from }, (_, at) => file.at(from + at) ?? "");
  return near.filter((text) => !isBlank(text));
}

/** The commonest increase in indentation near this line. Only increases below a line that `counts` are considered. */
export function unitNear(
  file: Lines,
  line: number,
  counts: (line: string) => boolean = () => true,
): string | undefined {
  const [near, votes] = [linesNear(file, line), new Map<string, number>()];
  for (const [at, before] of near.entries()) {
    const step = stepBetween(before, near[at + 1] ?? "");
    if (step !== "" && step !== " " && counts(before)) votes.set(step, (votes.get(step) ?? 0) + 1);
  }
  return [...votes].sort(([, one], [, other]) => other - one)[0]?.[0];
}

/** Each added line that is deeper than the hunk's line before it. */
export function stepsIn(lines: readonly HunkLine[]): { before: string; indent: string; step: string }[] {
  const kept = lines.filter(({ sign, text }) => sign !== "-" && !isBlank(text));
  return kept.flatMap(({ sign, text }, at) => {
    const before = kept[at - 1]?.text ?? text;
    const step = stepBetween(before, text);
    return sign === "+" && step ? { before, indent: indentOf(text), step } : [];
  });
}

/** The mapping for a hunk whose lines all lack, or all add, the same leading whitespace. */
function shifted({ written, actual }: MatchedIndent): IndentMapping {
  if (actual.endsWith(written)) return (indent) => actual.slice(0, actual.length - written.length) + indent;
  const extra = written.slice(0, written.length - actual.length);
  return (indent) => (indent.startsWith(extra) ? indent.slice(extra.length) : undefined);
}

/** The mapping for a hunk with another unit than the file's, such as spaces for tabs. It may be shifted too. */
function rescaled({ written, actual }: MatchedIndent, hunkUnit: string, fileUnit: string): IndentMapping {
  function split(indent: string, unit: string): [levels: number, rest: string] {
    let levels = 0;
    while (indent.startsWith(unit, levels * unit.length)) levels++;
    return [levels, indent.slice(levels * unit.length)];
  }
  const offset = split(actual, fileUnit)[0] - split(written, hunkUnit)[0];
  return (indent) => {
    const [levels, rest] = split(indent, hunkUnit);
    // Leftover spaces are alignment if either side uses tabs. If both use spaces, they show that the unit is wrong.
    const isWhole = rest === "" || (!rest.includes("\t") && [hunkUnit, fileUnit].includes("\t"));
    return isWhole && levels + offset >= 0 ? fileUnit.repeat(levels + offset) + rest : undefined;
  };
}

/** The hunk's unit of indentation, taken from an added line that goes one level deeper, to a depth not in `known`. */
export function unitOfNewLevel(lines: readonly HunkLine[], known: readonly string[]): string | undefined {
  const steps = stepsIn(lines).flatMap(({ indent, step }) => (known.includes(indent) ? [] : step));
  return UNITS.find((unit) => steps.includes(unit));
}

/** The mappings that give the file's indentation for every matched line. */
export function mappingsFor(
  matched: readonly MatchedIndent[],
  hunkUnit: string | undefined,
  fileUnit: string | undefined,
): IndentMapping[] {
  const [first] = matched;
  if (!first) return [];
  const scales = fileUnit ? (hunkUnit ? [hunkUnit] : UNITS).map((unit) => rescaled(first, unit, fileUnit)) : [];
  return [shifted(first), ...scales].filter((map) => matched.every(({ written, actual }) => map(written) === actual));
}

/** The file's unit of indentation. Undefined if the matched lines use spaces where the lines nearby use tabs. */
export function fileUnitOf(file: Lines, at: number, matched: readonly MatchedIndent[]): string | undefined {
  const indented = matched.find(({ actual }) => actual !== "")?.actual;
  if (indented?.startsWith("\t")) return "\t";
  const unit = unitNear(file, at);
  return indented && unit === "\t" ? undefined : unit;
}
