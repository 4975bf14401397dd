import * as z from "zod";
import { SystemText, toolArguments } from "./arguments.ts";
import { searches } from "./limits.ts";
import { ripgrep, rowBudget } from "./ripgrep.ts";
import { findFiles, planScope, scopeArguments, startWalk, type Walk } from "./scope.ts";
import type { Tool } from "./tool.ts";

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

/** Reads ripgrep's `PATH NUL LINE:TEXT` lines into `byFile`. Its JSON form lists every match within a line, at many times the size. */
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

export function search(ripgrepPath: string): Tool<z.infer<typeof Input>, Match[]> {
  return {
    name: "search",
    description: "Gives every matching line in the text files that list_files would give, sorted by path and line.",
    input: Input,
    output: z.array(Match),
    async plan(input, { cwd }) {
      const scope = await planScope(input, cwd);
      return {
        action: { kind: "read", path: scope.root },
        subject: [input.pattern, input.glob, input.path].filter(Boolean).join(" in "),
        run: (_reporter, signal) =>
          searches.run(async () => {
            const walk = await startWalk(ripgrepPath, scope, cwd);
            const targets = scope.filter ? await findFiles(walk, scope.filter, signal) : [walk.target];
            const byFile = new Map<string, Match[]>();
            const read = matchReader(walk, byFile);
            for (const batch of batches(targets)) {
              const args = [...FLAGS, ...walk.flags, "--regexp", input.pattern, "--", ...batch];
              await ripgrep({ ...walk, args, terminator: "\n" }, read, signal);
            }
            const pathOf = ([first]: Match[]): string => first?.path ?? "";
            return [...byFile.values()].sort((a, b) => (pathOf(a) < pathOf(b) ? -1 : 1)).flat();
          }, signal),
      };
    },
    format: (matches) => matches.map(({ path, line, text }) => `${path}:${line}:${text}`).join("\n") || "No matches.",
  };
}
