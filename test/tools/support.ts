import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { parseInput } from "../../src/base/errors.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import { plainLauncher } from "../../src/sandbox/launch/plain-launcher.ts";
import { builtinTools } from "../../src/tools/builtin.ts";
import { SeenFiles } from "../../src/tools/edits/seen.ts";
import { ShellSessions } from "../../src/tools/shell/sessions.ts";

export const tools = Object.fromEntries(builtinTools(dirname(rgPath)).map((tool) => [tool.name, tool]));
const launcher = plainLauncher(join(import.meta.dirname, "../../dist/bin"));

/** What the gate would give a call that it lets run with no sandbox. */
export const quiet = {
  origin: { turnId: null, cellId: null },
  unconfined: true,
  launch: (command, output, signal) =>
    launcher.launch(command, { output, reached: () => Promise.resolve({ allowed: true }) }, signal),
  output(_text: string) {},
  awaitedOutput() {},
  exited(_code: number) {},
  journal: () => ({ begin: async () => ({ name: `.${crypto.randomUUID()}.tmp`, folder: undefined }), end() {} }),
  changed() {},
  showImage() {},
  showPlan() {},
};

export function contextOf(cwd: string, settings = {}) {
  const sessions = new ShellSessions({ events: { emit() {}, save() {} }, mask: (text) => text });
  const editor = { roots: [], buffers: undefined, seen: new SeenFiles() };
  const signal = new AbortController().signal;
  return { cwd, settings: Settings.parse(settings), sessions, ...editor, mayReveal: () => true, signal };
}

/** A folder to work in, inside a temporary one: `../name` is outside the workspace. */
export function workspace(files: Record<string, string | Buffer> = {}, settings = {}) {
  const outside = realpathSync(mkdtempSync(join(tmpdir(), "code-mode-tools-")));
  const cwd = join(outside, "work");
  const at = (path: string) => join(cwd, path);
  mkdirSync(cwd);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), content);
  }
  const context = contextOf(cwd, settings);
  const plan = async (name, args) => tools[name].plan(parseInput(tools[name].input, args, "arguments"), context);
  return {
    cwd,
    at,
    plan,
    sessions: context.sessions,
    call: async (name, args, { reporter = {}, signal = new AbortController().signal } = {}): Promise<any> =>
      (await plan(name, args)).run({ ...quiet, ...reporter }, signal),
    [Symbol.dispose]: () => rmSync(outside, { recursive: true, force: true }),
  };
}

/** A Node program that has this file's exports, for a test that needs an owner in a process of its own. */
export function ownerArguments(body: string) {
  return [
    "--input-type=module",
    "-e",
    `import { contextOf, tools, quiet } from ${JSON.stringify(import.meta.url)};
    const call = async (name, args) =>
      (await tools[name].plan(args, contextOf(process.cwd()))).run(quiet, new AbortController().signal);
    ${body}`,
  ];
}
