// The cells that time each feature at scale, and the workspace that they need.
import { createRequire } from "node:module";
import { writeFiles } from "../e2e/support/project.ts";
import { range, sizesFor } from "./table.ts";

const MB = 1_000_000;
const FILE_SERVER = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
/** Text outside Latin-1 takes twice the memory, and is slower to encode. */
const LINE = "a line of text, with ✓\n";

export interface Workload {
  source: string;
  /** The first thing that it prints. */
  expected: unknown;
}

const each = (length: number, body: string) => `Array.from({ length: ${length} }, (_, n) => ${body})`;
const linesIn = (bytes: number) => Math.round(bytes / Buffer.byteLength(LINE));

/** Fills the folders. `scale` is 1 for the usual size. */
export function prepareWorkloads({ home, cwd }: { home: string; cwd: string }, scale: number, seed: number) {
  const moved = sizesFor(seed);
  const [files, patched, edits, rules, keys, statements] = [1000, 300, 50, 1000, 1000, 100].map(
    (size) => scale * moved(size),
  );
  const [fewLines, manyLines] = [MB / 2, 2 * MB].map((bytes) => scale * linesIn(moved(bytes)));
  const source = (n: number) => `export const id = ${n};\n${"let a = 1;\n".repeat(5)}${"// filler\n".repeat(40)}`;
  writeFiles(cwd, {
    ...Object.fromEntries(range(files, (n) => [`src/${n % 50}/${n}.txt`, source(n)])),
    ".env": "API_TOKEN=so-that-output-is-masked-1\n",
    "medium.txt": LINE.repeat(fewLines),
    "large.txt": `${LINE.repeat(manyLines)}the end\n`,
  });
  const fileServer = { command: process.execPath, args: [FILE_SERVER, cwd], approval: "allow" };
  writeFiles(home, { "mcp.json": JSON.stringify({ servers: { files: fileServer } }) });

  const path = "`src/${n % 50}/${n}.txt`";
  const hunk = `"*** Update File: " + ${path} + "\\n-export const id = " + n + ";\\n+export const key = " + n + ";\\n"`;
  const command = (cmd: string) => `(await tools.exec_command({ cmd: ${cmd} }))`;
  const rule = (n: number) => `prefix_rule(pattern=["tool${n}", ["run", "test"]], decision="prompt")\n`;
  const value = '"v".repeat(1000)';
  const cell = (body: string, expected: unknown): Workload => ({ source: body, expected });

  return {
    scale,
    patched,
    writeRules: () => writeFiles(home, { "rules/many.rules": range(rules, rule).join("") }),
    removeRules: () => writeFiles(home, { "rules/many.rules": "" }),
    warmUp: cell(`await tools.mcp__files__list_allowed_directories({}); text(${command('"true"')}.exit_code)`, 0),
    /** These leave the files as they were. */
    reading: {
      "list 1,000 files": cell('text((await tools.list_files({ path: "src" })).length)', files),
      "search, 5,000 matches": cell('text((await tools.search({ pattern: "let a" })).length)', 5 * files),
      "read 1,000 files": cell(
        `text((await Promise.all(${each(files, `tools.read_file({ path: ${path} })`)})).length)`,
        files,
      ),
      "read a 2 MB file": cell('text((await tools.read_file({ path: "large.txt" })).slice(-8, -1))', "the end"),
      "an MCP result of 1 MB": cell(
        `text((await tools.mcp__files__read_text_file({ path: ${JSON.stringify(`${cwd}/medium.txt`)} })).content[0].text.length)`,
        fewLines * LINE.length,
      ),
      "a command that prints 2 MB": cell(`text(${command('"cat large.txt"')}.output.slice(-8, -1))`, "the end"),
      "a script of 100 commands": cell(
        `text(${command(`${each(statements, "`test -n ${n}`")}.join(" && ")`)}.exit_code)`,
        0,
      ),
      "a cell that prints 2 MB": cell(`text("begun"); text(${JSON.stringify(LINE)}.repeat(${manyLines}))`, "begun"),
      "store 1,000 keys, 1 MB": cell(`text(${each(keys, `store("key" + n, ${value})`)}.length)`, keys),
    },
    load: cell(`text(${each(keys, 'load("key" + n)')}.filter((found) => found === ${value}).length)`, keys),
    command: cell(`text(${command('"echo ruled"')}.output.trim())`, "ruled"),
    patch: cell(
      `const { summary } = await tools.apply_patch("*** Begin Patch\\n" + ${each(patched, hunk)}.join("") + "*** End Patch");
      text(summary.match(/^M /gm).length)`,
      patched,
    ),
    editing: {
      "50 edits of one file": cell(
        `for (let n = 0; n < ${edits}; n++) await tools.write_file({ path: "count.txt", content: String(n + 1) });
        text(await tools.read_file({ path: "count.txt" }))`,
        edits,
      ),
      "edit a 2 MB file": cell(
        'await tools.edit_file({ path: "large.txt", old_string: "the end", new_string: "The End" }); text("edited")',
        "edited",
      ),
    },
  };
}
