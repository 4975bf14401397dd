import { programName, type Word } from "../script/command.ts";
import type { Script } from "../script/script.ts";

/** Whether git would discard work that no commit holds. A `git` grant is for commits, so nothing else would ask. */
function discardsWork(args: readonly string[]): boolean {
  const at = args.findIndex((arg, index) => !arg.startsWith("-") && !/^-[Cc]$/.test(args[index - 1] ?? ""));
  const has = (option: RegExp): boolean => args.slice(at + 1).some((arg) => option.test(arg));
  switch (args[at]) {
    case "reset":
      return has(/^--hard$/);
    case "clean":
      return has(/^(-[dqxX]*f|--f)/) && !has(/^(-[dfqxX]*n|--d)/);
    case "checkout":
    case "switch":
      return has(/^(--|\.|-q?fq?|--force|--discard-changes)$/);
    case "restore":
      return has(/^(-S?W|--worktree)/) || !has(/^(-S|--staged)$/);
    case "stash":
      return /^(drop|clear)$/.test(args[at + 1] ?? "");
    default:
      return false;
  }
}

function destroys([program, ...args]: readonly Word[]): boolean {
  const name = programName(program?.text ?? "");
  if (name === "remove-item") return args.some(({ text }) => /^-((fo(r(ce?)?)?|r(ec?\w*)?)(:|$)|r?fr?$)/i.test(text));
  if (name === "git") return discardsWork(args.map(({ text }) => text));
  if (name === "find") return args.some(({ text }) => text === "-delete");
  if (name !== "rm") return false;
  const end = args.findIndex(({ text }) => text === "--");
  return args
    .slice(0, end < 0 ? undefined : end)
    .some(({ text, known }) => (known ? /^(-[divxIPW]*[frR]|--[fr])/.test(text) : text.startsWith("-")));
}

/** Looks for `rm -r` or `rm -f` in text that did not parse, ignoring quotes. */
function mentionsRemoval(text: string): boolean {
  return text.split(/[\n;&|]/).some((line) => {
    const bare = line.replace(/["'\\]/g, "");
    const at = bare.search(/\brm\s/);
    return at >= 0 && /\s(-[a-zA-Z]{0,8}[frR]|--[fr])/.test(bare.slice(at));
  });
}

/** Whether a script deletes by force or recursively, or has git discard work, in any spelling. */
export function isDestructive({ commands, aliases, unparsed }: Script): boolean {
  return commands.some(destroys) || aliases.some(destroys) || unparsed.some(mentionsRemoval);
}
