import { ESCAPE_SEQUENCE } from "./terminal.ts";
import { escapeRegExp } from "./text.ts";

/** As they are written, and as JSON spells those that set a colour or move the cursor. */
const ESCAPES = new RegExp(String.raw`${ESCAPE_SEQUENCE.source}|\\u001b\[[\d;:?]*[A-Za-z]`, "g");
const MAX_HELD_LINE = 65_536;

const withoutEscapes = (text: string): string => text.replace(ESCAPES, "");

/** Replaces known secrets in text with a placeholder that names them. */
export class Mask {
  readonly #placeholders = new Map<string, string>();
  #pattern: RegExp | undefined;

  add(name: string, secret: string): void {
    if (this.#placeholders.has(secret)) return;
    // A cell that prints an object prints its strings as JSON.
    for (const form of [secret, JSON.stringify(secret).slice(1, -1)]) {
      if (!this.#placeholders.has(form)) this.#placeholders.set(form, `[secret:${name.replace(/\W/g, "_")}]`);
    }
    this.#pattern = undefined;
  }

  apply(text: string): string {
    if (this.#placeholders.size === 0) return text;
    const masked = text.replace(this.#secrets(), (secret) => this.#placeholders.get(secret) ?? "");
    const visible = withoutEscapes(masked);
    return visible.length === masked.length ? masked : this.#applyAcrossEscapes(masked, visible);
  }

  /** A placeholder in `text` that stands for a real secret, if there is one. */
  placeholderIn(text: string): string | undefined {
    if (this.#placeholders.size === 0 || !text.includes("[secret:")) return undefined;
    return this.#placeholders.values().find((placeholder) => text.includes(placeholder));
  }

  /** For text that comes in pieces: masks what is certain, and holds back an end that may be the start of a secret. */
  split(text: string): { ready: string; held: string } {
    if (this.#placeholders.size === 0) return { ready: text, held: "" };
    const lineStart = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    const holdsLine =
      text.includes("\u001b", lineStart) &&
      text.length - lineStart <= MAX_HELD_LINE &&
      this.#mayGoOn(text.slice(lineStart));
    let cut = Math.min(this.#startOfUnfinished(text), holdsLine ? lineStart : Infinity);
    const straddling = text
      .matchAll(this.#secrets())
      .find(({ index, 0: secret }) => index < cut && index + secret.length > cut);
    cut = straddling?.index ?? cut;
    return { ready: this.apply(text.slice(0, cut)), held: text.slice(cut) };
  }

  /** Whether a line with escape sequences ends in what may be the start of a secret. */
  #mayGoOn(line: string): boolean {
    const plain = withoutEscapes(line);
    return this.#startOfUnfinished(plain) < plain.length;
  }

  #startOfUnfinished(text: string): number {
    let cut = text.length;
    for (const secret of this.#placeholders.keys()) {
      let start = Math.max(0, text.length - secret.length + 1);
      while (start < cut && !secret.startsWith(text.slice(start))) start++;
      cut = Math.min(cut, start);
    }
    return cut;
  }

  /** A colour inside a secret, as `grep` gives its match, does not hide it from a reader. It moves to after it. */
  #applyAcrossEscapes(text: string, visible: string): string {
    const escapes = text.matchAll(ESCAPES);
    let [next, skipped] = [escapes.next().value, 0];
    /** Where the visible character at `at` is in `text`. Each call asks for a later one. */
    const find = (at: number): number => {
      for (; next && next.index <= at + skipped; next = escapes.next().value) skipped += next[0].length;
      return at + skipped;
    };
    let [masked, done] = ["", 0];
    for (const { 0: secret, index } of visible.matchAll(this.#secrets())) {
      const [start, end] = [find(index), find(index + secret.length - 1) + 1];
      const inside = text.slice(start, end).match(ESCAPES) ?? [];
      masked += text.slice(done, start) + (this.#placeholders.get(secret) ?? "") + inside.join("");
      done = end;
    }
    return masked + text.slice(done);
  }

  #secrets(): RegExp {
    const longestFirst = (a: string, b: string): number => b.length - a.length;
    return (this.#pattern ??= new RegExp(
      [...this.#placeholders.keys()].sort(longestFirst).map(escapeRegExp).join("|"),
      "g",
    ));
  }
}
