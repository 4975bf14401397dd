import { firstLineEnd } from "../file-edit.ts";

/** A text's lines, kept as offsets: a string for each of a million lines would take seconds to make and collect. */
export class Lines {
  readonly #text: string;
  /** Where each line starts, and then where the text ends. */
  readonly #starts = [0];

  constructor(text: string) {
    this.#text = text;
    const end = firstLineEnd(text) === "\r" ? "\r" : "\n";
    for (let at = text.indexOf(end); at >= 0; at = text.indexOf(end, at + 1)) this.#starts.push(at + 1);
    if (this.#starts.at(-1) !== text.length) this.#starts.push(text.length);
  }

  get length(): number {
    return this.#starts.length - 1;
  }

  /** These lines with their endings, as they are in the text. */
  slice(from: number, to: number): string {
    return this.#text.slice(this.#starts[from], this.#starts[to]);
  }

  /** Without its ending. Undefined past the last. */
  at(index: number): string | undefined {
    if (index < 0 || index >= this.length) return undefined;
    return this.#text.slice(this.#starts[index], (this.#starts[index + 1] ?? 0) - this.endOf(index).length);
  }

  /** Empty for a last line with no ending. */
  endOf(index: number): string {
    const end = this.#starts[index + 1] ?? 0;
    if (this.#text[end - 1] === "\n") return this.#text[end - 2] === "\r" ? "\r\n" : "\n";
    return this.#text[end - 1] === "\r" && (end < this.#text.length || !this.#text.includes("\n")) ? "\r" : "";
  }

  forEach(job: (line: string, index: number) => void, most = Infinity): void {
    for (let index = 0; index < Math.min(this.length, most); index++) job(this.at(index) ?? "", index);
  }
}
