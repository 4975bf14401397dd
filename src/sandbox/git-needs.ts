import { basename, join } from "node:path";
import { ancestry, realPathFrom } from "../os/paths.ts";
import { commonFolder, gitFolderOf } from "./repositories.ts";

const oneOf = (words: string): RegExp => new RegExp(`^(${words.trim().split(/\s+/).join("|")})(=.*)?$`);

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

/** The git folders that a git command writes in. `created` carries the new checkouts from one command to the next. */
export function gitFoldersWritten(argv: string[], cwd: string, env: NodeJS.ProcessEnv, created: Set<string>): string[] {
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
    return [join(checkout, ".git")];
  }
  if (!writes(subcommand, args)) return [];
  if (named) return [commonFolder(realPathFrom(folder, named)) ?? []].flat();
  return ancestry(folder)
    .flatMap((checkout) => (created.has(checkout) ? join(checkout, ".git") : (gitFolderOf(checkout) ?? [])))
    .slice(0, 1);
}
