import type { TextEdit } from "../../../tools/edits/file-edit.ts";

type Position = TextEdit["start"];

/** A declaration in a file. */
export interface Declared {
  /** With the names around it, as in `Class.method`. */
  name: string;
  kind: string;
  /** Where its own name starts. */
  at: Position;
  firstLine: number;
  lastLine: number;
}

/** A place that a name may mean, and how to tell the model about it. */
export interface Candidate {
  at: Position;
  label: string;
}

/** Services decorate names: `(get) size`, `size(int)`, `(*Bag).Size`, `Bag::size`, `Bag<T>`. */
export function plainName(name: string): string {
  return name
    .replace(/^\((?:get|set)\) /, "")
    .replace(/^\(\*?(\w+)\)\./, "$1.")
    .replace(/(?<=.)[(<].*$/s, "")
    .replaceAll("::", ".");
}

export const ownName = (name: string): string => name.slice(name.lastIndexOf(".") + 1);

/** Where `word` stands on its own in a line. */
export function columnsOf(word: string, line: string): number[] {
  const columns: number[] = [];
  const inName = /[\p{ID_Continue}$]/u;
  for (let at = line.indexOf(word); at >= 0 && word !== ""; at = line.indexOf(word, at + word.length)) {
    if (!inName.test((line[at - 1] ?? "") + (line[at + word.length] ?? ""))) columns.push(at);
  }
  return columns;
}

export function describe({ name, at }: Declared): string {
  return `${name} (line ${at.line + 1})`;
}

/** What `symbol` may mean: its declarations, or else the places where it is written. `line` counts from 0. */
export function candidatesFor(
  symbol: string,
  line: number | undefined,
  outline: readonly Declared[],
  lines: readonly string[],
): Candidate[] {
  const name = plainName(symbol);
  const declared = outline.filter((entry) => entry.name === name || entry.name.endsWith(`.${name}`));
  const written = (text: string, index: number): Candidate[] =>
    columnsOf(text, lines[index] ?? "").map((column) => {
      const character = column + text.length - ownName(text).length;
      return { at: { line: index, character }, label: `line ${index + 1}, column ${character + 1}` };
    });
  const asCandidates = (entries: Declared[]): Candidate[] =>
    entries.map((entry) => ({ at: entry.at, label: describe(entry) }));

  const tiers =
    line === undefined
      ? [
          asCandidates(declared.filter((entry) => entry.name === name)),
          asCandidates(declared),
          lines.flatMap((_, index) => written(name, index)),
        ]
      : [
          asCandidates(declared.filter(({ at }) => at.line === line)),
          written(name, line),
          asCandidates(declared.filter(({ firstLine, lastLine }) => firstLine <= line && line <= lastLine)),
          // `Bag.size` may be written `bag.size`, but it is never the declaration of another class's `size`.
          written(ownName(name), line).filter(
            ({ at }) => !outline.some((entry) => entry.at.line === line && entry.at.character === at.character),
          ),
        ];
  return tiers.find((tier) => tier.length > 0) ?? [];
}
