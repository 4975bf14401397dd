import { Lexer, type Token } from "marked";
import remend from "remend";

/** Longer text is shown plain: parsing it would hold up typing. */
const MOST_PARSED = 100_000;
/** More text can still change the last blocks: a list goes on after a blank line, once its next marker is whole. */
const OPEN_BLOCKS = 3;

/** Parses one message. While that streams in, it parses only the blocks that can still change. */
export class MarkdownParser {
  #settledText = "";
  #settled: Token[] = [];

  /** Gives nothing for text that has to be shown plain. */
  parse(text: string, streaming: boolean): Token[] | undefined {
    if (text.length > MOST_PARSED) return undefined;
    try {
      return streaming ? this.#parseUnfinished(text.replaceAll("\r\n", "\n")) : Lexer.lex(text);
    } catch {
      // Thousands of nested quotes overflow the lexer's stack.
      return undefined;
    }
  }

  #parseUnfinished(text: string): Token[] {
    if (!text.startsWith(this.#settledText)) [this.#settledText, this.#settled] = ["", []];
    const closed = Lexer.lex(text.slice(this.#settledText.length)).slice(0, -OPEN_BLOCKS);
    const closedText = closed.map(({ raw }) => raw).join("");
    // The lexer drops a little, such as a repeated link definition, and then its blocks do not add up to the text.
    if (text.startsWith(closedText, this.#settledText.length)) {
      this.#settledText += closedText;
      this.#settled.push(...closed);
    }
    const open = remend(text.slice(this.#settledText.length), { linkMode: "text-only", katex: false });
    return [...this.#settled, ...Lexer.lex(open)];
  }
}
