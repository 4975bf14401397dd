const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, String.raw`\$&`);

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
    return text.replace(this.#secrets(), (secret) => this.#placeholders.get(secret) ?? "");
  }

  /** A placeholder in `text` that stands for a real secret, if there is one. */
  placeholderIn(text: string): string | undefined {
    if (this.#placeholders.size === 0 || !text.includes("[secret:")) return undefined;
    return this.#placeholders.values().find((placeholder) => text.includes(placeholder));
  }

  /** For text that comes in pieces: masks what is certain, and holds back an end that may be the start of a secret. */
  split(text: string): { ready: string; held: string } {
    if (this.#placeholders.size === 0) return { ready: text, held: "" };
    let cut = text.length;
    for (const secret of this.#placeholders.keys()) {
      let start = Math.max(0, text.length - secret.length + 1);
      while (start < cut && !secret.startsWith(text.slice(start))) start++;
      cut = Math.min(cut, start);
    }
    const straddling = text
      .matchAll(this.#secrets())
      .find(({ index, 0: secret }) => index < cut && index + secret.length > cut);
    cut = straddling?.index ?? cut;
    return { ready: this.apply(text.slice(0, cut)), held: text.slice(cut) };
  }

  #secrets(): RegExp {
    const longestFirst = (a: string, b: string): number => b.length - a.length;
    return (this.#pattern ??= new RegExp(
      [...this.#placeholders.keys()].sort(longestFirst).map(escapeRegExp).join("|"),
      "g",
    ));
  }
}
