// What a program's output would look like on a terminal, for the model and for the sidebar.
// oxlint-disable no-control-regex

import { Screen, type StyledText } from "./screen.ts";

/** Colours and cursor moves, titles and links, device strings, and the short ones. The text may end inside one. */
export const ESCAPE_SEQUENCE =
  /\u001b(?:\[[0-?]*[ -/]*[@-~]?|\][^\u0007\u001b\n]*(?:\u0007|\u001b\\)?|[P^_X][^\u001b]*\u001b\\|[ -/]*[0-~]?)/g;
const CONTROL = new RegExp(`${ESCAPE_SEQUENCE.source}|[\u0007\b\n\r\u000e\u000f]`, "g");
const COLOUR = /\u001b\[[\d;:]*m/g;
/** A carriage return at the end of a line or of the text is only a line end. */
const DRAWS = /[\u001b\b]|\r(?!\n|$)/;
const FULL_SCREEN = /^\?(47|1047|1049)$/;

/** The offset of the first character that a terminal would act on and not show, or -1. */
export function firstControl(text: string): number {
  return text.search(DRAWS);
}

/**
 * Whether the carriage returns are line ends, as in a file from an old Mac or a spreadsheet. A progress bar starts with
 * one, has codes or a line feed beside it, or repeats its words in each frame.
 */
function endsLinesWithCr(text: string): boolean {
  if (/^\r|[\n\u001b\b]/.test(text)) return false;
  const [first, second, rest] = text.split("\r", 3).map((line) => line.replace(/\P{L}+/gu, ""));
  return rest !== undefined && first !== second;
}

/** Carries out `ESC [ parameters command`. */
function control(screen: Screen, parameters: string, command: string): void {
  if (FULL_SCREEN.test(parameters) && command === "h") return screen.enterFullScreen();
  if (FULL_SCREEN.test(parameters) && command === "l") return screen.leaveFullScreen();
  if (!/^[\d;]*$/.test(parameters)) return;
  const [first = 0, second = 0] = parameters.split(";", 2).map(Number);
  const count = first || 1;
  if (command === "E" || command === "F") screen.moveToColumn(0);
  switch (command) {
    case "A":
    case "F":
      return screen.moveBy(-count, 0);
    case "B":
    case "E":
      return screen.moveBy(count, 0);
    case "C":
      return screen.moveBy(0, count);
    case "D":
      return screen.moveBy(0, -count);
    case "G":
      return screen.moveToColumn(count - 1);
    case "H":
    case "f":
      return screen.place(count - 1, (second || 1) - 1);
    case "d":
      return screen.place(count - 1);
    case "J":
      return screen.eraseInScreen(first);
    case "K":
      return screen.eraseInLine(first);
    case "P":
      return screen.edit(count, 0);
    case "@":
      return screen.edit(0, count);
    case "X":
      return screen.edit(count, count);
    case "s":
      return screen.saveCursor();
    case "u":
      return screen.restoreCursor();
  }
}

function perform(screen: Screen, sequence: string): void {
  switch (sequence) {
    case "\n":
      return screen.newLine();
    case "\r":
      return screen.moveToColumn(0);
    case "\b":
      return screen.moveBy(0, -1);
    case "\u001b7":
      return screen.saveCursor();
    case "\u001b8":
      return screen.restoreCursor();
    case "\u001bM":
      return screen.moveBy(-1, 0);
    case "\u001bc":
      screen.eraseInScreen(2);
      return screen.place(0, 0);
    default:
      if (sequence.startsWith("\u001b[")) control(screen, sequence.slice(2, -1), sequence.slice(-1));
  }
}

/** The rows that are left on the screen. `restyle` is given each colour code's parameters, and numbers the new style. */
export function drawOnScreen(written: string, restyle?: (parameters: string) => number): StyledText[] {
  const screen = new Screen();
  const text = endsLinesWithCr(written) ? written.replaceAll("\r", "\n") : written;
  let at = 0;
  for (const { 0: sequence, index } of text.matchAll(CONTROL)) {
    screen.write(text.slice(at, index));
    at = index + sequence.length;
    if (restyle && sequence.startsWith("\u001b[") && sequence.endsWith("m"))
      screen.style = restyle(sequence.slice(2, -1));
    else perform(screen, sequence);
  }
  screen.write(text.slice(at));
  return screen.contents();
}

/** The text that a terminal would show. Text that draws nothing is unchanged, CRLF and all. */
export function asOnScreen(written: string): string {
  if (firstControl(written) < 0 || endsLinesWithCr(written)) return written;
  const uncoloured = written.replace(COLOUR, "");
  // Most output only has colours, and needs no screen.
  if (firstControl(uncoloured) < 0) return uncoloured;
  return drawOnScreen(uncoloured)
    .map(({ text }) => text)
    .join("")
    .toWellFormed();
}
