// Finds the paths that a script's text names for reading.
import { isAbsolute } from "node:path";
import { anyOf } from "../base/word-lists.ts";
import { entryAt } from "../os/files.ts";
import type { Step } from "./programs.ts";

const oneOf = (words: string): RegExp => new RegExp(`^${anyOf(words)}$`);

/** Their arguments are text, paths to write, or paths on another machine. */
const READ_NOTHING = oneOf(`cd pushd popd echo printf tr basename dirname true false : set mkdir mktemp touch rm rmdir
  tee chmod chown df ssh docker podman kubectl`);
/** Their first operand is a pattern or a program, unless an option gave that. */
const PATTERN_FIRST = oneOf("grep egrep fgrep rg ag sed awk gawk jq");
const WRITE_LAST = oneOf("cp mv ln install rsync");
const NOT_READ_AFTER = oneOf(`-o --output --out --outdir --outfile -m --message -e --regexp --grep --exclude
  --exclude-dir -i?path -i?wholename -i?regex -i?lname`);
/** What the shell still has to expand in a word. */
const COMPUTED = /[*?[{$`]/;
const MAX_PATH_LENGTH = 1024;
/** A path beyond these limits gets no question, and the command is told if it fails on one. */
const [MAX_PATHS, MAX_FOLDERS] = [500, 16];

/** The path that a word would be. For a pattern, the folder that holds all its matches. */
function pathIn(word: string, cwd: string): string[] {
  const value = word.replace(/^(-{0,2}[\w.-]+=|-[A-Za-z](?=[./])|@|file:\/\/)/, "");
  const computed = value.search(COMPUTED);
  const path = computed < 0 ? value : value.slice(0, value.lastIndexOf("/", computed) + 1);
  if (path === "" || path.length > MAX_PATH_LENGTH || /^-|[\n\0]/.test(path)) return [];
  return [isAbsolute(path) ? path : `${cwd}/${path}`];
}

function wordsRead({ program, args, words }: Step): string[] {
  const start = words.slice(0, words.length - args.length).filter((word) => word.includes("/"));
  if (READ_NOTHING.test(program)) return start;
  const operands = args.filter((arg, at) => !NOT_READ_AFTER.test(args[at - 1] ?? "") || PATTERN_FIRST.test(program));
  if (WRITE_LAST.test(program)) operands.pop();
  const pattern = PATTERN_FIRST.test(program) && !args.some((arg) => /^(-f|--file|--files)$/.test(arg));
  const first = pattern ? operands.findIndex((arg) => !/^-|^\d+$/.test(arg)) : -1;
  return [...start, ...operands.filter((_, at) => at !== first), "."];
}

/**
 * Those that exist. They are absolute, but have links and `..` as written. `others` are the words that belong
 * to no command, such as the file after `<`.
 */
export function pathsNamed(steps: readonly Step[], others: readonly string[], cwd: string): string[] {
  const folders = new Set([cwd, ...steps.map((step) => step.cwd)]);
  const candidates = new Set([
    cwd,
    ...steps.flatMap((step) => wordsRead(step).flatMap((word) => pathIn(word, step.cwd))),
    ...[...folders].slice(0, MAX_FOLDERS).flatMap((folder) => others.flatMap((word) => pathIn(word, folder))),
  ]);
  return candidates.values().filter(entryAt).take(MAX_PATHS).toArray();
}
