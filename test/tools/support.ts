import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { parseInput } from "../../src/protocol/errors.ts";
import { builtinTools } from "../../src/tools/builtin.ts";

export const tools = Object.fromEntries(builtinTools(dirname(rgPath)).map((tool) => [tool.name, tool]));
export const quiet = { output(_text: string) {}, exited(_code: number) {} };

/** A folder to work in, inside a temporary one: `../name` is outside the workspace. */
export function workspace(files: Record<string, string | Buffer> = {}) {
  const outside = realpathSync(mkdtempSync(join(tmpdir(), "code-mode-tools-")));
  const cwd = join(outside, "work");
  const at = (path: string) => join(cwd, path);
  mkdirSync(cwd);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), content);
  }
  const plan = async (name, args) => tools[name].plan(parseInput(tools[name].input, args, "arguments"), { cwd });
  return {
    cwd,
    at,
    plan,
    call: async (name, args, { reporter = quiet, signal = new AbortController().signal } = {}): Promise<any> =>
      (await plan(name, args)).run(reporter, signal),
    [Symbol.dispose]: () => rmSync(outside, { recursive: true, force: true }),
  };
}

/** A Node program that has this file's exports, for a test that needs an owner in a process of its own. */
export function ownerArguments(body: string) {
  return [
    "--input-type=module",
    "-e",
    `import { tools, quiet } from ${JSON.stringify(import.meta.url)};
    const call = async (name, args) =>
      (await tools[name].plan(args, { cwd: process.cwd() })).run(quiet, new AbortController().signal);
    ${body}`,
  ];
}
