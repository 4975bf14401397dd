import type { Token, Tokens } from "marked";

/** About a screenful of text, in characters. */
const SECTION = 1200;
const LIST_ITEMS = 40;
const TABLE_ROWS = 100;

export interface Section {
  raw: string;
  tokens: Token[];
}

/** A long table as several, each under the same header. */
function piecesOfTable(table: Tokens.Table): Token[] {
  const lines = table.raw.split(/(?<=\n)/);
  return Array.from({ length: Math.ceil(table.rows.length / TABLE_ROWS) }, (_, piece) => {
    const [from, to] = [piece * TABLE_ROWS, (piece + 1) * TABLE_ROWS];
    return { ...table, rows: table.rows.slice(from, to), raw: lines.slice(from && from + 2, to + 2).join("") };
  });
}

/** Splits a long list or table into several short ones. A list's numbering continues across them. */
function piecesOf(token: Token): Token[] {
  if (token.type === "table" && token.rows.length > TABLE_ROWS) return piecesOfTable(token as Tokens.Table);
  if (token.type !== "list") return [token];
  const list = token as Tokens.List;
  return Array.from({ length: Math.ceil(list.items.length / LIST_ITEMS) }, (_, piece) => {
    const items = list.items.slice(piece * LIST_ITEMS, (piece + 1) * LIST_ITEMS);
    return {
      ...list,
      items,
      raw: items.map(({ raw }) => raw).join(""),
      start: Number(list.start) + piece * LIST_ITEMS,
    };
  });
}

/** Groups a message's blocks into sections that render separately. New text changes only the last few. */
export function sectionsOf(tokens: Token[]): Section[] {
  const sections: Section[] = [];
  for (const token of tokens.flatMap(piecesOf)) {
    const last = sections.at(-1);
    if (last && last.raw.length < SECTION) {
      last.raw += token.raw;
      last.tokens.push(token);
    } else {
      sections.push({ raw: token.raw, tokens: [token] });
    }
  }
  return sections;
}
