import type { Lines } from "./lines.ts";

/** Typographic dashes, single quotes, double quotes and spaces. */
const TYPOGRAPHIC =
  /([\u2010-\u2015\u2212])|([\u2018-\u201b])|([\u201c-\u201f])|[\u00a0\u2002-\u200a\u202f\u205f\u3000]/g;

/** A line with its accents composed, its punctuation in ASCII, and no space at its ends. */
const loosest = (line: string): string =>
  line
    .normalize()
    .replace(TYPOGRAPHIC, (_, dash, single, double) => (dash ? "-" : single ? "'" : double ? '"' : " "))
    .trim();

/** Ways to compare lines, strictest first. */
const NORMALIZERS: ((line: string) => string)[] = [
  (line) => line,
  (line) => line.trimEnd(),
  (line) => line.trim(),
  loosest,
];

/** Two characters of one word. A hyphen counts as one, so that `@@ build` does not match `build-docs`. */
const WORD_CONTINUES = /^[\p{L}\p{M}\p{N}_$-]{2}/u;

export interface Match {
  at: number;
  /** How much had to be ignored. It is 0 for an exact match. */
  looseness: number;
}

/** A hash leaves out every character that `loosest` may trim or replace, so that lines which match have the same. */
function isHashed(code: number): boolean {
  if (code < 0xa0) return code > 0x20 && code !== 0x22 && code !== 0x27 && code !== 0x2d;
  if (code >= 0x2000 && code <= 0x205f) return false;
  return code !== 0xa0 && code !== 0x1680 && code !== 0x2212 && code !== 0x3000 && code !== 0xfeff;
}

const nextHash = (hash: number, code: number): number => (Math.imul(hash, 131) + code) & 0x3fffffff;

function hashOf(line: string): { hash: number; length: number } {
  const composed = line.normalize();
  let [hash, length] = [0, 0];
  for (let at = 0; at < composed.length; at++) {
    if (!isHashed(composed.charCodeAt(at))) continue;
    hash = nextHash(hash, composed.charCodeAt(at));
    length++;
  }
  return { hash, length };
}

/** Binary search: the index of the first of these ascending numbers that is at least `least`. */
function firstFrom(numbers: readonly number[], least: number): number {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((numbers[middle] ?? least) < least) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Finds lines by their hashes, which take one pass over the text, so that no search makes a string of every line. */
export class LineIndex {
  readonly lines: Lines;
  readonly #hashes: Int32Array;
  /** By hash: the lines that have it, and the lines whose start has it. */
  readonly #whole = new Map<number, number[]>();
  readonly #starting = new Map<number, number[]>();

  /** Only the lines that are `sought` and these `anchors` can be found. */
  constructor(lines: Lines, sought: readonly string[], anchors: readonly string[] = []) {
    this.lines = lines;
    this.#hashes = new Int32Array(lines.length);
    for (const line of sought.concat(anchors)) this.#whole.set(hashOf(line).hash, []);
    const starts = anchors.map(hashOf);
    const isAnchorLength = new Uint8Array(starts.reduce((most, { length }) => Math.max(most, length), 0) + 1);
    for (const { hash, length } of starts.filter((start) => start.length > 0)) {
      this.#starting.set(hash, []);
      isAnchorLength[length] = 1;
    }
    this.#scan(lines.text.normalize(), lines.separator, isAnchorLength);
  }

  /** The lines that are probably this one, loosely compared. */
  placesOf(line: string): readonly number[] {
    return this.#whole.get(hashOf(line).hash) ?? [];
  }

  /**
   * The strictest matches that start in a range: two at most, which is enough to know that there is a choice. With
   * `firstExact`, an exact match is taken without looking for another.
   */
  find(wanted: readonly string[], from: number, to: number, firstExact: boolean): Match[] {
    const hashes = wanted.map((line) => hashOf(line).hash);
    const rarest = hashes
      .map((hash, offset) => ({ offset, places: this.#whole.get(hash) ?? [] }))
      .reduce((one, other) => (other.places.length < one.places.length ? other : one));
    const tests = NORMALIZERS.map((normalize) => {
      let pattern: string[] | undefined;
      return (at: number): boolean =>
        (pattern ??= wanted.map(normalize)).every(
          (line, offset) => line === normalize(this.lines.at(at + offset) ?? ""),
        );
    });
    let best: Match[] = [];
    for (let next = firstFrom(rarest.places, from + rarest.offset); next < rarest.places.length; next++) {
      const at = (rarest.places[next] ?? 0) - rarest.offset;
      if (at >= to) break;
      if (!this.#hasHashes(at, hashes)) continue;
      const looseness = tests.findIndex((matches) => matches(at));
      if (looseness < 0 || looseness > (best[0]?.looseness ?? Infinity)) continue;
      if (looseness !== best[0]?.looseness) best = [];
      best.push({ at, looseness });
      // From here on, only a stricter match would change the answer.
      if (best.length === 2 || (looseness === 0 && firstExact)) tests.length = looseness;
      if (tests.length === 0) break;
    }
    return best;
  }

  /** The lines that are `anchor`, or unless `exact`, that loosely start with it and do not go on in the same word. */
  *anchored(anchor: string, exact: boolean, from: number, step: 1 | -1 = 1): Generator<number, undefined> {
    const places = (exact ? undefined : this.#starting.get(hashOf(anchor).hash)) ?? this.placesOf(anchor);
    const start = loosest(anchor);
    const fits = (line: string): boolean =>
      line.startsWith(start) && !WORD_CONTINUES.test(line.slice(start.length - 1));
    let next = step === 1 ? firstFrom(places, from) : firstFrom(places, from + 1) - 1;
    for (let at = places[next]; at !== undefined; at = places[(next += step)]) {
      const line = this.lines.at(at) ?? "";
      if (exact ? line.trimEnd() === anchor : fits(loosest(line))) yield at;
    }
  }

  #hasHashes(at: number, hashes: readonly number[]): boolean {
    for (let offset = 0; offset < hashes.length; offset++)
      if (this.#hashes[at + offset] !== hashes[offset]) return false;
    return true;
  }

  #scan(text: string, separator: number, isAnchorLength: Uint8Array): void {
    for (let line = 0, at = 0; line < this.#hashes.length; line++, at++) {
      let hash = 0;
      for (let length = 0; at < text.length; at++) {
        const code = text.charCodeAt(at);
        if (code === separator) break;
        if (!isHashed(code)) continue;
        hash = nextHash(hash, code);
        if (++length < isAnchorLength.length && isAnchorLength[length]) this.#starting.get(hash)?.push(line);
      }
      this.#hashes[line] = hash;
      this.#whole.get(hash)?.push(line);
    }
  }
}
