const MAX_HEAD = 4;
const BITS_PER_CHARACTER = 4;

export interface Match {
  index: number;
  /** The string at `index`. */
  match: string;
  /** Where the last of the strings that overlap it ends. */
  end: number;
}

/**
 * Finds any of many strings in a text, at a cost that hardly depends on how many there are. A regular expression would
 * try thousands of alternatives at each character.
 */
export class StringSet {
  readonly #strings: ReadonlySet<string>;
  readonly #sorted: string[];
  readonly #longest: number;
  /** How many characters at the start of a string are hashed. */
  readonly #head: number;
  /** For each hash of a head, the lengths of the strings that start so, longest first. */
  readonly #lengths = new Map<number, number[]>();
  readonly #isHead = new Uint8Array(1 << (MAX_HEAD * BITS_PER_CHARACTER));

  /** None of `strings` is empty. */
  constructor(strings: Iterable<string>) {
    this.#strings = new Set(strings);
    const longestFirst = [...this.#strings].sort((a, b) => b.length - a.length);
    this.#sorted = longestFirst.toSorted();
    this.#longest = longestFirst[0]?.length ?? 0;
    this.#head = Math.min(MAX_HEAD, longestFirst.at(-1)?.length ?? MAX_HEAD);
    for (const string of longestFirst) {
      let hash = 0;
      for (let at = 0; at < this.#head; at++) hash = roll(hash, string.charCodeAt(at), this.#head);
      const lengths = this.#lengths.get(hash) ?? [];
      if (lengths.at(-1) !== string.length) lengths.push(string.length);
      this.#lengths.set(hash, lengths);
      this.#isHead[hash] = 1;
    }
  }

  /** The matches from left to right, each the longest at its place. One that starts inside another joins that one. */
  matchesIn(text: string): Match[] {
    const [head, isHead] = [this.#head, this.#isHead];
    const matches: Match[] = [];
    for (let at = 0, hash = 0; at < text.length; at++) {
      hash = roll(hash, text.charCodeAt(at), head);
      const index = at + 1 - head;
      const match = isHead[hash] === 1 && index >= 0 ? this.#matchAt(text, index, hash) : undefined;
      if (match === undefined) continue;
      const [last, end] = [matches.at(-1), index + match.length];
      if (last && index < last.end) last.end = Math.max(last.end, end);
      else matches.push({ index, end, match });
    }
    return matches;
  }

  /** Where the longest end of `text` starts that more text could make into a match. Its length, if there is none. */
  startOfUnfinished(text: string): number {
    for (let start = Math.max(0, text.length - this.#longest + 1); start < text.length; start++) {
      const end = text.slice(start);
      if (this.#firstAfter(end)?.startsWith(end)) return start;
    }
    return text.length;
  }

  #matchAt(text: string, index: number, hash: number): string | undefined {
    for (const length of this.#lengths.get(hash) ?? []) {
      const candidate = text.slice(index, index + length);
      if (this.#strings.has(candidate)) return candidate;
    }
    return undefined;
  }

  #firstAfter(text: string): string | undefined {
    let [low, high] = [0, this.#sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#sorted[middle] ?? "") > text) high = middle;
      else low = middle + 1;
    }
    return this.#sorted[low];
  }
}

/** A rolling hash of the last `width` characters: earlier ones are shifted out. */
function roll(hash: number, character: number, width: number): number {
  return ((hash << BITS_PER_CHARACTER) ^ character) & ((1 << (width * BITS_PER_CHARACTER)) - 1);
}
