export interface Word {
  /** Without its quotes. What the shell would expand stays as it is written. */
  text: string;
  /** The shell expands nothing in this word, so the program gets exactly `text`. */
  known: boolean;
  /** The shell may expand it into any number of words. */
  splits: boolean;
}

export interface Command {
  words: Word[];
  /** The here-document or here-string on its standard input. */
  input?: string;
  /** It is in no loop or pipeline. */
  standsAlone?: boolean;
  /** In PowerShell: it follows a `|`. */
  isPiped?: boolean;
}

export type ShellDialect = "bash" | "sh" | "powershell";

export interface Source {
  dialect: ShellDialect;
  text: string;
}

/** Commands run in the order of the text. In a `chain`, each runs only if all before it succeeded, and in one shell. */
type Flow = "chain" | "inOrder";

/** What one piece of text holds, before the scripts nested in it are read. */
export interface Analysis {
  commands: Command[];
  nested: Source[];
  /** Words that are no command's arguments: the file after `<`, a variable's value, what a loop goes over. */
  otherWords?: string[];
  /** The names of the variables that it sets. */
  assigned?: string[];
  /** The files that output is redirected to. */
  outputs?: string[];
  /** Only literal words, joined by `&&`, `||`, `;`, `|` or newlines. In PowerShell, also what changes no command. */
  plain: boolean;
  /** Absent if commands may run out of turn, in the background or in a substitution. */
  flow?: Flow;
  /** The first reason found why the text does not show all that will run. It is a clause that follows "because". */
  doubt?: string;
  /** The text could not be parsed, so `commands` may lack some that are written in it. */
  unparsed?: boolean;
  /** The text holds a command substitution inside quotes. */
  quotesCode?: boolean;
  /** The text has a construct, such as arithmetic, in which bash runs a substitution that it finds in a value. */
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
