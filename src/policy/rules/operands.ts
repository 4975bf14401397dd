// Says, before a script runs, which files the operands of its deleting commands will mean. It follows `cd` and links,
// and gives up where the script itself could change the answer.
import { basename, dirname, join, resolve } from "node:path";
import { clip } from "../../base/text.ts";
import { entryAt } from "../../os/files.ts";
import { realPath, realPathFrom } from "../../os/paths.ts";
import { programName, type Word } from "../script/command.ts";
import type { Script } from "../script/script.ts";

export interface Operands {
  operands: Word[];
  /** The folders that the program itself changes to first, as with `git -C`. */
  within?: Word[];
}

/** `doubt` is a clause that follows "because". */
type Resolved = { paths: string[] } | { doubt: string };

const MAX_FOLDERS = 16;
const MAX_PATHS = 1000;
/** These make no link and move nothing, so a path means the same after them as before. */
const LEAVES_PATHS = new Set(
  `: [ cat cmp diff du echo exit export false find grep head ls mkdir printf pwd rm rmdir set sleep sort stat tail test touch
   true wc which`.split(/\s+/),
);
const GIT_LOOKS = /^(status|diff|log|show|ls-files|rev-parse)$/;
/** The variables that change where a program goes. */
const REDIRECTED_BY = new Map([
  ["cd", /^(CDPATH|PWD)$/],
  ["git", /^GIT_(DIR|WORK_TREE|\w+_PATHSPECS)$/],
]);

const quoted = (text: string): string => `\`${clip(text, 120)}\``;
/** After a name, `..` depends on whether that name is a link, or exists yet. */
const isPlain = ({ text, known }: Word): boolean => known && !/(^|\/)(?!\.\.?\/)[^/]+\/(.*\/)?\.\.(\/|$)/.test(text);

function leavesPaths([program, ...args]: readonly Word[]): boolean {
  const name = program?.text.replace(/^\/(usr\/)?bin\//, "") ?? "";
  if (name === "git") return GIT_LOOKS.test(args[0]?.text ?? "");
  // `set -P` changes what `cd ..` does, and `find -execdir` where its command runs.
  if (name === "set" || name === "find") return !args.some(({ text }) => /^(-\w*P|physical|-(exec|ok)dir)/.test(text));
  return LEAVES_PATHS.has(name);
}

/** A link is deleted itself, unless a slash follows its name. */
function targetOf(folder: string, operand: string): string {
  const whole = realPathFrom(folder, operand);
  if (/(^|\/)\.{0,2}$/.test(operand)) return whole;
  const entry = join(realPathFrom(folder, dirname(operand)), basename(operand));
  return entryAt(entry)?.isSymbolicLink() ? entry : whole;
}

/** Where a `cd` to a plain path leads from each folder, as the shell spells it. Undefined for any other command. */
function afterCd(folders: readonly string[], [program, target, ...rest]: readonly Word[]): string[] | undefined {
  if (program?.text !== "cd" || !target || rest.length > 0 || !isPlain(target) || /^[-+]/.test(target.text))
    return undefined;
  return folders.map((folder) => resolve(folder, target.text));
}

function redirectingVariable(commands: readonly Word[][], assigned: readonly string[]): string | undefined {
  const patterns = new Set(commands.flatMap(([program]) => REDIRECTED_BY.get(programName(program?.text ?? "")) ?? []));
  // Each command is given the right `PWD`.
  const inherited = Object.keys(process.env).filter((name) => name !== "PWD");
  return [...assigned, ...inherited].find((name) => patterns.values().some((pattern) => pattern.test(name)));
}

/** `deletions` has commands of `script`, in their order. */
export function resolveOperands(script: Script, deletions: ReadonlyMap<Word[], Operands>, cwd: string): Resolved {
  const { commands, inTurn, isChain, doubt } = script;
  if (doubt) return { doubt };
  const words = [...deletions.values()].flatMap(({ operands, within = [] }) => [...within, ...operands]);
  const computed = words.find((word) => !isPlain(word));
  if (computed)
    return { doubt: computed.text ? `${quoted(computed.text)} is not a plain path` : "its paths are computed" };

  // What comes after the last deletion cannot affect it, unless one of them runs out of turn.
  const isOrdered = deletions.keys().every((command) => inTurn.has(command));
  const earlier = isOrdered
    ? commands.slice(0, commands.findLastIndex((command) => deletions.has(command)) + 1)
    : commands;
  const variable = redirectingVariable(earlier, script.assigned);
  if (variable) return { doubt: `${variable} is set` };

  /** Every folder that the shell may be in, since a `cd` may fail or be skipped. */
  let folders = [cwd];
  const paths = new Set<string>();
  for (const command of earlier) {
    const deletion = deletions.get(command);
    const next = isOrdered && inTurn.has(command) ? afterCd(folders, command) : undefined;
    // Git can restore a link, so it counts as harmless only if nothing is deleted after it.
    const isHarmless = next || leavesPaths(command) || (deletion && isOrdered && command === earlier.at(-1));
    if (!isHarmless)
      return { doubt: `${quoted(command.map(({ text }) => text).join(" "))} may change what its paths lead to` };
    if (next) folders = [...new Set(isChain ? next : [...folders, ...next])];
    for (const folder of deletion ? folders : []) {
      const start = (deletion?.within ?? []).reduce((from, { text }) => realPathFrom(from, text), realPath(folder));
      for (const { text } of deletion?.operands.slice(0, MAX_PATHS + 1) ?? [])
        if (text) paths.add(targetOf(start, text));
    }
    if (folders.length > MAX_FOLDERS || paths.size > MAX_PATHS) return { doubt: "it has too many paths to check" };
  }
  return { paths: [...paths] };
}
