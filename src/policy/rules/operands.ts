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

/** The files whose staged versions git replaces when it runs in `folder`. With no `paths`, all of its checkout's. */
export interface Unstaged {
  folder: string;
  paths: string[] | undefined;
}

/** `doubt` is a clause that follows "because". */
type Resolved<Result = { paths: string[] }> = Result | { doubt: string };

const MAX_FOLDERS = 16;
const MAX_PATHS = 1000;
/** These make no link and move nothing, so a path means the same after them as before. */
const LEAVES_PATHS = new Set(
  `: [ cat cmp diff du echo exit export false find grep head ls mkdir printf pwd rm rmdir set sleep sort stat tail test touch
   true wc which`.split(/\s+/),
);
const GIT_LEAVES_PATHS = /^(status|diff|log|show|ls-files|rev-parse|add|reset|restore (-S|--staged)(?!.* -))( |$)/;
/** These can have a command run in another folder, which is not followed. */
const CHANGES_FOLDER = /^(cd|pushd|popd|env|sudo|find|(set|push|pop)-location|sl|chdir)$/;
/** The variables that change where a program goes. */
const REDIRECTED_BY = new Map([
  ["cd", /^(CDPATH|PWD)$/],
  ["git", /^GIT_(DIR|WORK_TREE|INDEX_FILE|\w+_PATHSPECS)$/],
]);

const quoted = (text: string): string => `\`${clip(text, 120)}\``;
/** After a name, `..` depends on whether that name is a link, or exists yet. */
const isPlain = ({ text, known }: Word): boolean => known && !/(^|\/)(?!\.\.?\/)[^/]+\/(.*\/)?\.\.(\/|$)/.test(text);

function leavesPaths([program, ...args]: readonly Word[]): boolean {
  const name = program?.text.replace(/^\/(usr\/)?bin\//, "") ?? "";
  if (name === "git") return GIT_LEAVES_PATHS.test(args.map(({ text }) => text).join(" "));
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
      for (const { text } of deletion?.operands.slice(0, MAX_PATHS + 1) ?? []) {
        // The folder may be a link in the thread's own /tmp.
        if (text.split("/").includes("..") && !entryAt(start)) return { doubt: `${quoted(start)} does not exist yet` };
        if (text) paths.add(targetOf(start, text));
      }
    }
    if (folders.length > MAX_FOLDERS || paths.size > MAX_PATHS) return { doubt: "it has too many paths to check" };
  }
  return { paths: [...paths] };
}

/** For every folder that the script may be in, since naming too many costs at most a question. */
export function resolveUnstaged(
  { commands, assigned, doubt }: Script,
  unstagings: readonly Operands[],
  cwd: string,
): Resolved<{ unstaged: Unstaged[] }> {
  if (doubt) return { doubt };
  const variable = redirectingVariable(commands, assigned);
  if (variable) return { doubt: `${variable} is set` };
  const computed = unstagings.flatMap(({ within = [] }) => within).find((word) => !isPlain(word));
  if (computed) return { doubt: `${quoted(computed.text)} is not a plain path` };

  let folders = [cwd];
  for (const command of commands.filter(([program]) => CHANGES_FOLDER.test(programName(program?.text ?? "")))) {
    const next = afterCd(folders, command);
    if (!next) return { doubt: `${quoted(command.map(({ text }) => text).join(" "))} may change where git runs` };
    folders = [...new Set([...folders, ...next])];
    if (folders.length * unstagings.length > MAX_FOLDERS) return { doubt: "it has too many paths to check" };
  }
  const unstaged = unstagings.flatMap(({ operands, within = [] }) =>
    folders.map((start) => {
      const folder = within.reduce((from, { text }) => realPathFrom(from, text), realPath(start));
      const paths = operands.map(({ text }) => targetOf(folder, text));
      // A word that names no file may be a commit or a pattern.
      const areFiles = paths.length > 0 && operands.every(isPlain) && paths.every((path) => entryAt(path));
      return { folder, paths: areFiles ? paths : undefined };
    }),
  );
  return { unstaged };
}
