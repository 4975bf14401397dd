import { blockEnd } from "./blocks.ts";
import type { LineIndex } from "./line-index.ts";

/** One place that a hunk's @@ lines may mean. */
export interface Scope {
  /** The line of the last of them. */
  anchor: number;
  /** The end of the block that this line opens. */
  blockEnd: number | undefined;
  /** A hunk starts before this line. */
  limit: number;
}

/** Works out where @@ lines lead. Each of several is looked for inside the block of the one before. */
export class Scopes {
  readonly #index: LineIndex;
  readonly #blockEnds = new Map<number, number | undefined>();

  constructor(index: LineIndex) {
    this.#index = index;
  }

  /** Those that are left once the lines before `cursor` are used up. */
  of(anchors: readonly string[], cursor: number, exact: boolean): Generator<Scope> {
    return this.#within(anchors, cursor, exact, undefined);
  }

  *#within([text = "", ...inner]: readonly string[], cursor: number, exact: boolean, outer?: Scope): Generator<Scope> {
    const [from, to] = outer ? [outer.anchor + 1, outer.limit] : [0, this.#index.lines.length];
    // One @@ line alone is any line above the hunk, so its block does not hold the hunk in.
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
    // The hunk before may have been in the same block.
    const behind = this.#index.anchored(text, exact, cursor - 1, -1).next().value ?? -1;
    if (behind >= from && behind < to && (this.#blockEnd(behind) ?? behind + 2) > cursor)
      yield* enter(behind, first, true);
  }

  #blockEnd(header: number): number | undefined {
    if (!this.#blockEnds.has(header)) this.#blockEnds.set(header, blockEnd(this.#index.lines, header));
    return this.#blockEnds.get(header);
  }
}
