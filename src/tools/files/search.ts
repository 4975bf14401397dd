import { join } from "node:path";
import * as z from "zod";
import { displayPath } from "../../os/paths.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import { searches } from "../limits.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { ripgrep, rowBudget } from "./ripgrep.ts";
import { findFiles, planScope, type Scope, scopeArguments, startWalk, type Walk } from "./scope.ts";

/** Whether `\n` appears outside a character class. ripgrep would answer such a pattern with no rows. */
function spansLines(pattern: string): boolean {
  const tokens = pattern.match(/\\.|\[(?:\\.|[^\\\]])*\]|\n/gs) ?? [];
  return tokens.some((token) => token === "\\n" || token === "\n");
}

const Input = toolArguments({
  pattern: SystemText.min(1)
    .max(4096)
    .refine((pattern) => !spansLines(pattern), "Must match within one line. Use read_file to match across lines")
    .describe("A regular expression for one line. Start with (?i) to ignore case."),
  ...scopeArguments,
});
const Match = z.object({ path: z.string(), line: z.number(), text: z.string() });
type Match = z.infer<typeof Match>;

const FLAGS = ["--line-number", "--with-filename", "--no-heading", "--crlf", "--no-mmap", "--engine=auto"];
/** The characters of file names that fit one command line beside the longest pattern. */
const BATCH_CHARACTERS = process.platform === "win32" ? 12_000 : 100_000;
const BINARY_NOTICE = /^(.*): (?:binary file matches|WARNING: stopped searching binary file) .*\)\r?$/s;

function batches(files: readonly string[]): string[][] {
  const all: string[][] = [];
  let room = 0;
  for (const file of files) {
    if ((room -= file.length + 3) < 0) {
      all.push([]);
      room = BATCH_CHARACTERS - file.length;
    }
    all.at(-1)?.push(file);
  }
  // With no files ripgrep reads its empty stdin, so that a bad pattern is still reported.
  return all.length > 0 ? all : [["-"]];
}

/** Reads ripgrep's `PATH NUL LINE:TEXT` lines into `byFile`. Its JSON output would be many times the size. */
function matchReader(walk: Walk, byFile: Map<string, Match[]>): (line: string) => void {
  const spend = rowBudget();
  let pathSoFar = "";
  return (line) => {
    const record = pathSoFar + line;
    const pathEnd = record.indexOf("\0");
    pathSoFar = "";
    if (pathEnd < 0) {
      // Either a file turned out to be binary, or its name holds a line break.
      const binary = BINARY_NOTICE.exec(record)?.[1];
      if (binary === undefined) pathSoFar = `${record}\n`;
      else byFile.delete(binary);
      return;
    }
    spend(record);
    const file = record.slice(0, pathEnd);
    const numberEnd = record.indexOf(":", pathEnd);
    const matches = byFile.get(file) ?? [];
    if (matches.length === 0) byFile.set(file, matches);
    matches.push({
      path: matches[0]?.path ?? walk.display(file),
      line: Number(record.slice(pathEnd + 1, numberEnd)),
      text: record.slice(numberEnd + 1, record.endsWith("\r") ? -1 : undefined),
    });
  };
}

/** The text of each unsaved file under the scope's root, by the path that ripgrep prints for it. */
function unsavedIn(walk: Walk, { buffers }: ToolContext): Map<string, string> {
  const texts = (buffers?.unsavedPaths() ?? []).map(
    (path) => [`./${displayPath(walk.folder, path)}`, buffers?.unsavedText(path) ?? ""] as const,
  );
  return new Map(texts.filter(([file]) => !file.startsWith("./../")));
}

async function findMatches(
  walk: Walk,
  scope: Scope,
  pattern: string,
  context: ToolContext,
  signal: AbortSignal,
): Promise<Match[]> {
  const { program, folder } = walk;
  const unsaved = unsavedIn(walk, context);
  const listed = scope.filter || unsaved.size > 0 ? await findFiles(walk, scope.filter, signal) : [];
  const byFile = new Map<string, Match[]>();
  const read = matchReader(walk, byFile);
  const args = [...FLAGS, ...walk.flags, "--regexp", pattern];
  for (const batch of batches(scope.filter ? listed : [walk.target]))
    await ripgrep({ program, folder, args: [...args, "--", ...batch], terminator: "\n" }, read, signal);
  for (const file of listed.filter((each) => unsaved.has(each))) {
    byFile.delete(file);
    const readUnsaved = (line: string): void => read(line.replace("<stdin>", () => file));
    const input = unsaved.get(file) ?? "";
    await ripgrep({ program, folder, args: [...args, "-"], terminator: "\n", input }, readUnsaved, signal);
  }
  const files = Array.from(byFile, ([file, matches]) => ({ file, matches, path: matches[0]?.path ?? "" }));
  files.sort((a, b) => (a.path < b.path ? -1 : 1));
  return files.flatMap(({ file, matches }) => (context.mayReveal(join(walk.folder, file), scope.root) ? matches : []));
}

export function search(ripgrepPath: string): Tool<z.infer<typeof Input>, Match[]> {
  return {
    name: "search",
    description:
      "Gives every matching line in the text files that list_files would give, sorted by path and line. Skips .env and credential files unless `path` names one.",
    input: Input,
    output: z.array(Match),
    async plan(input, context) {
      const scope = planScope(input, context.cwd);
      return {
        kind: "read",
        action: { kind: "read", path: scope.root },
        subject: [input.pattern, input.glob, input.path].filter(Boolean).join(" in "),
        run: (signal) =>
          searches.run(async () => {
            const walk = await startWalk(ripgrepPath, scope, context.cwd);
            return findMatches(walk, scope, input.pattern, context, signal);
          }, signal),
      };
    },
    format: (matches) => matches.map(({ path, line, text }) => `${path}:${line}:${text}`).join("\n") || "No matches.",
  };
}
