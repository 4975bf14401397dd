// What a git command discards. A `git` grant is for commits, so nothing else would ask.
import type { Word } from "../script/command.ts";

/** An empty list of pathspecs means all files. */
interface Discarded {
  /** The pathspecs whose files in the work tree are deleted or overwritten. */
  files: Word[] | undefined;
  /** The pathspecs whose staged versions are replaced. */
  staged: Word[] | undefined;
  /** Those that git changes to first. */
  folders: Word[];
  /** A word that leaves open which files or which repository is meant. */
  unclear: string | undefined;
}

/** `onlyInGit` is what only git holds, as a clause that follows "It". */
export type GitLoss = { onlyInGit: string } | Discarded;

interface GitArguments {
  /** Whether any of these options is given. Git takes the start of a long option for the whole. */
  has: (...options: string[]) => boolean;
  /** Before any `--`. */
  operands: Word[];
  /** After `--`. Undefined if there is none. */
  paths: Word[] | undefined;
}

const GLOBAL_WITH_VALUE = /^(-[Cc]|--(git-dir|work-tree|namespace|config-env|attr-source))$/;
const HARMLESS_GLOBAL = /^(-C|-P|--no-pager|--no-optional-locks|--literal-pathspecs)$/;
/** The options that take a value, where it could be mistaken for an operand or for more options. */
const WITH_VALUE = new Map(
  Object.entries({
    checkout: ["-b", "-B", "--orphan", "--conflict"],
    clean: ["-e", "--exclude"],
    push: ["-o", "--push-option"],
    restore: ["-s", "--source", "--conflict"],
    switch: ["-c", "-C"],
    tag: ["-m", "-F", "-u", "--message"],
  }),
);

const STAGED = "may reset or overwrite staged changes";
const UNREACHABLE = "deletes commits and files that no branch leads to";

function readArguments(args: readonly Word[], withValue: readonly string[]): GitArguments {
  const [options, operands] = [[] as string[], [] as Word[]];
  const end = args.findIndex(({ text }) => text === "--");
  const before = args.slice(0, end < 0 ? undefined : end);
  for (let word; (word = before.shift());) {
    const { text } = word;
    if (!/^-./.test(text)) operands.push(word);
    else if (text.startsWith("--")) {
      options.push(text.replace(/=.*/s, ""));
      if (withValue.includes(text)) before.shift();
    } else {
      const letters = Array.from(text.slice(1), (letter) => `-${letter}`);
      const valued = letters.findIndex((letter) => withValue.includes(letter));
      options.push(...letters.slice(0, valued + 1 || undefined));
      if (valued === letters.length - 1) before.shift();
    }
  }
  const has = (...wanted: string[]): boolean =>
    wanted.some((name) =>
      options.some((given) => name === given || (given.startsWith("--") && name.startsWith(given))),
    );
  return { has, operands, paths: end < 0 ? undefined : args.slice(end + 1) };
}

function onlyInGit(command: string, { has, operands }: GitArguments): string | false {
  const words = operands.map(({ text }) => text);
  const does = (...actions: string[]): boolean => actions.includes(words[0] ?? "");
  const isForced = has("-f", "--force");
  switch (command) {
    case "reset":
      return has("--hard", "--merge", "--keep") && STAGED;
    case "checkout":
      if (has("-B")) return "may overwrite a branch";
      return (isForced || (words.length > 0 && has("--pathspec-from-file"))) && STAGED;
    case "switch":
      if (isForced || has("--discard-changes")) return STAGED;
      return has("-C", "--force-create") && "may overwrite a branch";
    case "mv":
      return isForced && STAGED;
    case "read-tree":
      return STAGED;
    case "update-index":
      return has("--force-remove", "--cacheinfo", "--index-info") && STAGED;
    case "am":
    case "cherry-pick":
    case "merge":
    case "rebase":
    case "revert":
      return has("--abort", "--skip") && STAGED;
    case "stash":
      return does("drop", "clear") && "drops a stash";
    case "branch":
      return (isForced || has("-D", "-M", "-C")) && "deletes or overwrites a branch by force";
    case "tag":
      return (isForced || has("-d", "--delete")) && "deletes or overwrites a tag";
    case "update-ref":
      return "deletes or overwrites a ref";
    case "notes":
      return (isForced || does("remove", "prune")) && "deletes or overwrites notes";
    case "fetch":
    case "pull": {
      const toLocal = words.slice(1).filter((refspec) => /:(?!refs\/remotes\/)./.test(refspec));
      return toLocal.some((refspec) => isForced || refspec.startsWith("+")) && "may overwrite a branch";
    }
    case "push":
      return (
        (has("-f", "--force-with-lease", "-d", "--delete", "--mirror", "--prune") ||
          words.some((word) => /^(\+|:.)/.test(word))) &&
        !has("-n", "--dry-run") &&
        "overwrites or deletes commits of the remote"
      );
    case "reflog":
      return does("expire", "delete", "drop") && "deletes entries of the reflog";
    case "gc":
      return has("--prune") && UNREACHABLE;
    case "prune":
      return !has("-n", "--dry-run") && UNREACHABLE;
    case "repack":
      return has("-a") && has("-d") && UNREACHABLE;
    case "lfs":
      return does("prune") && "deletes old versions of large files";
    case "filter-branch":
    case "filter-repo":
      return "rewrites the whole history";
    case "worktree":
      return does("remove", "prune") && "removes a worktree with its staged changes and its reflog";
    case "submodule":
      return (
        (does("deinit") ||
          (does("update") && isForced) ||
          (does("foreach") && /\b(reset|clean|checkout|restore|rm)\b/.test(words.join(" ")))) &&
        "discards a submodule's changes"
      );
    default:
      return false;
  }
}

function discardedBy(command: string, { has, operands, paths }: GitArguments): Partial<Discarded> {
  const all = [...operands, ...(paths ?? [])];
  switch (command) {
    case "clean":
      return has("-n", "--dry-run") ? {} : { files: all };
    case "rm":
      if (!has("-f", "--force") || has("-n", "--dry-run")) return {};
      return has("--cached") ? { staged: all } : { files: all, staged: all };
    case "reset":
      return has("--soft") ? {} : { staged: paths ?? operands.slice(operands[0]?.text === "HEAD" ? 1 : 0) };
    case "restore":
      if (!has("-S", "--staged")) return { files: all };
      return has("-W", "--worktree") ? { files: all, staged: all } : { staged: all };
    case "checkout":
      // Files that are taken from a commit replace the staged ones too. With no `--`, the first word may be a file.
      if (operands.length > (paths ? 0 : 1)) return { files: paths ?? all, staged: paths ?? all.slice(1) };
      return paths || operands[0]?.text === "." ? { files: all } : {};
    default:
      return {};
  }
}

/** `args` are the words after `git`. */
export function gitLossOf(args: readonly Word[]): GitLoss | undefined {
  const at = args.findIndex(({ text }, n) => !text.startsWith("-") && !GLOBAL_WITH_VALUE.test(args[n - 1]?.text ?? ""));
  const command = args[at]?.text;
  if (command === undefined) return undefined;
  const globals = args.slice(0, at);
  if (globals.some(({ text }) => /^gc\..*expire/i.test(text))) return { onlyInGit: UNREACHABLE };
  const parsed = readArguments(args.slice(at + 1), WITH_VALUE.get(command) ?? []);
  const held = onlyInGit(command, parsed);
  if (held) return { onlyInGit: held };
  const { files, staged } = discardedBy(command, parsed);
  if (!files && !staged) return undefined;
  const unclear =
    globals.find(({ text }) => text.startsWith("-") && !HARMLESS_GLOBAL.test(text))?.text ??
    ["--pathspec-from-file", "--recurse-submodules"].find((option) => parsed.has(option)) ??
    files?.find(({ text }) => /^:|[*?[\\]/.test(text))?.text;
  return { files, staged, folders: globals.filter((_, n) => globals[n - 1]?.text === "-C"), unclear };
}
