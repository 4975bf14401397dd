// Puts what the person typed after `/name` into the text of a skill or a command.
import { basename } from "node:path";
import { assignArguments, splitArguments } from "../../base/typed-arguments.ts";
import type { Prompt } from "./definitions.ts";

/** `$1.50` and `$1,000` are sums of money. */
const PLACEHOLDER = /\\?\$(?:ARGUMENTS\[\d+\]|\d(?![.,]?\w)|[A-Za-z_]\w*|\{[^{}\n]{1,200}\})/g;
const INPUT = /^\{input:([^:}]+)/;
const SHELL_SNIPPET = /(?<!\S)!`[^`\n]+`|^[ \t]*```!/m;
const RELATIVE_LINK = /\]\(\.{1,2}\//;
const NOT_RUN =
  "The commands marked with ! have not been run. First run each with exec_command, and read its output in its place.";

/**
 * The prompt's text with its placeholders filled, in one pass, so that an argument is never read as one. A placeholder
 * that has no value stays as it is. `typed` is undefined where the prompt was not called with `/name`.
 */
export function fillIn(prompt: Prompt, workspace: string, typed?: string): string {
  const { body, folder, argumentNames, hasNumberedArguments } = prompt;
  const words = splitArguments(typed ?? "");
  const placeholders = Array.from(body.matchAll(PLACEHOLDER), ([found]) => found.slice(1));
  const inputs = assignArguments(
    [...new Set(placeholders.flatMap((each) => INPUT.exec(each)?.[1] ?? []))],
    typed ?? "",
  );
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
    return fixed.get(name) ?? inputs.get(INPUT.exec(name)?.[1] ?? "") ?? words[argumentNames.indexOf(name)];
  }
  const text = body.replace(PLACEHOLDER, (found) =>
    found.startsWith("\\") ? found : (valueOf(found.slice(1)) ?? found),
  );
  const hasFiles = prompt.kind === "skill" || RELATIVE_LINK.test(body);
  // The model runs shell snippets, so each meets the gate like any other command.
  return [
    hasFiles && `Its relative paths start at ${JSON.stringify(folder)}.`,
    SHELL_SNIPPET.test(body) && NOT_RUN,
    text,
  ]
    .filter(Boolean)
    .join("\n\n");
}
