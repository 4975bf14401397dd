import { Lexer, type Token, type Tokens } from "marked";
import remend from "remend";
import { sliceWhole } from "../../src/base/text.ts";

/** Text past this much is shown plain: parsing it would hold up typing. */
const MAX_PARSED = 100_000;
/** The most text of a growing block that each update parses again. A longer list or table is settled in parts. */
const MAX_REPARSED = 12_000;
/** Unclosed markup is repaired only in a block up to this long. */
const MAX_REPAIRED = 2000;
/** Plain text comes in pieces of this size, so that only the last is laid out again as it grows. */
const PLAIN_PIECE = 4000;
/** More text can still change the last blocks: a list goes on after a blank line, once its next marker is whole. */
const OPEN_BLOCKS = 3;

const rawOf = (tokens: Token[]): string => tokens.map(({ raw }) => raw).join("");

/** The start of the text, up to the end of a line if there is one. */
function startOf(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  return sliceWhole(text, 0, text.lastIndexOf("\n", maxLength - 1) + 1 || maxLength);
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

/** Closes markup such as `**` that the last block has left open, so that it does not flash by as text. */
function closeOpenMarkup(tokens: Token[]): Token[] {
  const last = tokens.at(-1);
  if (!last || last.type === "code" || last.raw.length > MAX_REPAIRED) return tokens;
  const [first, ...others] = Lexer.lex(remend(last.raw, { linkMode: "text-only", katex: false }));
  if (first?.type === "list" && last.type === "list") first.start = last.start;
  return [...tokens.slice(0, -1), first ?? last, ...others];
}

/** What the rest of a list or table needs to know of the part before it. */
interface Continuation {
  /** A table's first two lines. */
  header: string;
  /** The number of a list's next item. */
  start?: number;
}

/** A list or table without its last item or row, which may still grow. */
function firstPartOf(token: Token | undefined): [part: Token, continuation: Continuation] | undefined {
  if (token?.type === "list" && token.items.length > 1) {
    const items = (token as Tokens.List).items.slice(0, -1);
    return [
      { ...token, items, raw: rawOf(items) },
      { header: "", start: Number(token.start) + items.length },
    ];
  }
  if (token?.type !== "table" || token.rows.length < 2) return undefined;
  const rows = (token as Tokens.Table).rows.slice(0, -1);
  const lines = token.raw.split(/(?<=\n)/);
  return [{ ...token, rows, raw: lines.slice(0, 2 + rows.length).join("") }, { header: lines.slice(0, 2).join("") }];
}

/** Parses one message. Blocks that more text cannot change are "settled", and are not parsed again. */
export class MarkdownParser {
  #settledText = "";
  #settled: Token[] = [];
  #continuation: Continuation | undefined;

  /** A block that cannot change any more is the same object each time. */
  parse(written: string, streaming: boolean): Token[] {
    const text = written.replaceAll("\r\n", "\n");
    const parsed = startOf(text, MAX_PARSED);
    // A link's definition may come long after the link.
    const startsOver = !parsed.startsWith(this.#settledText) || (!streaming && /^ {0,3}\[.+\]:/m.test(parsed));
    if (startsOver) [this.#settledText, this.#settled, this.#continuation] = ["", [], undefined];
    try {
      const rest = parsed.slice(this.#settledText.length);
      const open = streaming ? this.#parseUnfinished(rest) : this.#lex(rest);
      return [...this.#settled, ...open, ...plain(text.slice(parsed.length))];
    } catch {
      // Thousands of nested quotes overflow the lexer's stack.
      return plain(text);
    }
  }

  /** Lexes text that follows the settled blocks. */
  #lex(text: string): Token[] {
    const { header = "", start } = this.#continuation ?? {};
    const tokens = Lexer.lex(header + text);
    if (tokens[0]?.type === "list" && start !== undefined) tokens[0].start = start;
    return tokens;
  }

  /** Settles the blocks that can no longer change, and returns the others. */
  #parseUnfinished(text: string): Token[] {
    let part = startOf(text, MAX_REPARSED);
    let tokens = this.#lex(part);
    // A fence costs next to nothing to parse, however long it is.
    if (part !== text && tokens.at(-1)?.type === "code") tokens = this.#lex((part = text));

    const tooLong = text.length > MAX_REPARSED && tokens.length <= OPEN_BLOCKS;
    const closed = tokens.slice(0, tooLong ? tokens.findLastIndex(({ type }) => type !== "space") : -OPEN_BLOCKS);
    const [firstPart, continuation] = (tooLong && closed.length === 0 && firstPartOf(tokens[0])) || [];
    if (firstPart) closed.push(firstPart);
    const closedText = rawOf(closed).slice(this.#continuation?.header.length);
    // The lexer drops a little, such as a repeated link definition, and then its blocks do not add up to the text.
    const settles = closedText !== "" && text.startsWith(closedText);
    if (settles) {
      this.#settledText += closedText;
      this.#settled.push(...closed);
      this.#continuation = continuation;
      if (part !== text) return this.#parseUnfinished(text.slice(closedText.length));
    }
    return [...closeOpenMarkup(settles ? tokens.slice(closed.length) : tokens), ...plain(text.slice(part.length))];
  }
}
