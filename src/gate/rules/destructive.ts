import { programName, type Word } from "../script/reading.ts";
import type { Script } from "../script/script.ts";

/** Whether git would discard work that no commit holds. Cleaning needs no grant, so nothing else would ask. */
function discardsWork(args: readonly string[]): boolean {
  const subcommand = args.find((arg, at) => !arg.startsWith("-") && !/^-[Cc]$/.test(args[at - 1] ?? ""));
  const has = (option: RegExp): boolean => args.some((arg) => option.test(arg));
  if (subcommand === "reset") return has(/^--hard$/);
  return subcommand === "clean" && has(/^(-[dqxX]*f|--f)/) && !has(/^(-[dfqxX]*n|--d)/);
}

function forcesRemoval([program, ...args]: readonly Word[]): boolean {
  const name = programName(program?.text ?? "");
  if (name === "remove-item") return args.some(({ text }) => /^-(fo(r(ce?)?)?(:|$)|r?fr?$)/i.test(text));
  if (name === "git") return discardsWork(args.map(({ text }) => text));
  if (name !== "rm") return false;
  const end = args.findIndex(({ text }) => text === "--");
  return args
    .slice(0, end < 0 ? undefined : end)
    .some(({ text, known }) => (known ? /^(-[dirvxIPRW]*f|--f)/.test(text) : text.startsWith("-")));
}

/** For text that did not parse: its words, with no regard to quotes. */
function mentionsForcedRemoval(text: string): boolean {
  return text.split(/[\n;&|]/).some((line) => {
    const bare = line.replace(/["'\\]/g, "");
    const at = bare.search(/\brm\s/);
    return at >= 0 && /\s(-[a-zA-Z]{0,8}f|--f)/.test(bare.slice(at));
  });
}

/** Whether a script holds `rm -f`, `git clean -f` or `git reset --hard`, in any spelling. */
export function isDestructive({ commands, aliases, unread }: Script): boolean {
  return commands.some(forcesRemoval) || aliases.some(forcesRemoval) || unread.some(mentionsForcedRemoval);
}
