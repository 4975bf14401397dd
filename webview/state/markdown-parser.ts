import { Lexer, type Token } from "marked";
import remend from "remend";
import { sliceWhole } from "../../src/protocol/clip.ts";

/** Text past this much is shown plain: parsing it would hold up typing. */
const MOST_PARSED = 100_000;
/** The same for a list, table or paragraph that is still growing, since it is parsed anew each time. */
const MOST_OPEN = 12_000;
/** How far back an unclosed mark is looked for. */
const MOST_MENDED = 2000;
/** Plain text comes in pieces of this size, so that only the last is laid out again as it grows. */
const PLAIN_PIECE = 4000;
/** More text can still change the last blocks: a list goes on after a blank line, once its next marker is whole. */
const OPEN_BLOCKS = 3;

const rawOf = (tokens: Token[]): string => tokens.map(({ raw }) => raw).join("");

/** The start of the text, up to the end of a line if there is one. */
function startOf(text: string, most: number): string {
  if (text.length <= most) return text;
  return sliceWhole(text, 0, text.lastIndexOf("\n", most - 1) + 1 || most);
}

function plain(text: string): Token[] {
  const pieces: Token[] = [];
  for (let rest = text; rest !== "";) {
    const raw = startOf(rest, PLAIN_PIECE);
    pieces.push({ type: "plain", raw });
    rest = rest.slice(raw.length);
  }
  return pieces;
}

/** Closes the marks that the last block has left open, so that they do not flash by as text. */
function mend(tokens: Token[]): Token[] {
  const last = tokens.at(-1);
  if (!last || last.type === "code" || last.raw.length > MOST_MENDED) return tokens;
  return [...tokens.slice(0, -1), ...Lexer.lex(remend(last.raw, { linkMode: "text-only", katex: false }))];
}

/** Parses one message. While that streams in, it parses only the blocks that can still change. */
export class MarkdownParser {
  #settledText = "";
  #settled: Token[] = [];

  /** A block that cannot change any more is the same object each time. */
  parse(written: string, streaming: boolean): Token[] {
    const text = written.replaceAll("\r\n", "\n");
    const parsed = startOf(text, MOST_PARSED);
    // A link's definition may come long after the link.
    const startsOver = !parsed.startsWith(this.#settledText) || (!streaming && /^ {0,3}\[.+\]:/m.test(parsed));
    if (startsOver) [this.#settledText, this.#settled] = ["", []];
    try {
      const rest = parsed.slice(this.#settledText.length);
      const open = streaming ? this.#parseUnfinished(rest) : Lexer.lex(rest);
      return [...this.#settled, ...open, ...plain(text.slice(parsed.length))];
    } catch {
      // Thousands of nested quotes overflow the lexer's stack.
      return plain(text);
    }
  }

  /** Settles what it can, and gives the rest. */
  #parseUnfinished(text: string): Token[] {
    // A fence costs next to nothing to parse, however long it is.
    const part = /^(```|~~~)/m.test(text.slice(0, MOST_OPEN)) ? text : startOf(text, MOST_OPEN);
    const tokens = Lexer.lex(part);
    const closed = tokens.slice(0, -OPEN_BLOCKS);
    const closedText = rawOf(closed);
    // The lexer drops a little, such as a repeated link definition, and then its blocks do not add up to the text.
    const settles = closed.length > 0 && text.startsWith(closedText);
    if (settles) {
      this.#settledText += closedText;
      this.#settled.push(...closed);
      if (part !== text) return this.#parseUnfinished(text.slice(closedText.length));
    }
    return [...mend(settles ? tokens.slice(closed.length) : tokens), ...plain(text.slice(part.length))];
  }
}
