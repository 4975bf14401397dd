import { CodeModeError } from "../../../base/errors.ts";
import { withoutBom } from "../encoding.ts";
import { firstLineEnd } from "../file-edit.ts";
import { Lines } from "./lines.ts";
import { nearestMatch } from "./nearest.ts";
import type { Hunk } from "./parse.ts";

/** Typographic dashes, single quotes, double quotes and spaces. */
const TYPOGRAPHIC =
  /([\u2010-\u2015\u2212])|([\u2018-\u201b])|([\u201c-\u201f])|[\u00a0\u2002-\u200a\u202f\u205f\u3000]/g;

const asciiPunctuation = (line: string): string =>
  line.replace(TYPOGRAPHIC, (_, dash, single, double) => (dash ? "-" : single ? "'" : double ? '"' : " "));

type Normalizer = (line: string) => string;

/** Ways to compare lines, strictest first. Each is tried over the whole rest of the file before the next. */
const NORMALIZERS: Normalizer[] = [
  (line) => line,
  (line) => line.trimEnd(),
  (line) => line.trim(),
  (line) => asciiPunctuation(line).trim(),
];

/** Binary search: the index of the first of these ascending numbers that is at least `least`. */
function firstFrom(numbers: readonly number[], least: number): number {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((numbers[middle] ?? least) < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Finds runs of lines. It indexes the lines that the patch looks for, so that no hunk scans the whole file. */
class LineIndex {
  readonly lines: Lines;
  readonly #sought: readonly string[];
  readonly #places = new Map<Normalizer, Map<string, number[]>>();

  /** Only lines that are `sought` can be found. */
  constructor(lines: Lines, sought: readonly string[]) {
    this.lines = lines;
    this.#sought = sought;
  }

  find(wanted: readonly string[], from: number, atEnd = false): number | undefined {
    const start = atEnd ? Math.max(from, this.lines.length - wanted.length) : from;
    for (const normalize of NORMALIZERS) {
      const [pattern, placesOf] = [wanted.map(normalize), this.#placesBy(normalize)];
      const rarest = pattern
        .map((line, offset) => ({ offset, places: placesOf.get(line) ?? [] }))
        .reduce((one, other) => (other.places.length < one.places.length ? other : one));
      for (let next = firstFrom(rarest.places, start + rarest.offset); next < rarest.places.length; next++) {
        const at = (rarest.places[next] ?? 0) - rarest.offset;
        if (at + pattern.length > this.lines.length) break;
        if (pattern.every((line, offset) => line === normalize(this.lines.at(at + offset) ?? ""))) return at;
      }
    }
    return undefined;
  }

  #placesBy(normalize: Normalizer): Map<string, number[]> {
    const known = this.#places.get(normalize);
    if (known) return known;
    const places = new Map<string, number[]>(this.#sought.map((line) => [normalize(line), []]));
    this.lines.forEach((line, at) => places.get(normalize(line))?.push(at));
    this.#places.set(normalize, places);
    return places;
  }
}

const oldLines = (lines: Hunk["lines"]): string[] => lines.flatMap(({ sign, text }) => (sign === "+" ? [] : text));

function explain(file: LineIndex, wanted: string[], from: number): string {
  const elsewhere = file.find(wanted, 0);
  if (elsewhere === undefined) return `\n${nearestMatch(file.lines, wanted)}`;
  return elsewhere < from
    ? ` It is at line ${elsewhere + 1}, but the search began at line ${from + 1}. Put hunks in the file's order, each after its @@ line.`
    : ` It is at line ${elsewhere + 1}, and not at the end of the file.`;
}

/** Where a hunk starts, and its lines, less any trailing empty ones that only separate it from the next hunk. */
function locate(file: LineIndex, hunk: Hunk, from: number, label: string): { at: number; lines: Hunk["lines"] } {
  const missing = (what: string, wanted: string[]): CodeModeError =>
    new CodeModeError("tool_failed", `${what} was not found, so no file was changed.${explain(file, wanted, from)}`);
  if (hunk.anchor !== undefined) {
    const anchor = file.find([hunk.anchor], from);
    if (anchor === undefined) throw missing(`The @@ line of ${label}`, [hunk.anchor]);
    from = anchor + 1;
  }
  for (let { lines } = hunk; ; lines = lines.slice(0, -1)) {
    const wanted = oldLines(lines);
    const at = wanted.length === 0 ? from : file.find(wanted, from, hunk.atEnd);
    if (at !== undefined) return { at, lines };
    const last = lines.at(-1);
    if (last?.sign !== " " || last.text !== "") throw missing(`The text of ${label}`, wanted);
  }
}

/** Lines that are not removed keep their bytes, and the file keeps ending as it did. */
export function applyHunks(text: string, hunks: readonly Hunk[], name: string): string {
  const sought = hunks.flatMap(({ anchor, lines }) => oldLines(lines).concat(anchor ?? []));
  const file = new Lines(text);
  const lineIndex = new LineIndex(file, sought);
  const lineEnd = firstLineEnd(text);
  /** Runs of lines, each as its text and its last line ending. */
  const [result, appended]: [[string, string][], [string, string][]] = [[], []];
  let [copied, from] = [0, 0];
  const copyTo = (end: number): void => {
    if (copied >= end) return;
    const [run, last] = [file.slice(copied, end), file.endOf(end - 1)];
    result.push([run.slice(0, run.length - last.length), last || lineEnd]);
    copied = end;
  };

  for (const [index, hunk] of hunks.entries()) {
    const { at, lines } = locate(lineIndex, hunk, from, `hunk ${index + 1} of ${name}`);
    if (lines.every(({ sign }) => sign === "+")) {
      for (const line of lines) appended.push([line.text, lineEnd]);
      from = at;
      continue;
    }
    copyTo(at);
    /** A line that stands in for a removed one takes its ending, so that changing a word changes no other byte. */
    let freedEnds: string[] = [];
    for (const { sign, text: line } of lines) {
      if (sign === "-") freedEnds.push(file.endOf(copied++));
      else if (sign === "+") result.push([result.length > 0 ? line : withoutBom(line), freedEnds.shift() || lineEnd]);
      else {
        copyTo(copied + 1);
        freedEnds = [];
      }
    }
    from = copied;
  }
  copyTo(file.length);
  const all = result.concat(appended);
  const last = all.at(-1);
  if (last && file.length > 0 && file.endOf(file.length - 1) === "") last[1] = "";
  return all.reduce((whole, [run, end]) => whole + run + end, "");
}
