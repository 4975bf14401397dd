// Follows a script's commands, to find each one's real program and the folder that it runs in.
import { basename, join, resolve } from "node:path";
import { entryAt } from "../os/files.ts";
import { ancestry, realPath, realPathFrom } from "../os/paths.ts";
import { type Env, userFolders } from "./user-folders.ts";

const ASSIGNMENT = /^(\w+)=(.*)$/s;
const WRAPPERS = /^(env|command|exec|time|nice|nohup|timeout|xargs|corepack)$/;
const PYTHON = /^python[\d.]*$/;

export interface Step {
  /** Its base name. */
  program: string;
  args: string[];
  /** All its words, with the program as it is written and what comes before it. */
  words: string[];
  env: Env;
  cwd: string;
}

/** The file of that name in the folder, or else in the nearest one around it. */
export function nearest(name: string, cwd: string): string | undefined {
  return ancestry(cwd)
    .map((folder) => join(folder, name))
    .find(entryAt);
}

/** Puts in the home folder and the variables that are known, as the shell would. */
export function expand(word: string, env: Env): string {
  return word
    .replace(/(?<=^|=)~(?=\/|$)/, () => userFolders(env).home)
    .replaceAll(/\$(?:\{(\w+)\}|(\w+))/g, (text, braced?: string, bare?: string) => env[braced ?? bare ?? ""] ?? text);
}

/** Skips prefixes such as `NAME=value`, `env`, `timeout 5` and `python -m`, to find the program that does the work. */
function stepOf(words: string[], cwd: string, env: Env): Step {
  const own = { ...env };
  let wrapped = false;
  for (const [index, word] of words.entries()) {
    const [, name, value] = ASSIGNMENT.exec(word) ?? [];
    const program = basename(word);
    if (name) own[name] = value;
    else if (WRAPPERS.test(program) || (PYTHON.test(program) && words[index + 1] === "-m")) wrapped = true;
    else if (!wrapped || !/^[-\d]/.test(word)) return { program, args: words.slice(index + 1), words, env: own, cwd };
  }
  return { program: "", args: [], words, env: own, cwd };
}

/** `commands` come in the order of the script. A `cd` or an `export` applies to those after it. */
export function followScript(commands: readonly string[][], cwd: string, env: Env): Step[] {
  const current: Env = { ...env, PWD: cwd };
  let folder = cwd;
  return commands.map((written) => {
    const words = written.map((word) => expand(word, current));
    const step = stepOf(words, folder, current);
    const { program, args } = step;
    if (program === "cd" || program === "pushd") {
      const [from, to] = [current.PWD ?? cwd, args.at(-1) ?? userFolders(env).home];
      // Unlike the kernel, the shell applies `..` to the path as it was written, unless it is given `-P`.
      const pwd = to === "-" ? (current.OLDPWD ?? from) : (args.includes("-P") ? realPathFrom : resolve)(from, to);
      Object.assign(current, { OLDPWD: from, PWD: pwd });
      folder = realPath(pwd);
    }
    for (const arg of program === "export" ? args : []) {
      const [, name, value] = ASSIGNMENT.exec(arg) ?? [];
      if (name) current[name] = value;
    }
    return step;
  });
}
