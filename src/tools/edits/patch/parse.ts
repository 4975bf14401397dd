import { CodeModeError } from "../../../base/errors.ts";

export interface HunkLine {
  sign: " " | "-" | "+";
  text: string;
}

export interface Hunk {
  /** The texts of its @@ lines, outermost first. */
  anchors: string[];
  /** The old lines that a header such as `@@ -1,3 +1,3 @@` names. They count from 1. */
  range?: { start: number; count: number };
  lines: HunkLine[];
  atEnd: boolean;
}

export type Operation =
  | { kind: "add"; path: string; lines: string[] }
  | { kind: "delete"; path: string }
  | { kind: "update"; path: string; moveTo: string | undefined; hunks: Hunk[] };

const BEGIN = "*** Begin Patch";
const END = "*** End Patch";
const MAX_ANCHORS = 16;
const HEADER = /^\*\*\* (Add|Delete|Update) File:(.*)$/s;
const MOVE = /^\*\*\* Move to:(.*)$/s;
const NUMBERS = /^@@ *-(\d+)(?:,(\d+))? +\+\d+(?:,\d+)? *(?:@@|$)/;
/** Models also close a header as a unified diff does: `@@ def total @@`, or `@@ ... @@` for no line. */
const CLOSING_MARKS = /(?:^ \.{3})? @@$/;
const HERE_DOCUMENT = /^(?:apply_?patch\s*)?<<-?\s*(["']?)(\w+)\1[ \t]*\r?\n(.*)\n[ \t]*\2$/s;
const FENCE = /^(`{3,}|~{3,})[\w-]*[ \t]*\r?\n(.*)\n[ \t]*\1$/s;

/** The lines that a hunk expects in the file. */
export function oldLines(lines: readonly HunkLine[]): string[] {
  return lines.flatMap(({ sign, text }) => (sign === "+" ? [] : text));
}

/** A patch without the fence or here-document that it came in. */
function unwrap(text: string): string {
  const unfenced = (FENCE.exec(text.trim())?.[2] ?? text).trim();
  return (HERE_DOCUMENT.exec(unfenced)?.[3] ?? unfenced).trim();
}

/** Whether this is meant as a patch, well formed or not. No JavaScript starts this way. */
export function isPatch(text: string): boolean {
  return text.slice(0, 500).includes(BEGIN) && unwrap(text).startsWith(BEGIN);
}

function invalid(number: number, reason: string): CodeModeError {
  return new CodeModeError("invalid_input", `Invalid patch, at line ${number}: ${reason} No file was changed.`);
}

/** An empty line in a hunk. It is compared by identity, to tell it from a context line that is just a space. */
const EMPTY_LINE: HunkLine = { sign: " ", text: "" };

/** Drops the empty lines after a hunk that only adds. As context, they would tie it to a blank line of the file. */
function dropSeparators(hunk: Hunk | undefined): void {
  if (!hunk || hunk.atEnd) return;
  const end = hunk.lines.findLastIndex((line) => line !== EMPTY_LINE) + 1;
  if (oldLines(hunk.lines.slice(0, end)).length === 0) hunk.lines.length = end;
}

/** @@ lines that follow each other belong to one hunk. */
function addHeader(hunks: Hunk[], line: string, number: number): void {
  let hunk = hunks.at(-1);
  dropSeparators(hunk);
  if (hunk?.lines.length !== 0) hunks.push((hunk = { anchors: [], lines: [], atEnd: false }));
  const [marks = "@@", start, count = 1] = NUMBERS.exec(line) ?? [];
  if (start) hunk.range = { start: Number(start), count: Number(count) };
  const anchor = line.slice(marks.length).trimEnd().replace(CLOSING_MARKS, "").replace(/^ /, "");
  if (anchor && hunk.anchors.push(anchor) > MAX_ANCHORS)
    throw invalid(number, `a hunk may have at most ${MAX_ANCHORS} @@ lines.`);
}

function addHunkLine({ hunks, path }: Extract<Operation, { kind: "update" }>, line: string, number: number): void {
  if (line.startsWith("@@")) return addHeader(hunks, line, number);
  let hunk = hunks.at(-1);
  if (line.trimEnd() === "*** End of File" && hunk?.lines.length) return void (hunk.atEnd = true);
  if (line === "" && (!hunk || hunk.atEnd)) return;
  const sign = line[0] ?? " ";
  if (sign !== " " && sign !== "-" && sign !== "+")
    throw invalid(number, `each line of a hunk in ${path} must start with a space, - or +.`);
  if (hunk?.atEnd) throw invalid(number, "only @@ or another file may follow *** End of File.");
  if (!hunk) hunks.push((hunk = { anchors: [], lines: [], atEnd: false }));
  hunk.lines.push(line === "" ? EMPTY_LINE : { sign, text: line.slice(1) });
}

/** Whether this is no hunk, but the `--- a/path` and `+++ b/path` with which a unified diff starts. */
function namesFile({ anchors, lines }: Hunk, path: string): boolean {
  const names = lines.map(({ sign, text }) => (sign + text).replace(/^(--- |\+\+\+ )[ab]\//, "$1"));
  return anchors.length === 0 && names.length === 2 && names[0] === `--- ${path}` && names[1] === `+++ ${path}`;
}

function finish(operation: Operation | undefined, number: number): void {
  if (operation?.kind !== "update") return;
  const { hunks, path, moveTo } = operation;
  if (hunks[0] && hunks.length > 1 && namesFile(hunks[0], path)) hunks.shift();
  dropSeparators(hunks.at(-1));
  if (hunks.at(-1)?.lines.length) return;
  if (moveTo && hunks.length <= 1 && !hunks[0]?.anchors.length) return void hunks.pop();
  throw invalid(number, `the update of ${path} needs a hunk with at least one line.`);
}

function pathIn(text: string, number: number): string {
  if (text.trim() === "") throw invalid(number, "the path is missing.");
  return text.trim();
}

function startOperation(verb: string | undefined, path: string): Operation {
  if (verb === "Add") return { kind: "add", path, lines: [] };
  return verb === "Delete" ? { kind: "delete", path } : { kind: "update", path, moveTo: undefined, hunks: [] };
}

export function parsePatch(text: string): Operation[] {
  // A lone CR ends a line only in a patch with no LF. Otherwise it is part of a file's text.
  const lines = unwrap(text.includes("\n") ? text : text.replaceAll("\r", "\n")).split(/\r?\n/);
  if (lines[0]?.trim() !== BEGIN) throw invalid(1, `it must start with ${BEGIN}.`);
  if (lines.at(-1)?.trim() !== END) throw invalid(lines.length, `it must end with ${END}.`);

  const operations: Operation[] = [];
  for (let number = 2; number < lines.length; number++) {
    const [line, current] = [lines[number - 1] ?? "", operations.at(-1)];
    // Inside an update, a line that starts with a space is the file's own text.
    const header = HEADER.exec(current?.kind === "update" ? line : line.trim());
    const move = MOVE.exec(line);
    if (header) {
      finish(current, number);
      operations.push(startOperation(header[1], pathIn(header[2] ?? "", number)));
    } else if (current?.kind === "update") {
      if (move && current.hunks.length === 0 && !current.moveTo) current.moveTo = pathIn(move[1] ?? "", number);
      else addHunkLine(current, line, number);
    } else if (current?.kind === "add" && line.startsWith("+")) {
      if (current.lines.length > 0 && lines[number - 2]?.trim() === "")
        throw invalid(number - 1, `each line of the new file ${current.path} must start with +, an empty one too.`);
      current.lines.push(line.slice(1));
    } else if (line.trim() !== "") {
      const lineOfFile = current?.kind === "add" ? `a line of ${current.path} that starts with +, or ` : "";
      throw invalid(number, `expected ${lineOfFile}*** Add File:, *** Delete File: or *** Update File:.`);
    }
  }
  finish(operations.at(-1), lines.length);
  if (operations.length === 0) throw invalid(2, "it names no file.");
  return operations;
}
