import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { prepareSource } from "../../src/base/source/prepare.ts";
import { openSession, startHost } from "./harness.ts";

const host = await startHost();
afterAll(() => host.connection.close());
const session = await openSession(host.connection, {
  read_file: () => "content",
  exec_command: () => "ran",
  fetch_url: () => "page",
  broken() {
    throw new Error("no such file");
  },
});
const errorOf = async (source: string) => (await session.run(source)).error;

describe("almost JavaScript gives 42 first time", () => {
  const typed = "const n: number = 2; text(n * 21)";
  test.each([
    typed,
    `\`\`\`ts\n${typed}\n\`\`\``,
    `\`\`\`js\n${typed}\n\`\`\`\n`,
    `\uFEFF\r\n\`\`\`TypeScript\r\n${typed}\r\n\`\`\`\r\n\r\n`,
    '// @exec: {"yield_time_ms": 5}\n```\ntext(42)\n```',
    "````js\ntext('```'.length * 14)\n````",
    "~~~js\ntext(42)\n~~~",
    "```js\ntext(42)",
    "```ts\nconst same = (x: any) => x; text(same<number>(42))\n```",
    "enum E { A = 42 } interface I {} import type { T } from 't'; text(E.A as number)",
    "class P { constructor(private n: number) {} get = () => this.n }; text(new P(42).get())",
    "async () => 42",
    "async (): Promise<number> => { return 42; }; // done",
    "(async function () { text(42) })",
    "async function () { return 42 }",
    "async function run() { return 42 }",
    "const run = async () => 42;",
    "const n = 42\nfunction helper() { return n }\nasync function main() { return helper() }",
    "export default async function () { return 42 }",
    "export const n = 42; export {}; text(n)",
    "const go = () => 42; export default go",
    "async ({ tools }) => (await tools.read_file()).length * 6",
    "async (tools) => (await tools.read_file()).length * 6",
    "(async () => { await tools.read_file(); text(42) })();",
    "async function main() { await tools.read_file(); text(42) }\nmain().catch(console.error)",
    "#!/usr/bin/env node\ntext(42)",
    "using held = { [Symbol.dispose]: () => text(42) };",
    "Here is the `code` (it is short):\r\n\r\n```js\r\ntext(42)\r\n```\r\nThat prints it.",
    "```js text(42) ```",
    "// @exec: {}\n#!/usr/bin/env node\ntext(42)",
    "// @exec: {}\n/** Runs. */\nasync function () { return 42 }",
    "text(new Set<string>(['a']).size * 42)",
    "text(await new Promise<number>((resolve) => resolve(42)))",
    "text([1, 2].reduce<number>((a, b) => a + b, 39))",
    "text((await tools.read_file<Text>({ path: 'a' })).length * 6)",
    "export default async function go() { return helper() }\nfunction helper() { return 42 }",
    "export default async function go() { return 42 }\ngo()",
    "const N = 42; async function run() { return helper() }\nconst helper = () => N",
    "async function main() { await tools.read_file(); text(42) }\nvoid main()",
    "return 42",
    "console.log(42)",
  ])("%j", async (source) => {
    expect(await session.texts(source)).toEqual(["42"]);
  });
});

describe("valid JavaScript keeps its meaning", () => {
  test.each([
    ["const a = 1, b = 2, c = 3; text(a < b > (c))", ["false"]],
    ["/*\n```js\n*/ text('```')", ["```"]],
    ["function add(a, b) { text('ran') }", []],
    ["function main() { text('once') } main()", ["once"]],
    ["const a = 1, b = 2, c = 3; text('f<string>(x)'); text(a<b>(c))", ["f<string>(x)", "false"]],
    ["const file = await tools.read_file(); function spare() { text('ran') }", []],
    ["function one() { text('ran') } function other() { text('ran') }", []],
    ["text((function () { return this })())", ["undefined"]],
  ])("%j", async (source, printed) => {
    expect(await session.texts(source as string)).toEqual(printed);
  });

  test("whatever its strings and comments hold", () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.constantFrom("```js", "```", "\n", "export default", ": number", "import x")),
        async (words) => {
          const source = `/* ${words.join(" ")} */ const said = ${JSON.stringify(words.join(" "))};`;
          expect((await prepareSource(source)).code).toBe(source);
        },
      ),
      { seed: 7 },
    ));
});

describe("a last line that is a bare expression", () => {
  test.each([
    ["1 + 1", ["2"]],
    ["const n: number = 62;\ntext('count');\nn; // done", ["count", "62"]],
    ["const a = {}\n;({ keys: new Set([1]) })", ['{"keys":[1]}']],
    ["const a = {}; text(1); a?.b", ["1", "undefined"]],
    ["await tools.read_file()", ["content"]],
    ["[1, 2].map((n) => n * 2).join()", ["2,4"]],
    ["await 'x'.repeat(50_000)", [expect.stringMatching(/too long.*text\(\)/)]],
    ["text('read'); await tools.read_file()", ["read"]],
    ["await Promise.all([1, 2].map(async () => {}))", []],
    ["let n; n = 1", []],
    ["setTimeout(() => {}, 1)", []],
    ["new Promise(() => {})", []],
  ])("%j", async (source, printed) => {
    expect(await session.texts(source)).toEqual(printed);
  });

  test("has its errors shown where they are", async () => {
    expect(await errorOf("const a = {}; a.b.c")).toContain("line 1, column 19");
  });
});

describe("an error points into the source as sent", () => {
  test("with the line, the column, the line itself and the callers", async () => {
    expect(await errorOf("function check(n) {\n  if (n > 1)\n    throw new RangeError('too big');\n}\ncheck(2);")).toBe(
      [
        "RangeError: too big",
        "  at line 3, column 11, in check",
        "  3 |     throw new RangeError('too big');",
        "    |           ^",
        "  at line 5, column 1",
      ].join("\n"),
    );
  });

  test("under any mix of fence, line ending, BOM, types and wrapper", () =>
    fc.assert(
      fc.asyncProperty(
        fc.record({
          bom: fc.constantFrom("", "\uFEFF"),
          eol: fc.constantFrom("\n", "\r\n"),
          fence: fc.constantFrom(undefined, "js", "ts"),
          lead: fc.constantFrom("", "\t", "const a: Array<number> = [1 as number]; ", "const é = '😀'; "),
          wrapper: fc.constantFrom(["", ""], ["async () => { ", " }"], ["export default function () { ", " }"]),
          blanks: fc.nat(3),
        }),
        async ({ bom, eol, fence, lead, wrapper: [open, close], blanks }) => {
          const line = `${open}${lead}throw new Error("here");${close}`;
          const body = [...Array(blanks).fill(""), line];
          const lines = fence ? [`\`\`\`${fence}`, ...body, "```"] : body;
          const error = await errorOf(bom + lines.join(eol));
          expect(error).toContain(`at line ${lines.indexOf(line) + 1}, column ${line.indexOf("new Error") + 1}`);
          expect(error).toContain(` | ${line}\n`);
        },
      ),
      { seed: 3, numRuns: 80 },
    ));

  test.each([
    ["text(1)\nconst = 2", "SyntaxError: Unexpected token\n  at line 2, column 7"],
    ["const n: number = 1;\n\nconst m: = 2", "at line 3"],
    ["const n: number = 1; const n = 2", "already been declared\n  at line 1, column 28"],
    ["text(1);\nif (true) { import('x'); export const a = 1 }", "at line 2"],
    ["}); text('out'); (async () => {", "SyntaxError"],
    ["Try:\n```js\nnull.x\n```\nDone.", "at line 3, column 6"],
    ["```js\ntext(1)\n```\n```js\ntext(2)\n```", "in one block, or with no fence.\n  at line 3"],
    ["text(`# Notes\n```js\ntext('quoted')\n```\n`)", "SyntaxError"],
    ["\nawait tools.broken({})", "Error: no such file\n  at line 2, column 13"],
    ["setTimeout(() => {\n  null.x }); await new Promise(() => {})", "at line 2, column 8"],
    ["throw { code: 7 }", 'Uncaught {"code":7}'],
    ["throw new Error('outer', { cause: new TypeError('inner') })", "Caused by: TypeError: inner"],
  ])("%j", async (source, expected) => {
    expect(await session.run(source)).toMatchObject({ texts: [], error: expect.stringContaining(expected) });
  });

  test("showing only the nearby part of a very long line", async () => {
    const error = await errorOf(`const a = "${"x".repeat(100_000)}"; nope(); const b = "${"y".repeat(100_000)}"`);
    expect(error).toMatch(/…x+"; nope\(\); const b = "y+…/);
    expect(error?.length).toBeLessThan(600);
  });
});

test.each([
  ['const fs = require("fs")', /no modules.*tools\.read_file/],
  ['import fs from "node:fs"', /no modules.*tools\.read_file/],
  ['import { a } from "b"; const n: number = 1', /no modules/],
  ['await import("node:fs")', /no modules/],
  ['await fetch("x")', /no network.*tools\.fetch_url/],
  ["process.cwd()", /no process/],
  ["Buffer.from('a')", /TextEncoder/],
  ["ls -la", /shell command.*tools\.exec_command/],
  ["git status --short | head", /shell command/],
  ["pwd", /shell command/],
  ["```bash\nfoo\n```", /shell command/],
  ["sum(i**2 for i in range(1, 101))", /Python/],
  ["with open('a') as f:\n  print(f.read())", /Python/],
  ["def f(x):\n  return x", /Python/],
  ["await tools.readFile({})", /no tool readFile\. Did you mean tools\.read_file\?/],
  ["await tools['exec_comand']({})", /Did you mean tools\.exec_command\?/],
  ["await tools.launch_rocket()", /no tool launch_rocket\. Plain JavaScript needs none\. ALL_TOOLS/],
  ["await tools.workspace_v1__text_read_file({})", /Did you mean tools\.read_file\?/],
  ["await tools.mcp__documents__read_file({})", /no tool mcp__documents__read_file\. Plain/],
  ["await read_file({})", /call tools\.read_file/],
  ["const { readFile } = tools; await readFile({})", /Did you mean tools\.read_file\?/],
  ["await tools.functions.read_file({})", /Did you mean tools\.read_file\?/],
  ["CI=1 npm test", /shell command/],
  ["mytool --verbose run", /shell command/],
  ["for (i = 0; i < 1; i++);", /declare i with const or let/],
  ["await sleep(5)", /setTimeout/],
  ["namespace N { export const a = 1 } text(N.a)", /only types/],
  ["text(fromLastCell)", /fresh globals/],
])("%j is told what to do", async (source, hint) => {
  expect(await errorOf(source)).toMatch(hint);
});
