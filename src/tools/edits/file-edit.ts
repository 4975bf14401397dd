import { CodeModeError } from "../../base/errors.ts";
import type { Hunk } from "./patch/parse.ts";

/** Gets a file's text at the moment of the write, unsaved changes included and with no BOM. It throws to refuse. */
export type TextChange = (text: string) => string | Promise<string>;

export const UNSAVED_UNREAD =
  "it has unsaved changes that replacing it could lose. Read it again, or change only a part of it.";

/**
 * A path is absolute, or starts at the thread's folder. `write` and `move` replace what is there and make folders.
 * A patch's `hunks` tell hooks what `change` will do.
 */
export type FileEdit =
  | { kind: "write"; path: string; text: string }
  | { kind: "update"; path: string; change: TextChange; hunks?: readonly Hunk[] }
  | { kind: "move"; path: string; to: string; change?: TextChange | undefined; hunks?: readonly Hunk[] }
  | { kind: "delete"; path: string };

/** Lines and characters count from 0, and characters are UTF-16 units, as in the editor. */
interface Position {
  line: number;
  character: number;
}

export interface TextEdit {
  start: Position;
  end: Position;
  text: string;
}

export const LINE_END = /\r\n|\r|\n/g;

/** Compares texts apart from their line endings, since the editor gives all lines of a mixed file the same one. */
export function sameLines(one: string, other: string): boolean {
  return one === other || one.replace(LINE_END, "\n") === other.replace(LINE_END, "\n");
}

/** A carriage return alone ends lines only in a file that has no other ending. */
export function firstLineEnd(file: string): string {
  return /\r?\n/.exec(file)?.[0] ?? (file.includes("\r") ? "\r" : "\n");
}

/** `text` with the line ending that `file` uses first. */
function withLineEndsOf(file: string, text: string): string {
  return text.includes("\n") ? text.replace(/\r?\n/g, firstLineEnd(file)) : text;
}

/** Applies edits that were computed for the text `known`. Any difference from it but line endings is a conflict. */
export function editsAgainst(name: string, known: string, edits: readonly TextEdit[]): (text: string) => string {
  return (text) => {
    if (!sameLines(text, known))
      throw new CodeModeError("conflict", `${name} changed while the edit was worked out. Call again.`);
    const breaks = [...text.matchAll(LINE_END)];
    const offsetOf = ({ line, character }: Position): number => {
      const previous = breaks[line - 1];
      const start = line === 0 ? 0 : previous ? previous.index + previous[0].length : text.length;
      return Math.min(start + character, breaks[line]?.index ?? text.length);
    };
    const spans = edits.map((edit) => ({ from: offsetOf(edit.start), to: offsetOf(edit.end), text: edit.text }));
    let [result, at] = ["", 0];
    for (const span of spans.sort((a, b) => a.from - b.from || a.to - b.to)) {
      if (span.from < at) throw new CodeModeError("tool_failed", `Two edits to ${name} overlap. Make them one by one.`);
      result += text.slice(at, span.from) + withLineEndsOf(text, span.text);
      at = span.to;
    }
    return result + text.slice(at);
  };
}
