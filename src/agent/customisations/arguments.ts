// Puts what the person typed after `/name` into the text of a skill or a command.
import { basename } from "node:path";
import { assignArguments, splitArguments } from "../../base/typed-arguments.ts";
import { inputNamesIn, type Prompt } from "./definitions.ts";

/** What can follow a `$`. `$1.50` and `$1,000` are sums of money. */
const PLACEHOLDER = /ARGUMENTS\[\d+\]|\d(?![.,]?\w)|[A-Za-z_]\w*|\{[^{}\n]{1,200}\}/;
/** Copilot's variables for the editor's state, and an input that was left open. */
const UNFILLED = /\$\{(?:file|fileBasename|fileDirname|selection|selectedText|input:[^{}\n]+)\}/;
const SHELL_SNIPPET = /(?<!\S)!`[^`\n]+`|^[ \t]*```!/m;
const RELATIVE_LINK = /\]\(\.{1,2}\//;
const NOT_RUN =
  "The commands marked with ! have not been run. First run each with exec_command, and read its output in its place.";
const FORKED = "If you have the agent tool, leave this work to an agent, with all that follows as its prompt.";
const NOT_FILLED =
  "Where it has ${file}, ${selection} or ${input:…} for a value, take that from the user's message or open files, or else ask.";

/** A name from the header may hold a hyphen, which ends any other. */
function placeholderPattern({ argumentNames }: Prompt): RegExp {
  const declared = argumentNames.toSorted((a, b) => b.length - a.length).map((name) => `${name}\\b`);
  return new RegExp(`\\\\?\\$(?:${[...declared, PLACEHOLDER.source].join("|")})`, "g");
}

/** Copilot's users write a sentence after the name. So words fill several inputs only if there is one for each. */
function inputValues(names: readonly string[], typed: string): Map<string, string> {
  const words = splitArguments(typed);
  const given = names.filter((name) => words.some((word) => word.startsWith(`${name}=`)));
  const isClear = names.length - given.length === 1 || words.length === names.length;
  return assignArguments(isClear ? names : given, typed);
}

/**
 * The prompt's text with its placeholders filled, in one pass, so that an argument is never read as one. A placeholder
 * that has no value stays as it is. `typed` is undefined where the prompt was not called with `/name`.
 */
export function fillIn(prompt: Prompt, workspace: string, typed?: string): string {
  const { body, folder, argumentNames, hasNumberedArguments } = prompt;
  const words = splitArguments(typed ?? "");
  const pattern = placeholderPattern(prompt);
  const placeholders = Array.from(body.matchAll(pattern), ([found]) => found.slice(1));
  const inputs = inputValues(inputNamesIn(body), typed ?? "");
  // Claude Code counts from $0 now, and used to count from $1, as Codex does. A text with no $0 is of the older kind.
  const first = placeholders.some((each) => each === "0" || each.startsWith("ARGUMENTS[")) ? 0 : 1;
  const fixed = new Map([
    ["ARGUMENTS", typed],
    ["{CLAUDE_SKILL_DIR}", folder],
    ["{CLAUDE_PROJECT_DIR}", workspace],
    ["{workspaceFolder}", workspace],
    ["{workspaceFolderBasename}", basename(workspace)],
  ]);
  function valueOf(name: string): string | undefined {
    if (/^\d$/.test(name)) return hasNumberedArguments ? words[Number(name) - first] : undefined;
    if (name.startsWith("ARGUMENTS[")) return words[Number(name.slice("ARGUMENTS[".length, -1))];
    const [input] = inputNamesIn(`$${name}`);
    if (input !== undefined) return inputs.get(input);
    // Codex fills `$FILE` from `FILE=value`.
    const assigned = prompt.kind === "command" ? words.find((word) => word.startsWith(`${name}=`)) : undefined;
    return fixed.get(name) ?? assigned?.slice(name.length + 1) ?? words[argumentNames.indexOf(name)];
  }
  const text = body.replace(pattern, (found) => (found.startsWith("\\") ? found : (valueOf(found.slice(1)) ?? found)));
  const hasFiles = prompt.kind === "skill" || RELATIVE_LINK.test(body);
  // The model runs shell snippets, so each meets the gate like any other command.
  return [
    prompt.isForked && FORKED,
    hasFiles && `Its relative paths start at ${JSON.stringify(folder)}.`,
    SHELL_SNIPPET.test(body) && NOT_RUN,
    UNFILLED.test(text) && NOT_FILLED,
    text,
  ]
    .filter(Boolean)
    .join("\n\n");
}
