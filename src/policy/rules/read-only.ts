// The starter rules: commands that only read inside the workspace. Whatever is not listed here does not count, so a
// new option that writes or runs something is safe by default.

import { existsSync, statSync } from "node:fs";
import path from "node:path";
import { attempt } from "../../base/errors.ts";
import { contains, namesBelow, resolvePath } from "../../os/paths.ts";
import { mayHoldSecrets } from "../../sandbox/boundaries.ts";
import { credentialPaths } from "../../sandbox/credentials.ts";
import { cmdletOf, mayRunInShell } from "../script/powershell/names.ts";
import type { Script } from "../script/script.ts";
import { isStarterCmdlet, pathsOfCmdlet } from "./cmdlets.ts";

const MAX_WORDS = 500;
const MAX_FOLDERS = 8;

/** Each entry has the harmless short options, then the long ones. No listed option takes a file to read or write. */
const GIT_DIFF = `pUwbMCsuzR stat shortstat numstat name-only name-status summary patch no-patch unified cached staged
  color no-color word-diff check diff-filter no-ext-diff no-textconv ignore-all-space merge-base quiet exit-code`;
const GIT_LOG = `ni${GIT_DIFF} oneline graph decorate all max-count since until author grep follow reverse merges
  no-merges first-parent abbrev-commit date pretty format`;
const OPTIONS = new Map(
  Object.entries({
    basename: "as",
    cat: "AbeEnstTv number",
    cd: "",
    cmp: "ls",
    cut: "bcdfs delimiter fields characters",
    diff: "uUqwbBiy unified brief",
    dirname: "",
    du: "achkmsd max-depth summarize human-readable",
    echo: "neE",
    false: "",
    grep: "EFGPiwxvnhHclLoqsaIABCme color line-number ignore-case count fixed-strings extended-regexp max-count",
    head: "ncqv lines bytes",
    ls: "aAlhRtrSdFGinpsC all almost-all color human-readable recursive group-directories-first",
    nl: "bwvn",
    pwd: "LP",
    rg: `FPUiSswxvnNHIcloqABCmetT files files-with-matches count line-number no-heading heading color ignore-case
      smart-case fixed-strings word-regexp type type-not max-count max-depth context after-context before-context json
      only-matching multiline sort vimgrep column`,
    sort: "bdfghnrsuVkt reverse unique numeric-sort key",
    stat: "c format",
    tail: "ncqv lines bytes",
    tr: "cds",
    true: "",
    uname: "amrsv",
    uniq: "cdiu count",
    wc: "clmwL lines words bytes",
    which: "a",
    whoami: "",
    "git status": "sbuz short branch porcelain untracked-files ignored",
    "git diff": GIT_DIFF,
    "git log": GIT_LOG,
    "git show": GIT_LOG,
    "git blame": "Lwse porcelain",
    "git branch": "arv all remotes list show-current verbose",
    "git ls-files": "cdmosz cached deleted modified others stage exclude-standard",
    "git rev-parse": "q show-toplevel abbrev-ref short verify is-inside-work-tree",
  }).map(([name, options]) => [name, options.split(/\s+/)]),
);
const FIND_TESTS = new Set(
  `name iname path ipath regex iregex type size empty mtime mmin newer maxdepth mindepth prune print print0 not and or
   a o`.split(/\s+/),
);

export interface CommandContext {
  workspace: string;
  home: string;
  cwd: string;
  isPowerShell: boolean;
}

function isHarmless(option: string, [short = "", ...long]: readonly string[]): boolean {
  if (option.startsWith("--")) return option === "--" || long.includes(option.slice(2).split("=")[0] ?? "");
  return Array.from(option.slice(1)).every((letter) => short.includes(letter) || /[\d,: ]/.test(letter));
}

/** Whether the program, with these options and this many operands, only reads the files that it is given. */
function onlyReads([program = "", ...args]: readonly string[]): boolean {
  const options = args.filter((arg) => arg.startsWith("-"));
  const operands = args.filter((arg) => !arg.startsWith("-"));
  // A file may be named like an option, and a pattern or a value may be `--`.
  if (args.includes("--") && args.slice(args.indexOf("--") + 1).some((arg) => arg.startsWith("-"))) return false;
  if (program === "find") return options.every((option) => FIND_TESTS.has(option.slice(1)) || /^-\d+$/.test(option));
  if (program === "sed")
    return args[0] === "-n" && options.length === 1 && /^(\d+|\$)(,(\d+|\$))?p$/.test(args[1] ?? "");
  // A second operand of uniq is written, and an operand of git branch is created.
  if (program === "uniq" && args.filter((arg) => !/^-./.test(arg)).length > 1) return false;
  if (program === "cd" && (args.length !== 1 || /^-|\.\./.test(args[0] ?? ""))) return false;
  const name = program === "git" ? `git ${args[0]}` : program;
  if (name === "git branch" && operands.length > 1) return false;
  // Git expands its own patterns, and a `%G` format runs gpg.
  if (program === "git" && args.some((arg) => /[*?[]|%G|^:/.test(arg))) return false;
  const listed = program.includes(" ") ? undefined : OPTIONS.get(name);
  // A glob makes ripgrep search hidden files too, so it counts only with a fixed extension, or for listing names.
  const globs = (arg: string, at: number): boolean =>
    program === "rg" &&
    /^(-g|--glob)$/.test(arg) &&
    (args[0] === "--files" || /^(!.*|[\w/*]*\*\.(?!env|local|prod|dev)\w{1,4})$/.test(args[at + 1] ?? ""));
  return (
    listed !== undefined && args.every((arg, at) => !arg.startsWith("-") || isHarmless(arg, listed) || globs(arg, at))
  );
}

/** Git takes a folder that holds `HEAD` for a repository, and runs the programs that its `config` names. */
function mayBeBareRepository(folder: string, workspace: string): boolean {
  const names = namesBelow(workspace, folder) ?? [];
  return [...names.keys(), names.length].some((end) =>
    existsSync(path.join(workspace, ...names.slice(0, end), "HEAD")),
  );
}

/** A PowerShell command as the program and paths that `staysInside` checks. Undefined if it may do more than read. */
function asReading(command: string[], upstream: readonly string[]): string[] | undefined {
  const [program = "", ...args] = command;
  if (isStarterCmdlet(program)) {
    const paths = pathsOfCmdlet(command, upstream);
    return paths && [/^(set|push)-location$/.test(cmdletOf(program)) ? "cd" : "cat", ...paths];
  }
  const [name = ""] = /^(git|rg)(?=(\.exe)?$)/.exec(program) ?? [];
  // `D:notes` starts from the current folder of that drive.
  if (!onlyReads([name, ...args]) || args.some((arg) => /^[a-z]:(?![\\/])/i.test(arg))) return undefined;
  // To Windows, `.env.`, `.env ` and `.env::$DATA` are all `.env`.
  const opened = args.map((arg) => arg.replaceAll("\\", "/").replace(/(?<=[^./ ])([. ]+(?=\/|$)|::.*)/g, ""));
  return [name, ...new Set([...args, ...opened])];
}

/** Each command of a PowerShell script as `asReading` gives it. */
function readingsOf(commands: readonly string[][], piped: ReadonlySet<number>): (string[] | undefined)[] {
  const readings: (string[] | undefined)[] = [];
  let start = 0;
  let hasMoved = false;
  let isFolderKnown = true;
  for (const [at, command] of commands.entries()) {
    const [program = "", ...args] = command;
    if (!piped.has(at)) start = at;
    const upstream = commands.slice(start, at).map(([each = ""]) => each);
    const goesBack: boolean =
      at === commands.length - 1 && hasMoved && cmdletOf(program) === "set-location" && args.join() === "..";
    const reading: string[] | undefined = goesBack ? ["pwd"] : asReading(command, upstream);
    // PowerShell applies `..` to the path that it was given, which may have led through a link.
    const isUnclear = hasMoved && reading?.some((word) => /(^|[\\/])\.\.($|[\\/])/.test(word));
    const isFilter = upstream.length > 0 && isStarterCmdlet(program) && reading?.length === 1;
    readings.push((isFolderKnown && !isUnclear) || isFilter ? reading : undefined);
    hasMoved ||= reading?.[0] === "cd";
    if (readings[at]) continue;
    if (mayRunInShell(program)) isFolderKnown = false;
    // A rule allows a program's arguments, and says nothing of what its input could make it do.
    readings.fill(undefined, start, at);
  }
  return readings;
}

/**
 * For each command of a plain script, whether it only reads inside the workspace. Windows has no sandbox, so there the
 * starter rules also cover the commands around one that needs a rule. Elsewhere they cover a whole script or nothing.
 */
export function findReadOnly({ plain = [], piped }: Script, context: CommandContext): boolean[] {
  const none = plain.map(() => false);
  if (plain.flat().length > MAX_WORDS || !(context.isPowerShell || plain.every(onlyReads))) return none;
  const readings = context.isPowerShell ? readingsOf(plain, piped) : plain;
  const reading = readings.filter((command) => command !== undefined);
  // A path that cannot be resolved cannot be shown to be inside.
  const isInside = reading.length > 0 && attempt(() => staysInside(reading, context));
  return isInside ? readings.map((command) => command !== undefined) : none;
}

/** Takes every operand for a path, as telling patterns from paths would need each program's own parser. */
function staysInside(commands: readonly string[][], context: CommandContext): boolean {
  const real = (target: string): string => resolvePath(context.workspace, target);
  const [workspace, home, cwd] = [real(context.workspace), real(context.home), real(context.cwd)];
  const boundaries = { workspace, home };
  // `isHidden` resolves each of these again for every path, which is too slow for hundreds of commands.
  const hidden = [home, ...credentialPaths()].map((folder) => folder.toLowerCase());
  const isOpen = (target: string): boolean =>
    namesBelow(workspace, target)?.every((name) => name.toLowerCase() !== ".git") === true &&
    !hidden.some((folder) => contains(folder, target.toLowerCase())) &&
    !mayHoldSecrets(target, boundaries);
  // A `cd` may fail or be in a pipeline, so a later command may run in any folder so far.
  const folders = [cwd];
  if (!isOpen(cwd)) return false;
  for (const [program, ...args] of commands) {
    if (program === "echo" || program === "tr") continue;
    if (program === "git" && folders.some((folder) => mayBeBareRepository(folder, workspace))) return false;
    for (const operand of args.filter((arg) => !arg.startsWith("-"))) {
      // Git also names a file as `HEAD:.env`.
      if (mayHoldSecrets(path.join(workspace, ...operand.split(":")), boundaries)) return false;
      // Resolving a network path would already connect to it.
      if (/^[/\\]{2}/.test(operand)) return false;
      const targets = folders.map((folder) => resolvePath(folder, operand));
      if (!targets.every(isOpen)) return false;
      if (program === "diff" && targets.some((target) => statSync(target, { throwIfNoEntry: false })?.isDirectory()))
        return false;
      if (program === "cd" && folders.push(...targets) > MAX_FOLDERS) return false;
    }
  }
  return true;
}
