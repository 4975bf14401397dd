// What a script deletes or discards, as far as its text shows.
import { clip } from "../../base/text.ts";
import { commandsOfCmd } from "../script/cmd.ts";
import { literal, programName, type Word } from "../script/command.ts";
import type { Script } from "../script/script.ts";
import { gitLossOf } from "./git-losses.ts";
import { type Operands, resolveOperands, resolveUnstaged, type Unstaged } from "./operands.ts";

/**
 * Either the reason to ask in any case, or all that may be lost: what the resolved `paths` hold, and staged versions.
 * There are no `paths` if it deletes no file.
 */
export type Loss = { why: string } | { paths: string[] | undefined; unstaged: Unstaged[] };

type Deletion = { why: string } | { files?: Operands; staged?: Operands };

const HERE = [literal(".")];
/** A lock that git left behind is no loss. */
const IN_GIT_FOLDER = /(^|[\\/])\.git($|[\\/](?!.*\.lock$))/i;
const REMOVES = new Set(["rm", "rmdir", "unlink", "mv", "shred", "truncate"]);
const FORCES_REMOVE_ITEM = /^-((fo(r(ce?)?)?|r(ec?\w*)?)(:|$)|r?fr?$)/i;
/** As in `$_.Delete()` and `[IO.Directory]::Delete(…)`. */
const DOTNET_DELETE = /^(\$.*\.|\.|\[.*\]::)delete(directory|file)?$/;
/** These make `find` leave its starting points, or run something. */
const FIND_STRAYS = /^-([HL]|follow|files0-from|f|(exec|ok)(dir)?)$/;

/** `because` is a clause that says why the text does not show what is lost. */
export const mayNotBeCovered = (because: string): string =>
  `It deletes files or discards changes that undo may not cover, because ${because}.`;

const unclear = (word: string): { why: string } => ({
  why: mayNotBeCovered(`\`${clip(word, 120)}\` leaves open which they are`),
});

function byRm(args: readonly Word[]): Deletion | undefined {
  const end = args.findIndex(({ text }) => text === "--");
  const before = args.slice(0, end < 0 ? undefined : end);
  const isForced = before.some(({ text, known }) =>
    known ? /^(-[divxIPW]*[frR]|--[fr])/.test(text) : text.startsWith("-"),
  );
  // Some systems take whatever follows the first operand for a name.
  const first = args.findIndex(({ text, known }, at) => !known || !/^-./.test(text) || (end >= 0 && at > end));
  return isForced ? { files: { operands: first < 0 ? [] : args.slice(first) } } : undefined;
}

function byFind(args: readonly Word[]): Deletion | undefined {
  if (!args.some(({ text }) => text === "-delete")) return undefined;
  const stray = args.find(({ text, known }) => !known || FIND_STRAYS.test(text));
  if (stray) return unclear(stray.text);
  const starts = args.slice(
    0,
    args.findIndex(({ text }) => /^(-.|[(!]$)/.test(text)),
  );
  // An option such as `-P` can come before the starting points.
  if (starts.length === 0 && /^-(-|[A-Z]\w*|[dsx])$/.test(args[0]?.text ?? "")) return unclear(args[0]?.text ?? "");
  return { files: { operands: starts.length > 0 ? starts : HERE } };
}

function byGit(args: readonly Word[]): Deletion | undefined {
  const loss = gitLossOf(args);
  if (!loss) return undefined;
  if ("onlyInGit" in loss) return { why: `It ${loss.onlyInGit}. Undo does not cover what only git holds.` };
  if (loss.unclear !== undefined) return unclear(loss.unclear);
  const { files, staged, folders: within } = loss;
  return {
    files: files && { operands: files.length > 0 ? files : HERE, within },
    staged: staged && { operands: staged, within },
  };
}

function deletesInCmd([program, ...args]: readonly Word[]): boolean {
  // cmd also ends the name of one of its own commands at a dot or a backslash.
  const name = /^\w*/.exec(program?.text.toLowerCase() ?? "")?.[0] ?? "";
  return /^(del|erase)$/.test(name) || (/^(rd|rmdir)$/.test(name) && args.some(({ text }) => /^\/s|%/i.test(text)));
}

function deletesOnWindows(name: string, args: readonly Word[]): boolean {
  // A computed word, which a pipe adds too, may be any number of paths or `-Recurse`.
  if (name === "remove-item") return args.some(({ text, known }) => !known || FORCES_REMOVE_ITEM.test(text));
  if (name === "cmd") return commandsOfCmd(args).some(({ words }) => deletesInCmd(words));
  if (name === "robocopy") return args.some(({ text }) => /^[/-](mir|purge)$/i.test(text));
  return DOTNET_DELETE.test(name);
}

function deletionBy([program, ...args]: readonly Word[]): Deletion | undefined {
  const name = programName(program?.text ?? "");
  if (REMOVES.has(name) && args.some(({ text }) => IN_GIT_FOLDER.test(text)))
    return { why: "It removes or replaces files of a .git folder. Undo does not cover what only git holds." };
  if (deletesOnWindows(name, args)) return { why: mayNotBeCovered("the paths of PowerShell and cmd are not followed") };
  return name === "git" ? byGit(args) : name === "find" ? byFind(args) : name === "rm" ? byRm(args) : undefined;
}

/** Looks for `rm -r` or `rm -f` in text that did not parse, ignoring quotes. */
function mentionsRemoval(text: string): boolean {
  return text.split(/[\n;&|]/).some((line) => {
    const bare = line.replace(/["'\\]/g, "");
    const at = bare.search(/\brm\s/);
    return at >= 0 && /\s(-[a-zA-Z]{0,8}[frR]|--[fr])/.test(bare.slice(at));
  });
}

/** What a script that starts in `cwd` deletes by force or recursively, or has git discard, in any spelling. */
export function lossOf(script: Script, cwd: string): Loss | undefined {
  const deletions = new Map<Word[], Operands>();
  const unstagings: Operands[] = [];
  for (const command of [...script.commands, ...script.aliases]) {
    const deletion = deletionBy(command);
    if (deletion && "why" in deletion) return deletion;
    if (deletion?.files) deletions.set(command, deletion.files);
    if (deletion?.staged) unstagings.push(deletion.staged);
  }
  if (script.unparsed.some(mentionsRemoval)) return { why: mayNotBeCovered("the script does not parse") };
  if (deletions.size === 0 && unstagings.length === 0) return undefined;
  const files = deletions.size > 0 ? resolveOperands(script, deletions, cwd) : { paths: undefined };
  if ("doubt" in files) return { why: mayNotBeCovered(files.doubt) };
  const staged = unstagings.length > 0 ? resolveUnstaged(script, unstagings, cwd) : { unstaged: [] };
  return "doubt" in staged ? { why: mayNotBeCovered(staged.doubt) } : { ...files, ...staged };
}
