import { withoutBom } from "../encoding.ts";
import { firstLineEnd } from "../file-edit.ts";
import { respellerFor } from "./accents.ts";
import { reindented } from "./indentation.ts";
import { Lines } from "./lines.ts";
import { Locator, type Place, refusal } from "./locate.ts";
import { excerpt } from "./nearest.ts";
import { type Hunk, type HunkLine, oldLines } from "./parse.ts";

/** A hunk's lines, with what it adds indented and spelled as the lines that it matched are. */
function fitted(file: Lines, at: number, place: Place, label: string): HunkLine[] {
  const [lines, old] = [reindented(file, at, place), oldLines(place.lines)];
  if (!lines) {
    const shown = place.anchor === undefined ? excerpt(file, at, old, 1) : excerpt(file, at - 1, [place.anchor], 2);
    throw refusal(
      `The indentation of ${label} does not fit the file's`,
      ` Give the lines above and below as context, and indent every line as the file does, with its tabs or spaces.\n${shown}`,
    );
  }
  const respell = respellerFor(file.slice(at, at + old.length), old.join("\n"));
  return lines.map(({ sign, text }) => ({ sign, text: sign === "+" ? respell(text) : text }));
}

/**
 * A hunk with only added lines and no @@ line goes to the end of the file. This says whether it was more likely meant
 * to follow the previous hunk: because that one is only context, or because a later hunk matches lines further down.
 */
function belongsAfterPrevious(hunks: readonly Hunk[], index: number): boolean {
  const hasOldLines = (hunk: Hunk | undefined): boolean => hunk?.lines.some(({ sign }) => sign !== "+") ?? false;
  const before = hunks[index - 1];
  if (!before || !hasOldLines(before)) return false;
  return before.lines.every(({ sign }) => sign === " ") || hunks.slice(index + 1).some(hasOldLines);
}

/** Lines that are not removed keep their bytes, and a final line ending is neither added nor removed. */
export function applyHunks(text: string, hunks: readonly Hunk[], name: string): string {
  const file = new Lines(text);
  const locator = new Locator(file, hunks);
  const lineEnd = firstLineEnd(text);
  /** Runs of lines, each as its text and its last line ending. */
  const [result, appended]: [[string, string][], [string, string][]] = [[], []];
  let copied = 0;
  const copyTo = (end: number): void => {
    if (copied >= end) return;
    const [run, last] = [file.slice(copied, end), file.endOf(end - 1)];
    result.push([run.slice(0, run.length - last.length), last || lineEnd]);
    copied = end;
  };

  for (const [index, hunk] of hunks.entries()) {
    const label = `hunk ${index + 1} of ${name}`;
    const place = locator.locate(hunk, copied, label);
    if (place.at === undefined) {
      if (!hunk.atEnd && copied < file.length && belongsAfterPrevious(hunks, index))
        throw refusal(
          `The place of ${label} is not clear`,
          " It only adds lines, and has no context. Give the lines above and below them in the same hunk.",
        );
      for (const line of place.lines) appended.push([line.text, lineEnd]);
      continue;
    }
    copyTo(place.at);
    /** A line that replaces a removed one takes its ending, so that changing a word changes no other byte. */
    let freedEnds: string[] = [];
    for (const { sign, text: line } of fitted(file, place.at, place, label)) {
      if (sign === "-") freedEnds.push(file.endOf(copied++));
      else if (sign === "+") result.push([result.length > 0 ? line : withoutBom(line), freedEnds.shift() || lineEnd]);
      else {
        copyTo(copied + 1);
        freedEnds = [];
      }
    }
  }
  copyTo(file.length);
  const all = result.concat(appended);
  const last = all.at(-1);
  if (last && file.length > 0 && file.endOf(file.length - 1) === "") last[1] = "";
  return all.reduce((whole, [run, end]) => whole + run + end, "");
}
