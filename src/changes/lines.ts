// Comparing and merging texts by their lines.
import { diffArrays } from "diff";
import { linesOf, narrow, roughHunks } from "../tools/edits/diff.ts";

/** The time to find the shortest diff grows with the square of this. */
const MAX_CHANGED_LINES = 1000;
/** A merge keeps this many equal lines around a side's changes, so that repeated lines align alike on both sides. */
const MERGE_CONTEXT_LINES = 200;
/** Comparing a longer stretch would stall the editor, so all of it counts as one change. */
const MAX_COMPARED_LENGTH = 4_000_000;

/** Puts `lines` in the place of the lines from `start` up to but not including `end`. */
export interface Replacement {
  start: number;
  end: number;
  lines: string[];
}

/** What turns `from` into `to`, in order. */
export function replacementsBetween(from: string[], to: string[]): Replacement[] {
  const parts = diffArrays(from, to, { maxEditLength: MAX_CHANGED_LINES });
  if (!parts) {
    return roughHunks(from.join(""), to.join("")).map(({ oldStart, oldLines, newStart, newLines }) => ({
      start: oldStart - 1,
      end: oldStart - 1 + oldLines,
      lines: to.slice(newStart - 1, newStart - 1 + newLines),
    }));
  }
  const replacements: Replacement[] = [];
  let at = 0;
  for (const { added, removed, value } of parts) {
    if (added || removed) {
      if (replacements.at(-1)?.end !== at) replacements.push({ start: at, end: at, lines: [] });
      const last = replacements.at(-1) as Replacement;
      if (added) last.lines = last.lines.concat(value);
      else last.end += value.length;
    }
    if (!added) at += value.length;
  }
  return replacements;
}

/** The same for whole texts, with places counted in characters. Its cost follows the stretch that has changed. */
function changesBetween(from: string, to: string): Replacement[] {
  if (from === to) return [];
  const { old, fresh, start } = narrow(from, to, MERGE_CONTEXT_LINES);
  if (old.length + fresh.length > MAX_COMPARED_LENGTH) return [{ start, end: start + old.length, lines: [fresh] }];
  const lines = linesOf(old);
  const places = [start];
  for (const line of lines) places.push((places.at(-1) as number) + line.length);
  return replacementsBetween(lines, linesOf(fresh)).map((each) => ({
    ...each,
    start: places[each.start] as number,
    end: places[each.end] as number,
  }));
}

const byPlace = (a: Replacement, b: Replacement): number => a.start - b.start || a.end - b.end;

/** No two of the replacements may overlap. Their places count the lines of a list, or the characters of a text. */
export function applyReplacements(from: string | readonly string[], replacements: readonly Replacement[]): string {
  const part = (start: number, end?: number): string =>
    typeof from === "string" ? from.slice(start, end) : from.slice(start, end).join("");
  let [text, at] = ["", 0];
  for (const each of replacements.toSorted(byPlace)) {
    text += part(at, each.start) + each.lines.join("");
    at = each.end;
  }
  return text + part(at);
}

/** Changes that only touch do not overlap, unless both insert at one place. */
export function overlap(one: Replacement, other: Replacement): boolean {
  return (one.start < other.end && other.start < one.end) || byPlace(one, other) === 0;
}

/** Makes a function that gives a text the line ends of `model`, if those are all alike and `like` has others. */
function lineEndsOf(model: string, like: string): (text: string) => string {
  const kindsIn = (text: string): string[] => [
    ...(text.includes("\r\n") ? ["\r\n"] : []),
    ...(/(?<!\r)\n/.test(text) ? ["\n"] : []),
  ];
  const [end, ...more] = kindsIn(model);
  const isConverted = end !== undefined && more.length === 0 && kindsIn(like).some((kind) => kind !== end);
  return (text) => (isConverted ? text.replace(/\r?\n/g, end) : text);
}

/**
 * A three-way merge: `ancestor` with the changes of both `ours` and `theirs`. Where they overlap and differ, those of the
 * `winner` are taken.
 */
export function mergeTexts(
  texts: { ancestor: string; ours: string; theirs: string },
  winner: "ours" | "theirs",
): { text: string; hasConflict: boolean } {
  const convert = lineEndsOf(texts.theirs, texts.ancestor);
  const all = [convert(texts.ancestor), convert(texts.ours), texts.theirs];
  // Adding to a file whose last line has no end must not count as changing that line.
  const lineEnd = all.map((text) => /\r?\n/.exec(text)?.[0]).findLast(Boolean) ?? "\n";
  const isOpen = all.map((text) => text !== "" && !text.endsWith("\n"));
  const [ancestor = "", ours = "", theirs = ""] = all.map((text, at) => (isOpen[at] ? text + lineEnd : text));
  const changes = [
    ...changesBetween(ancestor, ours).map((each) => ({ ...each, side: "ours" })),
    ...changesBetween(ancestor, theirs).map((each) => ({ ...each, side: "theirs" })),
  ].sort(byPlace);

  const groups: (Replacement & { members: typeof changes })[] = [];
  for (const change of changes) {
    const group = groups.at(-1);
    if (!group || !overlap(group, change)) groups.push({ ...change, members: [change] });
    else {
      group.members.push(change);
      group.end = Math.max(group.end, change.end);
    }
  }
  let hasConflict = false;
  for (const group of groups.filter(({ members }) => members.length > 1)) {
    const { start, end, members } = group;
    const shifted = members.map((each) => ({ ...each, start: each.start - start, end: each.end - start }));
    const textBy = (side: string): string =>
      applyReplacements(
        ancestor.slice(start, end),
        shifted.filter((each) => each.side === side),
      );
    hasConflict ||= textBy("ours") !== textBy("theirs");
    group.lines = [textBy(winner)];
  }
  const text = applyReplacements(ancestor, groups);
  const endsOpen = isOpen[0] === isOpen[2] ? isOpen[1] : isOpen[2];
  return { text: endsOpen ? text.replace(/\r?\n$/, "") : text, hasConflict };
}
