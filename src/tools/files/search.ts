import { join } from "node:path";
import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";
import { escapeRegExp } from "../../base/text.ts";
import { displayPath } from "../../os/paths.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import { searches } from "../limits.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { withAnySpelling } from "./accent-patterns.ts";
import { formatMatches, Match, Matches } from "./matches.ts";
import { ripgrep } from "./ripgrep.ts";
import { planScope, type Scope, scopeArguments, startWalk, type Walk, walkFiles } from "./scope.ts";
import { escapeWildcards } from "./wildcards.ts";

/** Whether `\n` appears outside a character class. ripgrep would answer such a pattern with no rows. */
function spansLines(pattern: string): boolean {
  const tokens = pattern.match(/\\.|\[(?:\\.|[^\\\]])*\]|\n/gs) ?? [];
  return tokens.some((token) => token === "\\n" || token === "\n");
}

const Input = toolArguments({
  pattern: SystemText.min(1).max(4096).describe("A regular expression for one line. Start with (?i) to ignore case."),
  // `list_files` describes these two, and every request pays for each word.
  glob: scopeArguments.glob.unwrap().optional(),
  path: scopeArguments.path.unwrap().optional(),
  literal: z.boolean().optional(),
  context: z.int().min(0).max(1000).optional().describe("Lines around each match."),
  files_only: z.boolean().optional(),
});
type Input = z.infer<typeof Input>;
type Output = Match[] | string[];

const FLAGS = ["--line-number", "--with-filename", "--no-heading", "--crlf", "--no-mmap", "--engine=auto"];
const USE_LITERAL = "To find the text as it is written, pass literal: true.";

function regExpFor({ pattern, literal }: Input): string {
  const expression = literal ? escapeRegExp(pattern) : pattern;
  if (!spansLines(expression)) return withAnySpelling(expression);
  const message = "The pattern must match within one line. Use read_file to match across lines.";
  throw new CodeModeError("invalid_input", pattern.includes("\n") ? message : `${message} ${USE_LITERAL}`);
}

function pointToLiteral(error: unknown): never {
  if (!(error instanceof CodeModeError && error.code === "invalid_input")) throw error;
  // ripgrep reports on each of its two engines at length. The last one accepts more, so its reason is the one to mend.
  const reason = /^PCRE2: .*: (.+)$/m.exec(error.message)?.[1] ?? error.message;
  throw new CodeModeError(error.code, `The pattern is not a valid regular expression: ${reason}. ${USE_LITERAL}`);
}

/** The text of each unsaved file that the walk covers, by the path that ripgrep prints for it. */
async function unsavedIn(
  walk: Walk,
  root: string,
  context: ToolContext,
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const { buffers } = context;
  const texts = new Map(
    (buffers?.unsavedPaths() ?? [])
      .map((path) => [`./${displayPath(walk.folder, path)}`, buffers?.unsavedText(path) ?? ""] as const)
      .filter(([file]) => !file.startsWith("./../") && walk.takes(file)),
  );
  if (texts.size === 0) return texts;
  // Only a walk to them tells which are ignored.
  const filter = { patterns: Array.from(texts.keys(), (file) => escapeWildcards(file.slice(2))), negated: false };
  const reached = new Set<string>();
  await walkFiles(await startWalk(walk.program, { root, filter }, context), (file) => reached.add(file), signal);
  return new Map([...texts].filter(([file]) => reached.has(file)));
}

async function findMatches(
  program: string,
  scope: Scope,
  input: Input,
  context: ToolContext,
  signal: AbortSignal,
): Promise<Output> {
  const walk = await startWalk(program, scope, context);
  const unsaved = await unsavedIn(walk, scope.root, context, signal);
  const around = input.files_only ? undefined : input.context;
  const matches = new Matches({
    pathOf: (file) =>
      walk.takes(file) && context.mayReveal(join(walk.folder, file), scope.root) ? walk.display(file) : undefined,
    context: around,
  });
  const args = [
    ...FLAGS,
    ...walk.flags,
    `--context=${around ?? 0}`,
    "--no-context-separator",
    "--regexp",
    regExpFor(input),
  ];
  // Unlike --files-with-matches, --count reads on and so leaves out a binary file. It would not for one that is named.
  const brief = input.files_only ? [walk.folder === scope.root ? "--count" : "--max-count=1"] : [];
  const onDisk = { ...walk, args: [...args, ...brief, walk.target], terminator: "\n" } as const;
  await ripgrep(onDisk, matches.read, signal).catch(pointToLiteral);
  for (const [file, text] of unsaved) {
    matches.forget(file);
    const read = (line: string): void => matches.read(line.replace("<stdin>", () => file));
    await ripgrep({ program, folder: walk.folder, args: [...args, "-"], terminator: "\n", input: text }, read, signal);
  }
  return input.files_only ? matches.paths() : matches.rows();
}

const arePaths = (output: Output): output is string[] => typeof output[0] === "string";

export function search(ripgrepPath: string): Tool<Input, Output> {
  return {
    name: "search",
    description:
      "Gives every matching line in the text files that list_files gives for glob and path. Skips .env and credential files unless `path` names one.",
    input: Input,
    output: z.array(Match),
    outputWith: { flag: "files_only", output: z.array(z.string()) },
    async plan(input, context) {
      const scope = planScope(input, context);
      return {
        kind: "read",
        action: { kind: "read", path: scope.root },
        subject: [input.pattern, input.glob, input.path].filter(Boolean).join(" in "),
        run: (signal) => searches.run(() => findMatches(ripgrepPath, scope, input, context, signal), signal),
      };
    },
    format: (output) => (arePaths(output) ? output.join("\n") : formatMatches(output)) || "No matches.",
  };
}
