import { CodeModeError } from "../../protocol/errors.ts";
import { withoutBom } from "../edits/encoding.ts";
import { firstLineEnd } from "../edits/file-edit.ts";
import { nearestMatch } from "./nearest.ts";
import type { Hunk } from "./parse.ts";

const foldPunctuation = (line: string): string =>
  line
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201f]/g, '"')
    .replace(/[\u00a0\u2002-\u200a\u202f\u205f\u3000]/g, " ");

/** Each is tried over the whole rest of the file before the next. */
const FOLDS: ((line: string) => string)[] = [
  (line) => line,
  (line) => line.trimEnd(),
  (line) => line.trim(),
  (line) => foldPunctuation(line).trim(),
];

/** The index of the first of these rising numbers that is at least `least`. */
function firstFrom(numbers: readonly number[], least: number): number {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((numbers[middle] ?? least) < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A file as one pass sees it, with the places of the lines that a patch looks for, so that no hunk scans it all. */
class Pass {
  readonly #fold: (line: string) => string;
  readonly #lines: string[];
  readonly #places: Map<string, number[]>;

  constructor(fold: (line: string) => string, lines: readonly string[], sought: readonly string[]) {
    this.#fold = fold;
    this.#lines = lines.map(fold);
    this.#places = new Map(sought.map((line) => [fold(line), []]));
    this.#lines.forEach((line, at) => this.#places.get(line)?.push(at));
  }

  find(wanted: readonly string[], from: number): number | undefined {
    const pattern = wanted.map(this.#fold);
    const rarest = pattern
      .map((line, offset) => ({ offset, places: this.#places.get(line) ?? [] }))
      .reduce((one, other) => (other.places.length < one.places.length ? other : one));
    for (let next = firstFrom(rarest.places, from + rarest.offset); next < rarest.places.length; next++) {
      const at = (rarest.places[next] ?? 0) - rarest.offset;
      if (pattern.every((line, offset) => line === this.#lines[at + offset])) return at;
    }
    return undefined;
  }
}

/** A file's lines, each with its own ending. The last one's is empty if the file has no final newline. */
class Lines {
  readonly texts: string[] = [];
  readonly ends: string[] = [];
  readonly #sought: readonly string[];
  readonly #passes: Pass[] = [];

  /** Only lines that are `sought` can be found. */
  constructor(text: string, sought: readonly string[]) {
    this.#sought = sought;
    const pieces = text.split(firstLineEnd(text) === "\r" ? /(\r)/ : /(\r?\n)/);
    for (let at = 0; at < pieces.length; at += 2) {
      if (at === pieces.length - 1 && pieces[at] === "") break;
      this.texts.push(pieces[at] ?? "");
      this.ends.push(pieces[at + 1] ?? "");
    }
  }

  find(wanted: readonly string[], from: number, atEnd = false): number | undefined {
    const start = atEnd ? Math.max(from, this.texts.length - wanted.length) : from;
    for (const [index, fold] of FOLDS.entries()) {
      const at = (this.#passes[index] ??= new Pass(fold, this.texts, this.#sought)).find(wanted, start);
      if (at !== undefined) return at;
    }
    return undefined;
  }
}

const oldLines = (lines: Hunk["lines"]): string[] => lines.flatMap(({ sign, text }) => (sign === "+" ? [] : text));

function explain(file: Lines, wanted: string[], from: number): string {
  const elsewhere = file.find(wanted, 0);
  if (elsewhere === undefined) return `\n${nearestMatch(file.texts, wanted)}`;
  return elsewhere < from
    ? ` It is at line ${elsewhere + 1}, but the search began at line ${from + 1}. Put hunks in the file's order, each after its @@ line.`
    : ` It is at line ${elsewhere + 1}, and not at the end of the file.`;
}

/** Where a hunk starts, and the lines of it that count. An empty line that only sets it off from the next does not. */
function locate(file: Lines, hunk: Hunk, from: number, label: string): { at: number; lines: Hunk["lines"] } {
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
  const file = new Lines(text, sought);
  const lineEnd = firstLineEnd(text);
  const [result, appended]: [[string, string][], [string, string][]] = [[], []];
  let [copied, from] = [0, 0];
  const copyTo = (end: number): void => {
    for (; copied < end; copied++) result.push([file.texts[copied] ?? "", file.ends[copied] || lineEnd]);
  };

  for (const [index, hunk] of hunks.entries()) {
    const { at, lines } = locate(file, hunk, from, `hunk ${index + 1} of ${name}`);
    if (lines.every(({ sign }) => sign === "+")) {
      for (const line of lines) appended.push([line.text, lineEnd]);
      from = at;
      continue;
    }
    copyTo(at);
    /** A line that stands in for a removed one takes its ending, so that changing a word changes no other byte. */
    let freedEnds: string[] = [];
    for (const { sign, text: line } of lines) {
      if (sign === "-") freedEnds.push(file.ends[copied++] ?? "");
      else if (sign === "+") result.push([result.length > 0 ? line : withoutBom(line), freedEnds.shift() || lineEnd]);
      else {
        copyTo(copied + 1);
        freedEnds = [];
      }
    }
    from = copied;
  }
  copyTo(file.texts.length);
  const all = result.concat(appended);
  const last = all.at(-1);
  if (last && file.ends.at(-1) === "") last[1] = "";
  return all.map(([line, end]) => line + end).join("");
}
