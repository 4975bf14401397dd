import { type Match, StringSet } from "./string-set.ts";
import { ESCAPE_SEQUENCE } from "./terminal.ts";

/** As they are written, and as JSON spells those that set a colour or move the cursor. */
const ESCAPES = new RegExp(String.raw`${ESCAPE_SEQUENCE.source}|\\u001b\[[\d;:?]*[A-Za-z]`, "g");
const MAX_HELD_LINE = 65_536;

const withoutEscapes = (text: string): string => text.replace(ESCAPES, "");
const asInJson = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Tells secrets by their shape alone, so that they need not be known beforehand. */
export interface SecretShapes {
  findIn(text: string): { name: string; secret: string }[];
  /** Where an end of `text` starts that may be the start of one. Its length, if there is none. */
  startOfUnfinished(text: string): number;
}

/** Replaces known secrets in text with a placeholder that names them. */
export class Mask {
  readonly #shapes: SecretShapes | undefined;
  readonly #replacements = new Map<string, string>();
  readonly #placeholders = new Set<string>();
  /** The keys of `#replacements` that a question shows. */
  readonly #legible = new Set<string>();
  #set: StringSet | undefined;

  constructor(shapes?: SecretShapes) {
    this.#shapes = shapes;
  }

  /**
   * With `prefix`, the secret is masked only right after that text, which stays. One that `isLegible` could be a part
   * of a command or a program, so `forQuestion` leaves it.
   */
  add(name: string, secret: string, prefix = "", isLegible = false): void {
    if (secret === "" || this.#replacements.has(prefix + secret)) return;
    const placeholder = `[secret:${name.replace(/\W/g, "_")}]`;
    this.#placeholders.add(placeholder);
    this.#replacements.set(prefix + secret, prefix + placeholder);
    // A cell that prints an object prints its strings as JSON.
    const inJson = asInJson(prefix + secret);
    if (!this.#replacements.has(inJson)) this.#replacements.set(inJson, asInJson(prefix) + placeholder);
    if (isLegible) this.#legible.add(prefix + secret).add(inJson);
    this.#set = undefined;
  }

  apply(text: string): string {
    return this.#replace(text, (part) => this.#secrets().matchesIn(part));
  }

  /**
   * For what the person is asked to allow, which they must be able to read. It is for their eyes only. What overlaps a
   * secret is shown, since it could be legible.
   */
  forQuestion(text: string): string {
    return this.#replace(text, (part) =>
      this.#secrets()
        .matchesIn(part)
        .filter(({ match }) => !this.#legible.has(match))
        .map(({ index, match }) => ({ index, match, end: index + match.length })),
    );
  }

  #replace(text: string, matchesIn: StringSet["matchesIn"]): string {
    this.#learnShapes(text);
    if (this.#replacements.size === 0) return text;
    let [masked, done] = ["", 0];
    for (const { index, end, match } of matchesIn(text)) {
      masked += text.slice(done, index) + (this.#replacements.get(match) ?? "");
      done = end;
    }
    masked += text.slice(done);
    const visible = withoutEscapes(masked);
    return visible.length === masked.length ? masked : this.#applyAcrossEscapes(masked, matchesIn(visible));
  }

  /** A placeholder in `text` that stands for a real secret, if there is one. */
  placeholderIn(text: string): string | undefined {
    return text.match(/\[secret:\w*\]/g)?.find((placeholder) => this.#placeholders.has(placeholder));
  }

  /** For text that comes in pieces: masks what is certain, and holds back an end that may be the start of a secret. */
  split(text: string): { ready: string; held: string } {
    const lineStart = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    const holdsLine =
      text.includes("\u001b", lineStart) &&
      text.length - lineStart <= MAX_HELD_LINE &&
      this.#mayGoOn(text.slice(lineStart));
    let cut = Math.min(this.#startOfUnfinished(text), holdsLine ? lineStart : Infinity);
    const matches = cut < text.length ? this.#secrets().matchesIn(text) : [];
    cut = matches.find(({ index, end }) => index < cut && end > cut)?.index ?? cut;
    return { ready: this.apply(text.slice(0, cut)), held: text.slice(cut) };
  }

  #learnShapes(text: string): void {
    for (const { name, secret } of this.#shapes?.findIn(withoutEscapes(text)) ?? []) this.add(name, secret);
  }

  /** Whether a line with escape sequences ends in what may be the start of a secret. */
  #mayGoOn(line: string): boolean {
    const plain = withoutEscapes(line);
    return this.#startOfUnfinished(plain) < plain.length;
  }

  #startOfUnfinished(text: string): number {
    return Math.min(this.#secrets().startOfUnfinished(text), this.#shapes?.startOfUnfinished(text) ?? Infinity);
  }

  /** A colour inside a secret, as `grep` gives its match, does not hide it from a reader. It moves to after it. */
  #applyAcrossEscapes(text: string, visibleMatches: readonly Match[]): string {
    const escapes = text.matchAll(ESCAPES);
    let [next, skipped] = [escapes.next().value, 0];
    /** Where the visible character at `at` is in `text`. Each call asks for a later one. */
    const find = (at: number): number => {
      for (; next && next.index <= at + skipped; next = escapes.next().value) skipped += next[0].length;
      return at + skipped;
    };
    let [masked, done] = ["", 0];
    for (const { index, end: visibleEnd, match } of visibleMatches) {
      const [start, end] = [find(index), find(visibleEnd - 1) + 1];
      const inside = text.slice(start, end).match(ESCAPES) ?? [];
      masked += text.slice(done, start) + (this.#replacements.get(match) ?? "") + inside.join("");
      done = end;
    }
    return masked + text.slice(done);
  }

  #secrets(): StringSet {
    return (this.#set ??= new StringSet(this.#replacements.keys()));
  }
}
