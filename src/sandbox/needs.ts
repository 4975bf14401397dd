// Predicts what commands will need outside the workspace. A command that fails is never run again, so its grants must
// be asked for before it starts.
import { basename, join, resolve } from "node:path";
import { entryAt } from "../os/files.ts";
import { ancestry, realPath, realPathFrom } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import { cacheFolders, type CacheName } from "./caches.ts";
import { gitFoldersWritten } from "./git-needs.ts";

type Env = NodeJS.ProcessEnv;

const ASSIGNMENT = /^(\w+)=(.*)$/s;
const WRAPPERS = /^(env|command|exec|time|nice|nohup|timeout|xargs|corepack|python[\d.]*)$/;
/** Options whose value could be taken for the subcommand. */
const TAKES_VALUE =
  /^(-[CFw]|--(prefix|dir|cwd|filter|workspace|directory|project|registry|manifest-path|cache|python))$/;
const PROCESS_TOOLS = /^(ps|pstree|top|pgrep|pidof|lsof|fuser|kill|pkill|killall)$/;
const HELP_OR_VERSION = /^(--help|-h|--version)$/;

/** Each program's cache, and the subcommands that write to it. A leading space stands for the bare program. */
const CACHE_WRITERS: Record<string, [CacheName, string]> = {
  npm: ["npm", "install i in add ci clean-install install-test it update up upgrade dedupe create cache"],
  pnpm: ["pnpm", "install i add update up upgrade remove rm uninstall dedupe fetch dlx create import store"],
  yarn: ["yarn", " install add up upgrade remove dedupe dlx create"],
  bun: ["bun", "install i add update remove x create"],
  deno: ["deno", "install add cache"],
  pip: ["pip", "install download wheel"],
  uv: ["uv", "sync add remove lock pip"],
  poetry: ["poetry", "install sync add update lock"],
  cargo: ["cargo", "fetch add update install vendor generate-lockfile"],
  go: ["go", "get mod install"],
  composer: ["composer", "install update require create-project"],
  dotnet: ["nuget", "restore add"],
};

function cacheWritten(program: string, args: string[], cwd: string): CacheName | undefined {
  if (args.some((arg) => HELP_OR_VERSION.test(arg))) return undefined;
  const words = args.filter((arg, index) => !/^[-+]/.test(arg) && !TAKES_VALUE.test(args[index - 1] ?? ""));
  const [subcommand = ""] = words;
  if (subcommand === "" && args.includes("-v")) return undefined;
  // Gradle takes locks in its home for every task.
  if (/^gradlew?$/.test(program)) return "gradle";
  if (/^mvnw?$/.test(program))
    return words.some((goal) => /^(install|deploy|dependency:.*)$/.test(goal)) ? "maven" : undefined;
  if (program === "npx") {
    const installed = ancestry(cwd).some((folder) => entryAt(join(folder, "node_modules/.bin", subcommand)));
    return installed ? undefined : "npm";
  }
  const name = program.replace(/^pip[\d.]+$/, "pip");
  const [cache, subcommands] = Object.hasOwn(CACHE_WRITERS, name) ? (CACHE_WRITERS[name] ?? []) : [];
  return subcommands?.split(" ").includes(subcommand) ? cache : undefined;
}

/** Skips prefixes such as `NAME=value`, `env`, `timeout 5` and `python -m`, to find the program that does the work. */
function programOf(argv: string[], env: Env): { program: string; args: string[]; env: Env } {
  const own = { ...env };
  let wrapped = false;
  for (const [index, word] of argv.entries()) {
    const [, name, value] = ASSIGNMENT.exec(word) ?? [];
    if (name) own[name] = value;
    else if (WRAPPERS.test(basename(word))) wrapped = true;
    else if (!wrapped || !/^[-\d]/.test(word))
      return { program: basename(word), args: argv.slice(index + 1), env: own };
  }
  return { program: "", args: [], env: own };
}

/** Whether one of the commands lists processes or sends them a signal. */
export function looksAtProcesses(commands: string[][]): boolean {
  return commands.some((argv) => PROCESS_TOOLS.test(programOf(argv, {}).program));
}

/** The `git` and `folder` grants that a script's commands, given in order, will need. A `cd` among them is followed. */
export function foreseeAccess(commands: string[][], cwd: string, env: Env): Access[] {
  const needs = new Map<string, Access>();
  const created = new Set<string>();
  const need = (type: "git" | "folder", path: string): void => void needs.set(`${type} ${path}`, { type, path });
  let [pwd, folder] = [cwd, cwd];
  for (const argv of commands) {
    const { program, args, env: own } = programOf(argv, env);
    if (program === "cd" || program === "pushd") {
      // Unlike the kernel, the shell applies `..` to the path as it was written, unless it is given `-P`.
      pwd = (args.includes("-P") ? realPathFrom : resolve)(pwd, args.at(-1) ?? ".");
      folder = realPath(pwd);
    }
    if (program === "git") for (const path of gitFoldersWritten(args, folder, own, created)) need("git", path);
    const cache = cacheWritten(program, args, folder);
    for (const path of cache ? cacheFolders(own)[cache] : []) need("folder", realPath(path));
  }
  return [...needs.values()];
}
