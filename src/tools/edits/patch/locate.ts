import { CodeModeError } from "../../../base/errors.ts";
import { signatureGoesOn } from "./blocks.ts";
import { LineIndex, type Match } from "./line-index.ts";
import type { Lines } from "./lines.ts";
import { nearestMatch } from "./nearest.ts";
import { type Hunk, type HunkLine, oldLines } from "./parse.ts";
import { type Scope, Scopes } from "./scopes.ts";

export interface Place {
  /** The line at which the hunk starts. Undefined for one that goes to the end of the file. */
  at: number | undefined;
  /** The hunk's lines, less any trailing empty ones that only separate it from the next hunk. */
  lines: HunkLine[];
  /** For a hunk that only adds, the @@ line that it goes below. */
  anchor?: string | undefined;
}

export function refusal(what: string, explanation: string): CodeModeError {
  return new CodeModeError("tool_failed", `${what}, so no file was changed.${explanation}`);
}

function ambiguous(label: string, places: readonly Match[]): CodeModeError {
  const numbers = places.map(({ at }) => at + 1).sort((one, other) => one - other);
  return refusal(
    `There is more than one place for ${label}`,
    ` It could be at line ${numbers.join(" or ")}. Copy more lines of context exactly, with their indentation, ` +
      "or give an @@ line for each block around it, outermost first.",
  );
}

/** Finds where each hunk applies. It takes the first of several exact matches, and refuses several loose ones. */
export class Locator {
  readonly #index: LineIndex;
  readonly #scopes: Scopes;
  readonly #end: number;

  constructor(file: Lines, hunks: readonly Hunk[]) {
    const anchors = hunks.flatMap((hunk) => hunk.anchors);
    const sought = hunks.flatMap(({ lines }) => oldLines(lines));
    this.#index = new LineIndex(file, sought, anchors);
    this.#scopes = new Scopes(this.#index);
    this.#end = file.length;
  }

  /** The lines before `cursor` belong to earlier hunks. */
  locate(given: Hunk, cursor: number, label: string): Place {
    // Git truncates the text that follows `@@ -1,3 +1,3 @@`, so that text is ignored if no line matches it.
    const isAnchorTruncated =
      given.range && given.anchors.length === 1 && this.#firstLine(given.anchors[0]) === undefined;
    const hunk = isAnchorTruncated ? { ...given, anchors: [] } : given;
    for (let { lines } = hunk; ; lines = lines.slice(0, -1)) {
      const wanted = oldLines(lines);
      if (wanted.length === 0) return { ...this.#insertion(hunk, cursor, label), lines };
      const [match, another] = this.#matches(hunk, wanted, cursor);
      if (match && another) throw ambiguous(label, [match, another]);
      if (match) return { at: match.at, lines };
      const last = lines.at(-1);
      if (last?.sign !== " " || last.text !== "") throw this.#missing(hunk, wanted, cursor, label);
    }
  }

  #insertion({ anchors, range, atEnd }: Hunk, cursor: number, label: string): Omit<Place, "lines"> {
    const needsContext = (reason: string): CodeModeError =>
      refusal(`The place of ${label} is not clear`, ` ${reason} Give the lines above and below it as context.`);
    if (range?.count === 0 && !atEnd) {
      if (range.start >= cursor && range.start <= this.#end && this.#areAbove(anchors, range.start))
        return { at: range.start };
      throw needsContext("Its line number does not fit the file.");
    }
    const anchor = anchors.at(-1);
    if (anchor === undefined) {
      if (range && !atEnd && this.#end > 0) throw needsContext("Its @@ line counts old lines, but it has none.");
      return { at: undefined };
    }
    const [match, another] = this.#inScopes(anchors, cursor, (scope) =>
      atEnd || scope.anchor + 1 >= cursor ? [{ at: scope.anchor + 1, looseness: 0 }] : [],
    );
    if (!match)
      throw this.#missingAnchor(anchors, cursor, label) ?? needsContext("Its @@ line is above the hunk before it.");
    if (atEnd) return { at: undefined };
    if (another) throw ambiguous(label, [match, another]);
    if (signatureGoesOn(this.#index.lines, match.at - 1, anchor))
      throw needsContext(`The statement at its @@ line goes on in line ${match.at + 1}.`);
    return { at: match.at, anchor };
  }

  /** The places where the hunk's old lines match. More than one means that the hunk is ambiguous. */
  #matches({ anchors, range, atEnd }: Hunk, wanted: string[], cursor: number): Match[] {
    const least = atEnd ? Math.max(cursor, this.#end - wanted.length) : cursor;
    // With line numbers, the first exact match may not be the one that is meant, so the search goes on past it.
    const find = (from: number, to: number): Match[] => this.#index.find(wanted, Math.max(from, least), to, !range);
    // Models miscount, so a number only chooses among places that have the text.
    const [numbered] = range && this.#areAbove(anchors, range.start) ? find(range.start - 1, range.start) : [];
    if (numbered?.looseness === 0) return [numbered];

    function inScope({ anchor, blockEnd, limit }: Scope, exact: boolean): Match[] {
      const near = Math.min(blockEnd ?? anchor + 2, limit);
      const inside = find(anchor + 1, near);
      const [first] = inside;
      if (first?.looseness === 0) return inside;
      const beyond = find(near, limit);
      if (first) return inside.concat(beyond.filter(({ looseness }) => looseness < first.looseness));
      // The context may repeat the @@ line.
      return exact && blockEnd === undefined ? beyond : beyond.concat(find(anchor + 1 - wanted.length, anchor + 1));
    }
    const found = anchors.length > 0 ? this.#inScopes(anchors, cursor, inScope) : find(0, this.#end);
    if (!numbered) return found;
    return [numbered, ...found.filter(({ looseness }) => looseness < numbered.looseness)];
  }

  /** The first exact match under exactly matching @@ lines. Failing that, loose matches, until there are two. */
  #inScopes(anchors: string[], cursor: number, matchesIn: (scope: Scope, exact: boolean) => Match[]): Match[] {
    for (const scope of this.#scopes.of(anchors, cursor, true)) {
      const matches = matchesIn(scope, true);
      if (matches.some(({ looseness }) => looseness === 0)) return matches;
    }
    const places = new Map<number, Match>();
    for (const scope of this.#scopes.of(anchors, cursor, false)) {
      for (const match of matchesIn(scope, false)) places.set(match.at, match);
      if (places.size > 1) break;
    }
    return [...places.values()];
  }

  #firstLine(anchor = ""): number | undefined {
    return this.#index.anchored(anchor, false, 0).next().value;
  }

  /** Whether the @@ lines agree with a hunk's line number, by being above it. */
  #areAbove(anchors: readonly string[], line: number): boolean {
    if (anchors.length < 2) return anchors.every((anchor) => (this.#firstLine(anchor) ?? Infinity) < line);
    return this.#scopes.of(anchors, 0, false).some(({ anchor, limit }) => anchor < line && line <= limit);
  }

  #missingAnchor(anchors: string[], cursor: number, label: string): CodeModeError | undefined {
    let outer: Scope | undefined;
    for (const [level, anchor] of anchors.entries()) {
      const [scope] = this.#scopes.of(anchors.slice(0, level + 1), cursor, false);
      if (!scope) {
        const what = anchors.length > 1 ? `@@ line ${level + 1}` : "The @@ line";
        const from = Math.max(cursor, outer ? outer.anchor + 1 : 0);
        return refusal(
          `${what} of ${label} was not found`,
          this.#explain([anchor], this.#firstLine(anchor), from, outer),
        );
      }
      outer = scope;
    }
    return undefined;
  }

  #missing({ anchors, atEnd }: Hunk, wanted: string[], cursor: number, label: string): CodeModeError {
    const anchorError = this.#missingAnchor(anchors, cursor, label);
    if (anchorError) return anchorError;
    const [scope] = anchors.length > 0 ? this.#scopes.of(anchors, cursor, false) : [];
    const from = Math.max(cursor, scope ? scope.anchor + 1 : 0);
    const elsewhere = this.#index.find(wanted, 0, this.#end, true)[0]?.at;
    const explanation = this.#explain(wanted, elsewhere, from, atEnd ? undefined : scope);
    return refusal(`The text of ${label} was not found`, explanation);
  }

  #explain(wanted: string[], elsewhere: number | undefined, from: number, scope: Scope | undefined): string {
    if (elsewhere === undefined) return `\n${nearestMatch(this.#index, wanted)}`;
    const place = ` It is at line ${elsewhere + 1},`;
    if (elsewhere < from)
      return `${place} but the search began at line ${from + 1}. Put hunks in the file's order, each after its @@ line, and join those that share lines.`;
    if (!scope) return `${place} and not at the end of the file.`;
    return `${place} outside the block of lines ${scope.anchor + 1} to ${scope.blockEnd ?? scope.limit} that the @@ lines name. Read that block again.`;
  }
}
