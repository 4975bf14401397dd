// The ways in which a hunk's indentation may stand for the file's.
import { indentOf, isBlank, type Lines } from "./lines.ts";
import type { HunkLine } from "./parse.ts";

/** What one level of indentation may be. */
const UNITS = ["\t", ...[2, 4, 8].map((width) => " ".repeat(width))];
/** How far around a hunk the file's unit is looked for. */
const NEARBY_LINES = 200;

/** The indentation of a line that the hunk quotes: as the hunk has it, and as the file does. */
export interface Quote {
  written: string;
  actual: string;
  removed: boolean;
}

/** Gives the file's indentation for a hunk's. Undefined where it cannot say. */
export type Reading = (written: string) => string | undefined;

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

/** The step by which lines near this one most often go deeper, after a line for which `counts` is true. */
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

/** Every line has lost or gained the same start. */
function shifted({ written, actual }: Quote): Reading {
  if (actual.endsWith(written)) return (indent) => actual.slice(0, actual.length - written.length) + indent;
  const extra = written.slice(0, written.length - actual.length);
  return (indent) => (indent.startsWith(extra) ? indent.slice(extra.length) : undefined);
}

/** The hunk has one unit for a level and the file another, and they may count from different levels. */
function rescaled({ written, actual }: Quote, hunkUnit: string, fileUnit: string): Reading {
  function split(indent: string, unit: string): [levels: number, rest: string] {
    let levels = 0;
    while (indent.startsWith(unit, levels * unit.length)) levels++;
    return [levels, indent.slice(levels * unit.length)];
  }
  const offset = split(actual, fileUnit)[0] - split(written, hunkUnit)[0];
  return (indent) => {
    const [levels, rest] = split(indent, hunkUnit);
    // After tabs, spaces align a line. After spaces, they show that the unit is wrong.
    const isWhole = rest === "" || (!rest.includes("\t") && [hunkUnit, fileUnit].includes("\t"));
    return isWhole && levels + offset >= 0 ? fileUnit.repeat(levels + offset) + rest : undefined;
  };
}

/** The hunk's unit, if it goes one level deeper to a depth that is not `known`. */
export function unitOfNewLevel(lines: readonly HunkLine[], known: readonly string[]): string | undefined {
  const steps = stepsIn(lines).flatMap(({ indent, step }) => (known.includes(indent) ? [] : step));
  return UNITS.find((unit) => steps.includes(unit));
}

/** The readings that explain every quoted line. */
export function readingsOf(
  quotes: readonly Quote[],
  hunkUnit: string | undefined,
  fileUnit: string | undefined,
): Reading[] {
  const [first] = quotes;
  if (!first) return [];
  const scales = fileUnit ? (hunkUnit ? [hunkUnit] : UNITS).map((unit) => rescaled(first, unit, fileUnit)) : [];
  return [shifted(first), ...scales].filter((read) => quotes.every(({ written, actual }) => read(written) === actual));
}

export function fileUnitOf(file: Lines, at: number, quotes: readonly Quote[]): string | undefined {
  const indented = quotes.find(({ actual }) => actual !== "")?.actual;
  if (indented?.startsWith("\t")) return "\t";
  const unit = unitNear(file, at);
  return indented && unit === "\t" ? undefined : unit;
}
