import { getLineInfo } from "acorn";

/** Lines count from 1 and columns from 0. */
export interface Position {
  line: number;
  column: number;
}

/** A cell's code at one step of its conversion to JavaScript, with a map back to the source as it was sent. */
export interface MappedSource {
  code: string;
  /** Where a place in `code` is in the source as sent. */
  origin(position: Position): Position;
}

/** What V8 and acorn take for the end of a line. */
export const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/;

/** An error found before the cell ran, at a place in the source as sent. */
export class SourceError extends SyntaxError {
  readonly position: Position | undefined;

  constructor(message: string, position: Position | undefined) {
    super(message);
    this.position = position;
  }
}

export function originOf(mapped: MappedSource, offset: number): Position {
  return mapped.origin(getLineInfo(mapped.code, offset));
}

/** Replaces a range with spaces, so that every other position stays the same. */
export function blank(mapped: MappedSource, start: number, end: number): MappedSource {
  const spaces = mapped.code.slice(start, end).replace(/./g, " ");
  return { ...mapped, code: mapped.code.slice(0, start) + spaces + mapped.code.slice(end) };
}

/** `text` has no line break. */
export function insert(mapped: MappedSource, offset: number, text: string): MappedSource {
  return {
    code: mapped.code.slice(0, offset) + text + mapped.code.slice(offset),
    origin({ line, column }) {
      const at = getLineInfo(mapped.code, offset);
      const moved = line === at.line && column > at.column;
      return mapped.origin({ line, column: moved ? Math.max(at.column, column - text.length) : column });
    },
  };
}
