// Which tools, agents or causes a hook is for.
import { basename, relative, sep } from "node:path";
import { runInNewContext } from "node:vm";
import { attempt } from "../../base/errors.ts";
import { withHome } from "../../os/paths.ts";

const LIST_OF_NAMES = /^[\w\s,|-]+$/;
const MAX_MATCH_MS = 100;

/** An entry's `matcher`: nothing or `*` for all, a list of names in any letter case, or a regular expression. */
export class Matcher {
  /** Empty if it matches everything. */
  readonly text: string;
  readonly #names: Set<string> | undefined;
  #pattern: RegExp | undefined;
  readonly #results = new Map<string, boolean>();

  /** Throws a `SyntaxError` for a bad expression. Copilot's must match the whole name. */
  constructor(text: string, isAnchored: boolean) {
    this.text = /^\**$/.test(text.trim()) ? "" : text.trim();
    if (LIST_OF_NAMES.test(this.text))
      this.#names = new Set(
        this.text
          .toLowerCase()
          .split(/[|,]/)
          .map((name) => name.trim()),
      );
    else if (this.text) this.#pattern = new RegExp(isAnchored ? `^(?:${this.text})$` : this.text);
  }

  /** Only a list can name an alias, or an expression for "all but Read" would match `read_file`. */
  matches(name: string, aliases: readonly string[] = []): boolean {
    const names = this.#names;
    if (names) return names.has(name.toLowerCase()) || aliases.some((alias) => names.has(alias.toLowerCase()));
    if (!this.#pattern) return true;
    const result = this.#results.get(name) ?? this.#test(name);
    this.#results.set(name, result);
    return result;
  }

  /** An expression that backtracks without end matches everything from then on, so that no guard is lost. */
  #test(name: string): boolean {
    const context = { pattern: this.#pattern, name };
    const result = attempt(() => runInNewContext("pattern.test(name)", context, { timeout: MAX_MATCH_MS }) as boolean);
    if (result === undefined) this.#pattern = undefined;
    return result ?? true;
  }
}

/** `*` stands for any text. Each piece is found once, so the time is linear. */
export function fitsWildcards(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split(/\*+/);
  const last = rest.pop();
  if (last === undefined) return text === first;
  let at = text.startsWith(first) ? first.length : -1;
  for (const piece of rest) {
    const found = at < 0 ? -1 : text.indexOf(piece, at);
    at = found < 0 ? -1 : found + piece.length;
  }
  return at >= 0 && text.endsWith(last) && at <= text.length - last.length;
}

/** The script, and each command in it. Quotes are not read, so this errs towards running the hook. */
function commandsIn(script: string): string[] {
  const commands = script.split(/[;&|\n`(){}]+/).map((each) => each.trim());
  return [script, ...commands.map((each) => each.replace(/^(?:(?:\w+=\S*|then|else|do|!)\s+)+/, ""))];
}

/** In Claude Code's rules, Edit stands for every tool that changes a file, and a server's name for all of its tools. */
function standsFor(name: string, tool: string): boolean {
  return fitsWildcards(name, tool) || tool.startsWith(`${name}__`) || (name === "Edit" && tool === "Write");
}

/** As in an ignore file, a pattern that names a folder covers all that is in it. */
function coversFile(pattern: string, file: string, root: string): boolean {
  const slashed = (path: string): string => path.replaceAll(sep, "/").replace(/^\.?\/+|\/$/g, "");
  const glob = slashed(withHome(pattern)).replaceAll("**/", "*");
  const spellings = [relative(root, file), basename(file), file].map(slashed);
  return spellings.some((spelling) => fitsWildcards(glob, spelling) || fitsWildcards(`${glob}/*`, spelling));
}

/** Whether a call meets a condition such as `Bash(git push *)` or `Edit(*.ts)`. */
export function meetsCondition(condition: string, tool: string, input: Record<string, unknown>, root: string): boolean {
  const [, name, pattern] = /^([^(]*)(?:\((.*)\))?$/s.exec(condition.trim()) ?? [];
  if (name !== undefined && !standsFor(name, tool)) return false;
  const { command, file_path: file } = input;
  if (pattern === undefined) return true;
  if (typeof file === "string") return coversFile(pattern, file, root);
  if (typeof command !== "string") return true;
  const withArguments = pattern.replace(/:\*$/, " *");
  return commandsIn(command).some((each) => [each, `${each} `].some((text) => fitsWildcards(withArguments, text)));
}
