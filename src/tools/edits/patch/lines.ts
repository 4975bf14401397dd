import { firstLineEnd } from "../file-edit.ts";
import { eachOffset, inPieces, PIECE } from "../pieces.ts";

/** A text's lines, kept as offsets: a string for each of a million lines would take seconds to make and collect. */
export class Lines {
  readonly #text: string;
  /** Where each line starts, and then where the text ends. */
  readonly #starts: number[];

  private constructor(text: string, starts: number[]) {
    this.#text = text;
    this.#starts = starts;
  }

  static async of(text: string): Promise<Lines> {
    const starts = [0];
    await eachOffset(text, firstLineEnd(text) === "\r" ? "\r" : "\n", (at) => starts.push(at + 1));
    if (starts.at(-1) !== text.length) starts.push(text.length);
    return new Lines(text, starts);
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

  forEach(job: (line: string, index: number) => void, most = Infinity): Promise<void> {
    return inPieces(Math.min(this.length, most), PIECE.lines, (from, to) => {
      for (let index = from; index < to; index++) job(this.at(index) ?? "", index);
    });
  }
}
