// Random edits to a source, written as hunks that are right and as hunks that are off in the ways that a model's are.
import { applyHunks } from "../../src/tools/edits/patch/hunks.ts";
import { parsePatch } from "../../src/tools/edits/patch/parse.ts";

export const patched = (text: string, hunks: string) =>
  applyHunks(text, (parsePatch(`*** Begin Patch\n*** Update File: a\n${hunks}\n*** End Patch`)[0] as any).hunks, "a");

/** A whole number below `limit`. */
export type Random = (limit: number) => number;

interface Hunk {
  numbers: string;
  anchors: string[];
  lines: [sign: string, text: string][];
}

const indentOf = (line: string) => /^[ \t]*/.exec(line)![0];
const oneOf = <T>(random: Random, choices: T[]) => choices[random(choices.length)];
const HEADER = /^\s*(?:(?:class|def) \w+.*|[\w.-]+:|[\w.%$()/-]+:(?: .*)?(?=\n\t))(?=\n)/;

/** The classes, functions, keys and rules around a line, outermost first. */
function headersOf(source: string[], line: number) {
  const headers: number[] = [];
  for (let at = line - 1, depth = indentOf(source[line]).length; at >= 0 && depth > 0; at--) {
    if (/^\s*(?:$|#|\))/.test(source[at]) || indentOf(source[at]).length >= depth) continue;
    depth = indentOf(source[at]).length;
    if (HEADER.test(`${source[at]}\n${source[at + 1]}`)) headers.unshift(at);
  }
  return headers;
}

/** Where a hunk goes if every line of it is taken literally, and the first place wins. */
function literalPlace(source: string[], { anchors, lines }: Hunk) {
  let from = 0;
  for (const anchor of anchors) {
    from = source.findIndex((line, at) => at >= from && line.trimEnd() === anchor) + 1;
    if (from === 0) return -1;
  }
  const old = lines.filter(([sign]) => sign !== "+");
  return source.findIndex((_, at) => at >= from && old.every(([, text], offset) => source[at + offset] === text));
}

const mapIndents = (hunk: Hunk, change: (indent: string, sign: string) => string): Hunk => ({
  ...hunk,
  lines: hunk.lines.map(([sign, text]) => [sign, text.trim() && text.replace(/^[ \t]*/, (old) => change(old, sign))]),
});

const INDENTATION: Record<string, (hunk: Hunk, unit: string) => Hunk> = {
  kept: (hunk) => hunk,
  "a level deeper": (hunk, unit) => mapIndents(hunk, (indent) => unit + indent),
  "a level shallower": (hunk, unit) =>
    hunk.lines.every(([, text]) => !text.trim() || text.startsWith(unit))
      ? mapIndents(hunk, (indent) => indent.slice(unit.length))
      : hunk,
  "moved to the margin"(hunk) {
    const indents = hunk.lines.flatMap(([, text]) => (text.trim() ? indentOf(text) : [])).sort();
    return indents.every((indent) => indent.startsWith(indents[0]))
      ? mapIndents(hunk, (indent) => indent.slice(indents[0].length))
      : hunk;
  },
  "tabs for spaces, or spaces for tabs": (hunk, unit) =>
    mapIndents(hunk, (indent) => indent.replaceAll(unit, unit === "\t" ? "    " : "\t")),
  "another width": (hunk, unit) =>
    mapIndents(hunk, (indent) => indent.replaceAll(unit, " ".repeat({ "\t": 8, "  ": 4 }[unit] ?? 2))),
  "context without its sign": (hunk) =>
    mapIndents(hunk, (indent, sign) => (sign === " " ? indent.replace(/^ /, "") : indent)),
};

const ANCHORS: Record<string, (anchor: string) => string> = {
  kept: (anchor) => anchor,
  unindented: (anchor) => anchor.trim(),
  "only their start": (anchor) => anchor.trim().replace(/^(\W*[\w-]+[ :][\w-]*).*/, "$1"),
};

function format({ numbers, anchors, lines }: Hunk) {
  const headers = numbers ? [`@@ ${numbers} @@ ${anchors.at(-1) ?? ""}`] : anchors.map((anchor) => `@@ ${anchor}`);
  return [...headers, ...lines.map(([sign, text]) => sign + text)].join("\n");
}

/** Undefined if the draw gave a hunk that would not mean its edit even undisturbed. `unit` is a level of indentation. */
export function randomEdit(text: string, unit: string, random: Random) {
  const source = text.split("\n").slice(0, -1);
  const line = random(source.length);
  if (!source[line].trim()) return undefined;
  const [own, headers] = [indentOf(source[line]), headersOf(source, line)];
  const outer = indentOf(source[headers.at(-1) ?? line]);
  const [removed, ...added] = oneOf<[number, ...string[]]>(random, [
    [1],
    [1, `${own}changed: 1`],
    [0, `${own}inserted: 1`],
    [0, `${own}block:`, `${own}${unit}deeper: 1`, "", `${own}after: 1`],
    [1, `${own}wrapper:`, unit + source[line]],
    [1, `${own}changed: 1`, `${outer}shallower:`, `${own}inside: 1`],
    [1, unit + source[line]],
  ]);
  const [start, end] = [Math.max(0, line - random(4)), Math.min(source.length, line + removed + random(4))];
  const signed = (sign: string, texts: string[]) => texts.map((one): [string, string] => [sign, one]);
  const lines = [
    ...signed(" ", source.slice(start, line)),
    ...signed("-", source.slice(line, line + removed)),
    ...signed("+", added),
    ...signed(" ", source.slice(line + removed, end)),
  ];
  const above = headers.filter((at) => at < start);
  const isBare = start === end;
  const anchorLines = isBare
    ? oneOf(random, [[line - 1], [...above.filter((at) => at < line - 1), line - 1]])
    : oneOf(random, [[], above.slice(-1), above]);
  const anchors = anchorLines.map((at) => source[at]?.trimEnd());
  const hasNumbers = !isBare && anchors.length < 2 && random(4) === 0;
  const hunk = { numbers: hasNumbers ? `-${start + 1},${end - start} +${start + 1},1` : "", anchors, lines };
  const quotesText = isBare || source.slice(start, end).some((one) => one.trim());
  if (!quotesText || !anchors.every(Boolean) || literalPlace(source, hunk) !== start) return undefined;

  const [indentation, anchoring] = [oneOf(random, Object.keys(INDENTATION)), oneOf(random, Object.keys(ANCHORS))];
  const disturbed = INDENTATION[indentation](
    { ...hunk, anchors: anchors.map((one) => ANCHORS[anchoring](one) || one) },
    unit,
  );
  const literal =
    isBare && disturbed.anchors.at(-1) === anchors.at(-1) ? start : literalPlace(source, { ...disturbed, anchors });
  const addsTheSame = disturbed.lines.every(([sign, one], at) => sign !== "+" || one === lines[at][1]);
  return {
    intended: [...source.toSpliced(line, removed, ...added), ""].join("\n"),
    hunk: format(hunk),
    disturbed: format(disturbed),
    how: `indentation: ${indentation}; anchors: ${anchoring}`,
    /** By chance, the disturbed hunk is letter for letter a right one for another edit. */
    meansAnotherEdit: literal >= 0 && (literal !== start || !addsTheSame),
  };
}
