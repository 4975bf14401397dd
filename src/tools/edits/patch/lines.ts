const [TAB, LINE_FEED, RETURN, SPACE] = [9, 10, 13, 32];
const TAB_WIDTH = 8;

export const isBlank = (line: string): boolean => line.trim() === "";

export const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? "";

/** Where each line starts, and then where the text ends. */
function startsOf(text: string, end: number): Uint32Array {
  let [starts, count] = [new Uint32Array(1024), 1];
  for (let at = 0; at < text.length; at++) {
    if (text.charCodeAt(at) !== end && at !== text.length - 1) continue;
    if (count === starts.length) {
      const larger = new Uint32Array(count * 2);
      larger.set(starts);
      starts = larger;
    }
    starts[count++] = at + 1;
  }
  return starts.subarray(0, count);
}

/** A text's lines, kept as offsets: a string for each of a million lines would take seconds to make and collect. */
export class Lines {
  readonly text: string;
  /** The code of the character that ends a line. */
  readonly separator: number;
  readonly length: number;
  readonly #starts: Uint32Array;

  constructor(text: string) {
    this.text = text;
    this.separator = text.includes("\n") ? LINE_FEED : RETURN;
    this.#starts = startsOf(text, this.separator);
    this.length = this.#starts.length - 1;
  }

  /** These lines with their endings, as they are in the text. */
  slice(from: number, to: number): string {
    return this.text.slice(this.#starts[from], this.#starts[to]);
  }

  /** Without its ending. Undefined past the last. */
  at(index: number): string | undefined {
    if (index < 0 || index >= this.length) return undefined;
    return this.text.slice(this.#starts[index], (this.#starts[index + 1] ?? 0) - this.endOf(index).length);
  }

  /** Empty for a last line with no ending. */
  endOf(index: number): string {
    const end = this.#starts[index + 1] ?? 0;
    if (this.text.charCodeAt(end - 1) !== this.separator) return "";
    if (this.separator === RETURN) return "\r";
    return this.text.charCodeAt(end - 2) === RETURN ? "\r\n" : "\n";
  }

  /** The width of a line's indentation. Undefined for a blank line. */
  depthOf(index: number): number | undefined {
    const end = this.#starts[index + 1] ?? 0;
    for (let at = this.#starts[index] ?? end, depth = 0; at < end; at++) {
      const code = this.text.charCodeAt(at);
      if (code > SPACE) return depth;
      depth += code === TAB ? TAB_WIDTH : 1;
    }
    return undefined;
  }

  /** The first line that is not blank, going down or up from this one. Empty if there is none. */
  firstWithText(index: number, step: 1 | -1): string {
    while (index >= 0 && index < this.length && this.depthOf(index) === undefined) index += step;
    return this.at(index) ?? "";
  }
}
