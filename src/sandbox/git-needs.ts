import { basename, dirname, join, resolve } from "node:path";
import { anyOf } from "../base/word-lists.ts";
import { entriesOf, entryAt, readSmallFile } from "../os/files.ts";
import { ancestry, realPath, realPathFrom } from "../os/paths.ts";
import type { Access } from "../protocol/app/access.ts";
import { expand, type Step } from "./programs.ts";
import { commonFolder, gitFolderOf } from "./repositories.ts";

/** An option matches with its value too, as in `--contains=HEAD`. */
const oneOf = (words: string): RegExp => new RegExp(`^${anyOf(words)}(=.*)?$`);

const WRITES = oneOf(`add am bisect checkout cherry-pick commit commit-tree fetch filter-branch gc maintenance merge mv
  pack-refs prune pull push read-tree rebase repack replace reset restore revert rm sparse-checkout stage switch
  update-index update-ref write-tree`);
const GLOBAL_WITH_VALUE = /^(-C|-c|--git-dir|--work-tree|--namespace|--config-env)$/;
const CREATION_WITH_VALUE =
  /^(-[bcjou]|--(branch|initial-branch|origin|depth|config|jobs|filter|template|reference|object-format|shallow-since))$/;
const LISTS = oneOf("-l --list --contains --no-contains --merged --no-merged --points-at --verify");

const operands = (args: string[]): string[] => args.filter((arg) => !arg.startsWith("-"));

/** Whether a git subcommand writes to the repository. For some, that depends on the arguments. */
function writes(subcommand: string, args: string[]): boolean {
  const [verb = ""] = operands(args);
  const has = (options: RegExp): boolean => args.some((arg) => options.test(arg));
  switch (subcommand) {
    case "branch":
    case "tag":
      return verb !== "" && !has(LISTS);
    case "stash":
      return !oneOf("list show").test(verb);
    case "worktree":
    case "submodule":
    case "notes":
    case "remote":
      return verb !== "" && !oneOf("list show status summary foreach get-url").test(verb);
    case "reflog":
      return oneOf("expire delete").test(verb);
    case "lfs":
      return oneOf("fetch pull checkout prune").test(verb);
    case "symbolic-ref":
      return operands(args).length > 1;
    case "apply":
      return has(oneOf("--index --cached --3way -3"));
    case "hash-object":
      return has(oneOf("-w"));
    default:
      return WRITES.test(subcommand);
  }
}

/** The folder that `git init` or `git clone` makes a checkout of. */
function newCheckout(subcommand: string, args: string[], cwd: string): string {
  const [first = "", second] = operands(args.filter((_, index) => !CREATION_WITH_VALUE.test(args[index - 1] ?? "")));
  const cloned = basename(first.replace(/\/?(\.git)?\/*$/, "").replace(/.*:/, ""));
  return realPathFrom(cwd, subcommand === "init" ? first : (second ?? cloned));
}

/** Whether `git config` changes the repository's own file. */
function setsOption(args: string[]): boolean {
  const has = (options: string): boolean => args.some((arg) => oneOf(options).test(arg));
  if (has("--global --system -f --file --blob -l --list --get --get-all --get-regexp --get-urlmatch")) return false;
  const [verb = "", ...rest] = operands(args.filter((_, at) => !/^--(type|default)$/.test(args[at - 1] ?? "")));
  if (oneOf("get list").test(verb)) return false;
  return rest.length > 0 || has("--unset --unset-all --remove-section -e --edit");
}

function hasReference(gitFolder: string, name: string): boolean {
  return (
    !!entryAt(join(gitFolder, name))?.isFile() || readSmallFile(join(gitFolder, "packed-refs")).includes(` ${name}\n`)
  );
}

const remotesOf = (gitFolder: string): string[] => [
  ...new Set(["origin", ...entriesOf(join(gitFolder, "refs/remotes"))]),
];

/** Switching to a branch that only a remote has makes a local one that tracks it. */
function isOnlyRemote(branch: string, gitFolder: string): boolean {
  return (
    branch !== "HEAD" &&
    !hasReference(gitFolder, `refs/heads/${branch}`) &&
    remotesOf(gitFolder).some((remote) => hasReference(gitFolder, `refs/remotes/${remote}/${branch}`))
  );
}

/** Whether a git subcommand writes to the repository's configuration or hooks. */
function changesSettings(subcommand: string, args: string[], gitFolder: string): boolean {
  const [verb = ""] = operands(args);
  const has = (options: string): boolean => args.some((arg) => oneOf(options).test(arg));
  // A branch that starts from a remote one tracks it.
  const tracks = (): boolean =>
    has("-t --track") ||
    (!has("--no-track") &&
      operands(args).some((arg) => remotesOf(gitFolder).some((remote) => arg.startsWith(`${remote}/`))));
  switch (subcommand) {
    case "config":
      return setsOption(args);
    case "remote":
      return oneOf("add remove rm rename set-url set-branches").test(verb);
    case "push":
    case "pull":
    case "fetch":
      return args.some((arg) => arg === "--set-upstream" || (subcommand === "push" && /^-[a-z]*u[a-z]*$/.test(arg)));
    case "branch":
      return (
        has("-u --set-upstream-to --unset-upstream -m -M --move") ||
        (!has("-d -D -r -a") && writes(subcommand, args) && tracks())
      );
    case "checkout":
    case "switch":
    case "worktree":
      if (subcommand === "worktree" && oneOf("remove prune move repair").test(verb)) return true;
      if (has("-b -B -c -C --create")) return tracks();
      return has("-t --track") || (!args.includes("--") && isOnlyRemote(operands(args).at(-1) ?? "", gitFolder));
    case "submodule":
      return oneOf("add init deinit sync set-url").test(verb) || has("--init");
    case "sparse-checkout":
      return oneOf("init set disable").test(verb);
    case "lfs":
      return oneOf("install uninstall update").test(verb);
    default:
      return false;
  }
}

/** Programs that put hooks in place, also behind `npx`, `uv run` and the like. */
const HOOK_INSTALLER =
  /^((npx|bunx|uvx|pipx run|(npm|pnpm|yarn|bun|uv|poetry|bundle)( (exec|run|dlx))?) )?((husky|simple-git-hooks)(@\S+)?( init| install|$)|(pre[-_]commit|prek|lefthook) (un)?install( |$)|overcommit$)/;
const FILE_WRITER = oneOf("cp mv ln install chmod tee touch rm mkdir");
const SETTINGS_PATH = /^(.*\/\.git)\/(config$|hooks(\/|$))/;

/** `created` has the checkouts that earlier commands of the script make. */
function gitFolderAround(folder: string, created: ReadonlySet<string>): string[] {
  return ancestry(folder)
    .flatMap((checkout) => (created.has(checkout) ? join(checkout, ".git") : (gitFolderOf(checkout) ?? [])))
    .slice(0, 1);
}

const need = (type: "git" | "gitSettings", paths: string[]): Access[] => paths.map((path) => ({ type, path }));

function neededByGit({ args: argv, cwd, env }: Step, created: Set<string>): Access[] {
  let [folder, named, at] = [cwd, env.GIT_DIR, 0];
  for (; argv[at]?.startsWith("-"); at++) {
    const option = argv[at] ?? "";
    const value = GLOBAL_WITH_VALUE.test(option) ? (argv[++at] ?? "") : option.slice(option.indexOf("=") + 1);
    if (option === "-C") folder = realPathFrom(folder, value);
    if (option.startsWith("--git-dir")) named = value;
  }
  const [subcommand = "", ...args] = argv.slice(at);
  if (args[0] === "--help" || args[0] === "-h") return [];
  if (subcommand === "init" || subcommand === "clone") {
    if (args.includes("--bare") || args.includes("--mirror")) return [];
    const checkout = newCheckout(subcommand, args, folder);
    created.add(checkout);
    return need("git", [join(checkout, ".git")]);
  }
  const [gitFolder] = named ? [commonFolder(realPathFrom(folder, named))] : gitFolderAround(folder, created);
  if (!gitFolder) return [];
  return [
    ...(writes(subcommand, args) ? need("git", [gitFolder]) : []),
    ...(changesSettings(subcommand, args, gitFolder) ? need("gitSettings", [gitFolder]) : []),
  ];
}

/** A worktree's `.git` file says where its settings are, so it is read-only like them. */
function settingsOfRemoved({ program, args, cwd }: Step): string[] {
  return (program === "rm" ? operands(args) : [])
    .map((path) => realPathFrom(cwd, path))
    .filter((path) => entryAt(join(path, ".git"))?.isFile() && entryAt(join(dirname(path), ".git")))
    .flatMap((path) => gitFolderOf(path) ?? []);
}

/** The grants that a script needs to change repositories. `outputs` are the files that it redirects to. */
export function gitNeeds(steps: readonly Step[], outputs: readonly string[]): Access[] {
  const created = new Set<string>();
  const intoGit = outputs.filter((file) => file.includes(".git/"));
  return steps.flatMap((step) => {
    const { program, args, cwd, env } = step;
    const files = [...(FILE_WRITER.test(program) ? operands(args).slice(-1) : []), ...intoGit];
    const written = files
      .flatMap((file) => SETTINGS_PATH.exec(resolve(cwd, expand(file, env)))?.[1] ?? [])
      .flatMap((folder) => (entryAt(folder) || created.has(dirname(folder)) ? realPath(folder) : []));
    const installsHooks = HOOK_INSTALLER.test([program, ...operands(args)].join(" "));
    return [
      ...(program === "git" ? neededByGit(step, created) : []),
      ...need("gitSettings", installsHooks ? gitFolderAround(cwd, created) : [...written, ...settingsOfRemoved(step)]),
    ];
  });
}
