import { getLineInfo } from "acorn";

/** Lines count from 1 and columns from 0. */
export interface Position {
  line: number;
  column: number;
}

/** A cell's source at one step of its way to JavaScript. */
export interface Draft {
  code: string;
  /** Where a place in `code` is in the source as sent. */
  origin(position: Position): Position;
}

/** What V8 and acorn take for the end of a line. */
export const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/;

/** A fault found before the cell ran, at a place in the source as sent. */
export class SourceError extends SyntaxError {
  readonly position: Position | undefined;

  constructor(message: string, position: Position | undefined) {
    super(message);
    this.position = position;
  }
}

export function originOf(draft: Draft, offset: number): Position {
  return draft.origin(getLineInfo(draft.code, offset));
}

/** Turns a range into spaces, which moves nothing else. */
export function blank(draft: Draft, start: number, end: number): Draft {
  const spaces = draft.code.slice(start, end).replace(/./g, " ");
  return { ...draft, code: draft.code.slice(0, start) + spaces + draft.code.slice(end) };
}

/** `text` has no line break. */
export function insert(draft: Draft, offset: number, text: string): Draft {
  return {
    code: draft.code.slice(0, offset) + text + draft.code.slice(offset),
    origin({ line, column }) {
      const at = getLineInfo(draft.code, offset);
      const moved = line === at.line && column > at.column;
      return draft.origin({ line, column: moved ? Math.max(at.column, column - text.length) : column });
    },
  };
}
