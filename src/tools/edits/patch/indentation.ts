import { withoutBom } from "../encoding.ts";
import { indentOf, isBlank, type Lines } from "./lines.ts";
import type { Place } from "./locate.ts";
import type { HunkLine } from "./parse.ts";
import {
  fileUnitOf,
  linesNear,
  type Quote,
  type Reading,
  readingsOf,
  stepBetween,
  stepsIn,
  unitNear,
  unitOfNewLevel,
} from "./readings.ts";

const MAX_HEADER_LENGTH = 400;

/** The file's nearest lines with text around the first added line. Below a replacement is the line that it replaces. */
interface Neighbours {
  above: string;
  below: string;
}

/** What there is to go by. */
interface Evidence {
  quotes: Quote[];
  /** Each indentation that an added line has, and that of the first. */
  added: string[];
  first: string;
  around: Neighbours;
}

const asWritten: Reading = (indent) => indent;

const isAdded = ({ sign, text }: HunkLine): boolean => sign === "+" && !isBlank(text);

const isDeeper = (indent: string, than: string): boolean => indent !== than && indent.startsWith(than);

/** Whether the lines indented under this one belong to it for that reason alone, as in Python, YAML and make. */
function isHeader(line: string): boolean {
  const start = line.slice(0, MAX_HEADER_LENGTH);
  return /^[^#]*:\s*(?:#.*)?$/.test(start) || /^[\w.%$][\w.%$()/ -]*::?(?: [^=]*[^=\\,([{])?$/.test(start);
}

/** Whether a line can have this indentation without taking the lines below it out of their block. */
function fitsBetween(indent: string, neighbours: Neighbours): boolean {
  const [above, below] = [indentOf(neighbours.above), indentOf(neighbours.below)];
  return indent === below || (above.startsWith(indent) && indent.startsWith(below));
}

/** Whether added lines can be trusted as they are, in a hunk whose quoted lines are off in no regular way. */
function standAsWritten(added: readonly string[], quotes: readonly Quote[]): boolean {
  const misused = new Set(quotes.flatMap(({ written, actual }) => (written === actual ? [] : written)));
  const sure = new Set(quotes.flatMap(({ written, actual, removed }) => (removed || written === actual ? actual : [])));
  const [first = ""] = added;
  const swapsTabs = quotes.some(({ written, actual }) => written && actual && written[0] !== actual[0]);
  const isUnderFirst = (indent: string): boolean => first !== "" && !swapsTabs && isDeeper(indent, first);
  return added.every((indent) => !misused.has(indent) && (sure.has(indent) || isUnderFirst(indent)));
}

/** Whether added lines would break a block, in a hunk that quotes no indented line and so has shown nothing. */
function breaksBlock(file: Lines, at: number, { lines, anchor }: Place, { first, around }: Evidence): boolean {
  const body = indentOf(around.below);
  if (anchor !== undefined && isDeeper(body, indentOf(around.above))) {
    if (isHeader(around.above) && first !== body) return true;
    // Under an open bracket, lines at the depth of the @@ line were meant to follow its block.
    if (/[{[(]\s*$/.test(around.above) && !isDeeper(first, indentOf(around.above))) return true;
  }
  const whole = anchor === undefined ? lines : [{ sign: " " as const, text: around.above }, ...lines];
  const steps = stepsIn(whole).filter(({ before }) => isHeader(before));
  const unit = steps.length > 0 ? unitNear(file, at, isHeader) : undefined;
  return unit !== undefined && steps.some(({ step }) => step[0] !== unit[0]);
}

function quotesOf(file: Lines, at: number, { lines, anchor }: Place): Quote[] {
  // A no-break space matches a space, so it is no difference of indentation.
  const indent = (line = ""): string => indentOf(withoutBom(line).replace(/\p{Zs}/gu, " "));
  if (anchor !== undefined) return [{ written: indent(anchor), actual: indent(file.at(at - 1)), removed: false }];
  return lines
    .filter(({ sign }) => sign !== "+")
    .flatMap(({ sign, text }, offset) =>
      isBlank(text) ? [] : { written: indent(text), actual: indent(file.at(at + offset)), removed: sign === "-" },
    );
}

function neighboursOf(file: Lines, at: number, before: readonly HunkLine[]): Neighbours {
  const kept = before.slice(0, before.findLastIndex(({ sign }) => sign === " ") + 1);
  const line = at + kept.filter(({ sign }) => sign !== "+").length;
  return { above: file.firstWithText(line - 1, -1), below: file.firstWithText(line, 1) };
}

/**
 * Unless they start level with a quoted line, the added lines may be right while only the quoted ones are off. That is
 * usual with an @@ line. So the lines around them have to decide.
 */
function byNeighbours(readings: Reading[], first: string, around: Neighbours, isAnchored: boolean): Reading[] {
  const [above, below] = [indentOf(around.above), indentOf(around.below)];
  const fitting = [...readings, asWritten].filter((read) => fitsBetween(read(first) ?? "", around));
  function isSure(read: Reading): boolean {
    if (above === below || isDeeper(below, above)) return read(first) === below;
    // At the end of a block, a line may stay in it or leave it, and an @@ line does not say which.
    return isAnchored ? first === above && read(first) === above : read(first) === above || read(first) === below;
  }
  return fitting.every(isSure) ? fitting : [];
}

function rewritten(lines: readonly HunkLine[], read: Reading): HunkLine[] {
  return lines.map(({ sign, text }) => {
    if (sign !== "+" || read === asWritten) return { sign, text };
    return { sign, text: isBlank(text) ? "" : text.replace(/^[ \t]*/, (indent) => read(indent) ?? indent) };
  });
}

/** The one reading of a hunk that matched loosely. Undefined if there is none, or several that disagree. */
function soleReading(file: Lines, at: number, { lines, anchor }: Place, evidence: Evidence): Reading | undefined {
  const { quotes, added, first, around } = evidence;
  const isAnchored = anchor !== undefined;
  const known = [...new Set(quotes.map(({ written }) => written))];
  // The usual case needs no look at the file's unit.
  const [shift] = readingsOf(quotes, undefined, undefined);
  if (shift && !isAnchored && added.every((indent) => known.includes(indent))) return shift;

  const [hunkUnit, fileUnit] = [unitOfNewLevel(lines, known), fileUnitOf(file, at, quotes)];
  const readings = readingsOf(quotes, hunkUnit, fileUnit);
  // A hunk that replaces a line with the same text means to move it, so the line's old depth is no guide.
  const moves = lines.find(isAdded)?.text.trim() === around.below.trim() && quotes.some(({ removed }) => removed);
  if (readings.length === 0 && !isAnchored) return !moves && standAsWritten(added, quotes) ? asWritten : undefined;
  let possible = readings.filter((read) => added.every((indent) => read(indent) !== undefined));
  const keepsFirst = possible.length > 0 && possible.every((read) => read(first) === first);
  if (isAnchored || !(keepsFirst || known.includes(first)))
    possible = moves ? [] : byNeighbours(possible, first, around, isAnchored);
  const [read] = possible;
  if (!read || new Set(possible.map((each) => added.map(each).join())).size > 1) return undefined;

  // Lines aligned under a bracket can look shifted by any width, which says nothing of other depths.
  const isOffByPart = ({ written, actual }: Quote): boolean =>
    written[0] !== "\t" && (actual.length - written.length) % (fileUnit?.length ?? 1) !== 0;
  if (shift && read !== asWritten && quotes.some(isOffByPart)) return undefined;
  const newLevel = stepsIn(lines).find(({ indent, step }) => step === hunkUnit && !known.includes(indent));
  if (newLevel) {
    // One quoted depth says nothing of the hunk's unit, so then a new level has to come out as exactly the file's.
    const step = stepBetween(read(indentOf(newLevel.before)) ?? "", read(newLevel.indent) ?? "");
    if (step !== fileUnit && (known.length === 1 || !step.startsWith(fileUnit ?? ""))) return undefined;
  }
  // A line that leaves the quoted blocks has to come out level with some line of the file.
  const outer = added.filter((indent) => known.every((each) => isDeeper(each, indent))).map(read);
  const exists = (indent = ""): boolean => !indent || linesNear(file, at).some((line) => indentOf(line) === indent);
  return outer.every(exists) ? read : undefined;
}

/**
 * A hunk's lines, with the added ones indented as the file is. Undefined if that could be done in more than one way,
 * or in none.
 */
export function reindented(file: Lines, at: number, place: Place): HunkLine[] | undefined {
  const { lines, anchor } = place;
  const added = [...new Set(lines.filter(isAdded).map(({ text }) => indentOf(text)))];
  const [first] = added;
  if (first === undefined) return lines;
  const quotes = quotesOf(file, at, place);
  const around = neighboursOf(file, at, lines.slice(0, lines.findIndex(isAdded)));
  const evidence = { quotes, added, first, around };
  if (anchor === undefined ? quotes.every((one) => one.written === one.actual) : anchor === around.above.trimEnd()) {
    const showsDepth = anchor === undefined && quotes.some(({ actual }) => actual !== "");
    return showsDepth || !breaksBlock(file, at, place, evidence) ? lines : undefined;
  }
  const read = soleReading(file, at, place, evidence);
  return read && rewritten(lines, read);
}
