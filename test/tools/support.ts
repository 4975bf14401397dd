import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { parseInput } from "../../src/base/errors.ts";
import { Mask } from "../../src/base/mask.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import { threadSettings } from "../../src/protocol/app/thread-options.ts";
import { plainLauncher } from "../../src/sandbox/launch/plain-launcher.ts";
import { builtinTools } from "../../src/tools/builtin.ts";
import { ShellSessions } from "../../src/tools/shell/sessions.ts";
import { openTools } from "../../src/tools/tool.ts";

export const tools = Object.fromEntries(builtinTools(dirname(rgPath)).map((tool) => [tool.name, tool]));
const launcher = plainLauncher(join(import.meta.dirname, "../../dist/bin"));

/** What the gate would give a call that it lets run with no sandbox. */
export const quiet = {
  waitEnded: undefined,
  unconfined: true,
  callerGone: new AbortController().signal,
  stopping() {},
  whenAsking: (listener) => (listener(false), () => {}),
  launch: (command, output, signal) =>
    launcher.launch(command, { output, reached: () => Promise.resolve({ allowed: true }) }, signal),
  output(_text: string) {},
  exited(_code: number) {},
  journal: { begin: async () => ({ name: `.${crypto.randomUUID()}.tmp`, folder: undefined }), end() {} },
  changed() {},
};

/** Runs a plan as the gate would, once it has allowed it. */
export const runPlan = (plan, signal = new AbortController().signal, effects = quiet) =>
  plan.kind === "read" || plan.kind === "internal" ? plan.run(signal) : plan.run(effects, signal);

/** The tools of a thread in `cwd`, with no gate before them. */
export function toolsIn(cwd: string, settings = {}) {
  const [events, mask] = [{ emit() {}, save() {}, tellBoth() {} }, new Mask()];
  const sessions = new ShellSessions(events, mask);
  const opened = openTools(Object.values(tools), {
    sessions,
    events,
    mask,
    readOutput: async () => "",
  });
  const context = {
    origin: { turnId: null, cellId: null },
    cwd,
    roots: [],
    settings: threadSettings(Settings.parse(settings), {}),
    buffers: undefined,
    mayReveal: () => true,
    signal: new AbortController().signal,
  };
  const plan = async (name, args) => opened.get(name)!.plan(parseInput(tools[name].input, args, "arguments"), context);
  return { sessions, plan };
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
  const { plan, sessions } = toolsIn(cwd, settings);
  return {
    cwd,
    at,
    plan,
    sessions,
    call: async (name, args, { reporter = {}, signal = new AbortController().signal } = {}): Promise<any> =>
      runPlan(await plan(name, args), signal, { ...quiet, ...reporter }),
    [Symbol.dispose]: () => rmSync(outside, { recursive: true, force: true }),
  };
}

/** A Node program that has this file's exports, for a test that needs an owner in a process of its own. */
export function ownerArguments(body: string) {
  return [
    "--input-type=module",
    "-e",
    `import { runPlan, toolsIn } from ${JSON.stringify(import.meta.url)};
    const call = async (name, args) => runPlan(await toolsIn(process.cwd()).plan(name, args));
    ${body}`,
  ];
}
