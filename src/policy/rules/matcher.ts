import path from "node:path";
import { namesBelow } from "../../os/paths.ts";
import { IS_WINDOWS, POWERSHELLS } from "../../os/windows.ts";
import { baseName, programName, type Word } from "../script/command.ts";
import type { PrefixRule, RuleSet } from "./rule-set.ts";

/** `unconfined` is the user's file of commands that run outside the sandbox. */
export type Origin = "user" | "unconfined" | "workspace";

export interface LoadedFile {
  origin: Origin;
  rules: RuleSet;
}

export interface Match {
  rule: PrefixRule;
  origin: Origin;
  words: readonly Word[];
  /** False if a word that the rule needs is computed, so that it may or may not match. */
  certain: boolean;
  /** The path of a program that matched by its base name. */
  resolvedProgram?: string;
}

const SYSTEM_PROGRAM =
  /^(\/(usr\/(local\/)?|opt\/homebrew\/|run\/current-system\/sw\/)?s?bin\/[^/]+$|[a-z]:\\(windows\\system32|program files)\\)/i;

export const isSystemProgram = (program: string): boolean =>
  (!program.includes("..") && SYSTEM_PROGRAM.test(program)) || (IS_WINDOWS && POWERSHELLS.includes(program));

/** True if the arguments match the rule, undefined if they do not, and false if a computed word might. */
function fitArguments(
  { pattern, decision }: PrefixRule,
  words: readonly Word[],
  ignoreCase: boolean,
): boolean | undefined {
  for (let at = 1; at < pattern.length; at++) {
    const word = words[at];
    if (!word) return undefined;
    const loosely = ignoreCase && decision !== "allow";
    if (pattern[at]?.some((each) => each === word.text || (loosely && each.toLowerCase() === word.text.toLowerCase())))
      continue;
    return word.known ? undefined : false;
  }
  return true;
}

/** Finds the prefix rules that a command matches. */
export class Matcher {
  /** Whether any rule asks or forbids. */
  readonly isRestrictive: boolean = false;
  readonly #byProgram = new Map<string, { rule: PrefixRule; origin: Origin; program: string }[]>();
  readonly #executables = new Map<string, string[]>();
  readonly #workspace: string;

  constructor(files: readonly LoadedFile[], workspace: string) {
    this.#workspace = workspace;
    for (const { origin, rules } of files) {
      // `host_executable` exempts a program's other paths from the rules for its name, so a workspace's files may not
      // use it.
      if (origin !== "workspace") rules.executables.forEach((paths, name) => this.#executables.set(name, paths));
      for (const rule of rules.prefixes) {
        if (rule.decision !== "allow") this.isRestrictive = true;
        else if (origin === "workspace") continue;
        for (const program of new Set(rule.pattern[0])) {
          const entries = this.#byProgram.get(programName(program)) ?? [];
          entries.push({ rule, origin, program });
          this.#byProgram.set(programName(program), entries);
        }
      }
    }
  }

  restricts(program: string): boolean {
    return this.#byProgram.get(programName(program))?.some(({ rule }) => rule.decision !== "allow") ?? false;
  }

  /** Whether the model could have written the file that a program's path names. */
  mayBePlanted(program: string): boolean {
    if (baseName(program) === program || isSystemProgram(program)) return false;
    return !path.win32.isAbsolute(program) || namesBelow(this.#workspace, program) !== undefined;
  }

  match(words: readonly Word[], isPowerShell: boolean): Match[] {
    const written = words[0]?.text ?? "";
    const base = baseName(written);
    // Where letter case and `.exe` make no difference to what runs, they make none to a rule.
    const isLoose = isPowerShell || process.platform !== "linux";
    const same = (a: string, b: string): boolean =>
      a === b || (isLoose && baseName(a) === a && baseName(b) === b && programName(a) === programName(b));
    const candidates = this.#byProgram.get(programName(written)) ?? [];
    const matching = (name: string): Match[] =>
      candidates.flatMap(({ rule, origin, program }) => {
        const certain = same(program, name) ? fitArguments(rule, words, isPowerShell) : undefined;
        return certain === undefined ? [] : [{ rule, origin, words, certain }];
      });

    const exact = matching(written);
    if (base === written) return exact;
    const isAbsolute = path.win32.isAbsolute(written);
    const listed = this.#executables.get(isLoose ? programName(base) : base)?.includes(path.normalize(written));
    const isSettled =
      exact.some(({ origin, certain }) => origin !== "workspace" && certain) || (isAbsolute && listed === false);
    const inherited = matching(base).filter(({ rule, origin }) => {
      if (origin === "workspace") return true;
      if (isSettled) return false;
      if (rule.decision !== "allow" || listed) return true;
      return origin === "unconfined" ? isSystemProgram(written) : !this.mayBePlanted(written);
    });
    return [...exact, ...inherited.map((match) => ({ ...match, resolvedProgram: written }))];
  }
}
