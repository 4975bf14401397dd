// Turns the lines that ripgrep prints into the rows of a search, and rows into text.
import * as z from "zod";
import { rowBudget } from "./ripgrep.ts";

const Lines = z.array(z.string()).optional();
export const Match = z.object({ path: z.string(), line: z.number(), text: z.string(), before: Lines, after: Lines });
export type Match = z.infer<typeof Match>;

const BINARY_NOTICE = /^(.*): (?:binary file matches|WARNING: stopped searching binary file) .*\)\r?$/s;
const LINE_NUMBER_END = /\D|$/g;

interface FoundFile {
  path: string;
  matches: Match[];
  /** For a search with context: each line that was printed, by its number. */
  lines: Map<number, string> | undefined;
}

interface MatchOptions {
  /** The path to show for a file as ripgrep prints it, or undefined to leave the file out. */
  pathOf(printed: string): string | undefined;
  context: number | undefined;
}

/** Gathers ripgrep's `PATH NUL LINE:TEXT` lines, or `PATH NUL COUNT`. Its JSON output would be many times the size. */
export class Matches {
  readonly #options: MatchOptions;
  /** Null for a file that is left out. */
  readonly #files = new Map<string, FoundFile | null>();
  readonly #spend = rowBudget();
  #pathSoFar = "";

  constructor(options: MatchOptions) {
    this.#options = options;
  }

  readonly read = (output: string): void => {
    const record = this.#pathSoFar + output;
    const pathEnd = record.indexOf("\0");
    this.#pathSoFar = "";
    if (pathEnd < 0) {
      // Either a file turned out to be binary, or its name holds a line break.
      const binary = BINARY_NOTICE.exec(record)?.[1];
      if (binary === undefined) this.#pathSoFar = `${record}\n`;
      else this.forget(binary);
      return;
    }
    const file = this.#fileAt(record.slice(0, pathEnd));
    if (!file) return;
    this.#spend(record);
    LINE_NUMBER_END.lastIndex = pathEnd + 1;
    const numberEnd = LINE_NUMBER_END.exec(record)?.index ?? record.length;
    const line = Number(record.slice(pathEnd + 1, numberEnd));
    const text = record.slice(numberEnd + 1, record.endsWith("\r") ? -1 : undefined);
    file.lines?.set(line, text);
    if (record[numberEnd] === ":") file.matches.push({ path: file.path, line, text });
  };

  forget(printed: string): void {
    this.#files.delete(printed);
  }

  paths(): string[] {
    return this.#sorted().map(({ path }) => path);
  }

  rows(): Match[] {
    // A line is in the context of every match near it, so the result can be far larger than what ripgrep printed.
    const spend = rowBudget();
    return this.#sorted().flatMap(({ matches, lines }) => {
      if (!lines) return matches;
      return matches.map((match) => {
        const around = (step: number): string[] => {
          const texts: string[] = [];
          for (let at = match.line + step; texts.length < (this.#options.context ?? 0) && lines.has(at); at += step)
            texts.push(lines.get(at) ?? "");
          for (const text of texts) spend(text);
          return texts;
        };
        return { ...match, before: around(-1).reverse(), after: around(1) };
      });
    });
  }

  #fileAt(printed: string): FoundFile | null {
    const known = this.#files.get(printed);
    if (known !== undefined) return known;
    const path = this.#options.pathOf(printed);
    const lines = this.#options.context === undefined ? undefined : new Map<number, string>();
    const file = path === undefined ? null : { path, matches: [], lines };
    this.#files.set(printed, file);
    return file;
  }

  #sorted(): FoundFile[] {
    return [...this.#files.values()].filter((file) => file !== null).sort((a, b) => (a.path < b.path ? -1 : 1));
  }
}

/** As ripgrep prints: `PATH:LINE:` before a match, `PATH-LINE-` before context, each line once, and `--` at a gap. */
export function formatMatches(matches: readonly Match[]): string {
  const hasContext = matches.some(({ before, after }) => before?.length || after?.length);
  const printed: string[] = [];
  let last = { path: "", line: 0 };
  const print = (path: string, line: number, mark: string, text: string): void => {
    if (path === last.path && line <= last.line) return;
    if (hasContext && printed.length > 0 && (path !== last.path || line > last.line + 1)) printed.push("--");
    printed.push(`${path}${mark}${line}${mark}${text}`);
    last = { path, line };
  };
  for (const [index, { path, line, text, before = [], after = [] }] of matches.entries()) {
    const next = matches[index + 1];
    const untilNext = next?.path === path ? after.slice(0, next.line - line - 1) : after;
    before.forEach((each, at) => print(path, line - before.length + at, "-", each));
    print(path, line, ":", text);
    untilNext.forEach((each, at) => print(path, line + 1 + at, "-", each));
  }
  return printed.join("\n");
}
