import { blockEnd } from "./blocks.ts";
import type { LineIndex } from "./line-index.ts";

/** A part of the file that a hunk's @@ lines may refer to. */
export interface Scope {
  /** The line that the innermost @@ line matched. */
  anchor: number;
  /** The end of the block that this line opens. */
  blockEnd: number | undefined;
  /** A hunk starts before this line. */
  limit: number;
}

/** Resolves @@ lines to scopes. Each @@ line after the first is looked for inside the block of the one before. */
export class Scopes {
  readonly #index: LineIndex;
  readonly #blockEnds = new Map<number, number | undefined>();

  constructor(index: LineIndex) {
    this.#index = index;
  }

  /** The scopes that reach `cursor` or beyond. The lines before it belong to earlier hunks. */
  of(anchors: readonly string[], cursor: number, exact: boolean): Generator<Scope> {
    return this.#within(anchors, cursor, exact, undefined);
  }

  *#within([text = "", ...inner]: readonly string[], cursor: number, exact: boolean, outer?: Scope): Generator<Scope> {
    const [from, to] = outer ? [outer.anchor + 1, outer.limit] : [0, this.#index.lines.length];
    // A single @@ line may be any line above the hunk, so the hunk need not be inside its block.
    const isNested = outer !== undefined || inner.length > 0;
    const ahead = this.#index.anchored(text, exact, Math.max(from, cursor));
    const first = ahead.next().value ?? to;
    const enter = (anchor: number, next: number, confined: boolean): Iterable<Scope> => {
      const end = this.#blockEnd(anchor);
      const scope = { anchor, blockEnd: end, limit: Math.min(confined && end !== undefined ? end : next + 1, to) };
      return inner.length > 0 ? this.#within(inner, cursor, exact, scope) : [scope];
    };
    for (let anchor = first, next; anchor < to; anchor = next) {
      next = ahead.next().value ?? to;
      yield* enter(anchor, next, isNested);
    }
    // The @@ line may also be above the cursor, if the previous hunk was in the same block.
    const behind = this.#index.anchored(text, exact, cursor - 1, -1).next().value ?? -1;
    if (behind >= from && behind < to && (this.#blockEnd(behind) ?? behind + 2) > cursor)
      yield* enter(behind, first, true);
  }

  #blockEnd(header: number): number | undefined {
    if (!this.#blockEnds.has(header)) this.#blockEnds.set(header, blockEnd(this.#index.lines, header));
    return this.#blockEnds.get(header);
  }
}
