export interface Word {
  /** Without its quotes. What the shell would expand stays as it is written. */
  text: string;
  /** The program gets exactly `text`. */
  known: boolean;
  /** It may become any number of words. */
  splits: boolean;
}

export interface Command {
  words: Word[];
  /** The here-document or here-string on its standard input. */
  input?: string;
}

export type Dialect = "bash" | "sh" | "powershell";

export interface Source {
  dialect: Dialect;
  text: string;
}

/** What one piece of text holds, before the scripts nested in it are read. */
export interface Reading {
  commands: Command[];
  nested: Source[];
  /** Only literal words, joined by `&&`, `||`, `;`, `|` or newlines. */
  plain: boolean;
  /** The first thing found that hides what will run, as a clause. */
  doubt?: string;
  /** The text could not be parsed, so `commands` may lack some that are written in it. */
  garbled?: boolean;
  /** It holds a substitution as quoted text. */
  quotesCode?: boolean;
  /** It has a construct in which bash runs a substitution that it finds in a value. */
  evaluates?: boolean;
}

export const ANY_WORDS: Word = { text: "", known: false, splits: true };

export const literal = (text: string): Word => ({ text, known: true, splits: false });

export const baseName = (program: string): string =>
  program.slice(Math.max(program.lastIndexOf("/"), program.lastIndexOf("\\")) + 1);

/** A program's name however it is spelled: Windows and macOS ignore letter case. */
export const programName = (program: string): string =>
  baseName(program)
    .toLowerCase()
    .replace(/\.(exe|cmd|bat|com)$/, "");

/** The words up to the first that is computed. */
export function knownStart(words: readonly Word[]): string[] {
  const end = words.findIndex(({ known }) => !known);
  return words.slice(0, end < 0 ? undefined : end).map(({ text }) => text);
}
