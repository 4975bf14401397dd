// Gives a hunk's added lines the file's indentation. In Python, YAML and make a wrong guess changes the meaning, so
// every doubtful case is refused.
import { withoutBom } from "../encoding.ts";
import {
  fileUnitOf,
  type IndentMapping,
  linesNear,
  mappingsFor,
  type MatchedIndent,
  stepBetween,
  stepsIn,
  unitNear,
  unitOfNewLevel,
} from "./indent-mappings.ts";
import { indentOf, isBlank, type Lines } from "./lines.ts";
import type { Place } from "./locate.ts";
import type { HunkLine } from "./parse.ts";

const MAX_HEADER_LENGTH = 400;

/** The file's non-blank lines around the first added line. If that replaces a line, `below` is the replaced one. */
interface Neighbours {
  above: string;
  below: string;
}

/** What the choice of a mapping is based on. */
interface IndentFacts {
  matched: MatchedIndent[];
  /** The distinct indentations of the added lines. */
  added: string[];
  /** The indentation of the first added line. */
  first: string;
  around: Neighbours;
}

const asWritten: IndentMapping = (indent) => indent;

const isAdded = ({ sign, text }: HunkLine): boolean => sign === "+" && !isBlank(text);

const isDeeper = (indent: string, than: string): boolean => indent !== than && indent.startsWith(than);

/** Whether this line opens a block that only indentation delimits, as in Python, YAML and make. */
function isHeader(line: string): boolean {
  const start = line.slice(0, MAX_HEADER_LENGTH);
  return /^[^#]*:\s*(?:#.*)?$/.test(start) || /^[\w.%$][\w.%$()/ -]*::?(?: [^=]*[^=\\,([{])?$/.test(start);
}

/** Whether a line can have this indentation without taking the lines below it out of their block. */
function fitsBetween(indent: string, neighbours: Neighbours): boolean {
  const [above, below] = [indentOf(neighbours.above), indentOf(neighbours.below)];
  return indent === below || (above.startsWith(indent) && indent.startsWith(below));
}

/** Whether the added lines can keep their own indentation, in a hunk whose matched lines fit no mapping. */
function canKeepIndentation(added: readonly string[], matched: readonly MatchedIndent[]): boolean {
  const wrong = new Set(matched.flatMap(({ written, actual }) => (written === actual ? [] : written)));
  const confirmed = new Set(
    matched.flatMap(({ written, actual, removed }) => (removed || written === actual ? actual : [])),
  );
  const [first = ""] = added;
  const swapsTabs = matched.some(({ written, actual }) => written && actual && written[0] !== actual[0]);
  const isUnderFirst = (indent: string): boolean => first !== "" && !swapsTabs && isDeeper(indent, first);
  return added.every((indent) => !wrong.has(indent) && (confirmed.has(indent) || isUnderFirst(indent)));
}

/** Whether added lines would break a block, in a hunk with no indented line to check its indentation against. */
function breaksBlock(file: Lines, at: number, { lines, anchor }: Place, { first, around }: IndentFacts): boolean {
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

function matchedIndentsOf(file: Lines, at: number, { lines, anchor }: Place): MatchedIndent[] {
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
 * Keeps the mappings under which the first added line fits between the file's lines, or none if any of those is in
 * doubt. `asWritten` is a candidate too: models often misindent only the matched lines, above all an @@ line.
 */
function byNeighbours(
  mappings: IndentMapping[],
  first: string,
  around: Neighbours,
  isAnchored: boolean,
): IndentMapping[] {
  const [above, below] = [indentOf(around.above), indentOf(around.below)];
  const fitting = [...mappings, asWritten].filter((mapping) => fitsBetween(mapping(first) ?? "", around));
  function isSure(mapping: IndentMapping): boolean {
    if (above === below || isDeeper(below, above)) return mapping(first) === below;
    // At the end of a block, a line may stay in it or leave it, and an @@ line does not say which.
    return isAnchored
      ? first === above && mapping(first) === above
      : mapping(first) === above || mapping(first) === below;
  }
  return fitting.every(isSure) ? fitting : [];
}

function rewritten(lines: readonly HunkLine[], mapping: IndentMapping): HunkLine[] {
  return lines.map(({ sign, text }) => {
    if (sign !== "+" || mapping === asWritten) return { sign, text };
    return { sign, text: isBlank(text) ? "" : text.replace(/^[ \t]*/, (indent) => mapping(indent) ?? indent) };
  });
}

/** The one mapping for a misindented hunk. Undefined if there is none, or several that disagree. */
function soleMapping(file: Lines, at: number, { lines, anchor }: Place, facts: IndentFacts): IndentMapping | undefined {
  const { matched, added, first, around } = facts;
  const isAnchored = anchor !== undefined;
  const known = [...new Set(matched.map(({ written }) => written))];
  // Usually every added line is level with a matched one, and then the file's unit need not be worked out.
  const [shift] = mappingsFor(matched, undefined, undefined);
  if (shift && !isAnchored && added.every((indent) => known.includes(indent))) return shift;

  const [hunkUnit, fileUnit] = [unitOfNewLevel(lines, known), fileUnitOf(file, at, matched)];
  const mappings = mappingsFor(matched, hunkUnit, fileUnit);
  // A hunk that replaces a line with the same text means to reindent it, so the line's old depth is no guide.
  const isReindent = lines.find(isAdded)?.text.trim() === around.below.trim() && matched.some(({ removed }) => removed);
  if (mappings.length === 0 && !isAnchored)
    return !isReindent && canKeepIndentation(added, matched) ? asWritten : undefined;
  let possible = mappings.filter((mapping) => added.every((indent) => mapping(indent) !== undefined));
  const keepsFirst = possible.length > 0 && possible.every((mapping) => mapping(first) === first);
  if (isAnchored || !(keepsFirst || known.includes(first)))
    possible = isReindent ? [] : byNeighbours(possible, first, around, isAnchored);
  const [mapping] = possible;
  if (!mapping || new Set(possible.map((each) => added.map(each).join())).size > 1) return undefined;

  // A shift by part of a level suggests lines aligned under a bracket, so it cannot be applied to other depths.
  const isOffByPartOfLevel = ({ written, actual }: MatchedIndent): boolean =>
    written[0] !== "\t" && (actual.length - written.length) % (fileUnit?.length ?? 1) !== 0;
  if (shift && mapping !== asWritten && matched.some(isOffByPartOfLevel)) return undefined;
  const newLevel = stepsIn(lines).find(({ indent, step }) => step === hunkUnit && !known.includes(indent));
  if (newLevel) {
    // A single matched depth cannot confirm the hunk's unit, so then a new level must map to exactly one of the file's.
    const step = stepBetween(mapping(indentOf(newLevel.before)) ?? "", mapping(newLevel.indent) ?? "");
    if (step !== fileUnit && (known.length === 1 || !step.startsWith(fileUnit ?? ""))) return undefined;
  }
  // A line that is less indented than every matched line must end up level with some nearby line of the file.
  const outer = added.filter((indent) => known.every((each) => isDeeper(each, indent))).map(mapping);
  const exists = (indent = ""): boolean => !indent || linesNear(file, at).some((line) => indentOf(line) === indent);
  return outer.every(exists) ? mapping : undefined;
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
  const matched = matchedIndentsOf(file, at, place);
  const around = neighboursOf(file, at, lines.slice(0, lines.findIndex(isAdded)));
  const facts = { matched, added, first, around };
  if (anchor === undefined ? matched.every((one) => one.written === one.actual) : anchor === around.above.trimEnd()) {
    const showsDepth = anchor === undefined && matched.some(({ actual }) => actual !== "");
    return showsDepth || !breaksBlock(file, at, place, facts) ? lines : undefined;
  }
  const mapping = soleMapping(file, at, place, facts);
  return mapping && rewritten(lines, mapping);
}
