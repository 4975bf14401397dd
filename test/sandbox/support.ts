import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import type { Access } from "../../src/protocol/app/access.ts";
import { foreseeAccess } from "../../src/sandbox/needs.ts";
import { followScript } from "../../src/sandbox/programs.ts";
import { ThreadSandbox } from "../../src/sandbox/sandbox.ts";
import { BIN_DIR, start, type StartOptions } from "./launch/support.ts";

const SILENT = { info() {}, warn() {}, error() {} };
const IDENTITY = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n";

/** A scratch folder with the person's home in `user`. Paths are relative to it. */
export function machine(files: Record<string, string> = {}, parent = tmpdir()) {
  const root = realpathSync(mkdtempSync(join(parent, "code-mode-test-")));
  const at = (path: string) => join(root, path);
  const write = (path: string, text: string) => {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), text);
  };
  for (const [path, text] of Object.entries({ "user/.gitconfig": IDENTITY, ...files })) write(path, text);
  mkdirSync(at("work space"), { recursive: true });
  vi.stubEnv("HOME", at("user"));
  for (const name of Object.keys(process.env)) if (/^XDG_|_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true, force: true });
  });
  return {
    at,
    write,
    has: (path: string) => existsSync(at(path)),
    read: (path: string) => readFileSync(at(path), "utf8"),
    /** Runs a script as the person would, with no sandbox. */
    sh: (script: string, cwd = "work space") =>
      execFileSync("/bin/bash", ["-ec", script], { cwd: at(cwd), encoding: "utf8", stdio: "pipe" }),
  };
}

export const foreseen = (commands: string[][], cwd: string, env: NodeJS.ProcessEnv) =>
  foreseeAccess(followScript(commands, cwd, env));

interface RunOptions extends StartOptions {
  mode?: "workspace-write" | "read-only";
  grants?: Access[];
}

/** A thread's sandbox. Every name under `.test` resolves to loopback, and no other resolves at all. */
export function thread(
  { at }: ReturnType<typeof machine>,
  { workspace = "work space", home = "user/.code-mode" } = {},
) {
  const lookups: string[] = [];
  const resolve = async (host: string) => {
    lookups.push(host);
    if (!host.endsWith(".test")) throw new Error(`${host} is not known.`);
    return ["127.0.0.1"];
  };
  const cwd = at(workspace);
  const sandbox = new ThreadSandbox({ workspace: cwd, home: at(home), binDir: BIN_DIR, log: SILENT, resolve });
  const begin = (script: string, { mode = "workspace-write", grants = [], ...options }: RunOptions = {}) =>
    start(sandbox.launcher(mode, grants), script, { cwd, ...options });
  return {
    cwd,
    lookups,
    launcher: sandbox.launcher("workspace-write", []),
    warmUp: () => sandbox.warmUp("workspace-write"),
    start: begin,
    async run(script: string, options?: RunOptions) {
      const command = await begin(script, options);
      await command.gone;
      return command.result;
    },
    [Symbol.asyncDispose]: () => sandbox.close(),
  };
}

/** A Node program that owns a sandbox, and has `run(script, output)`. */
export function ownerArguments(place, body: string, more = {}) {
  const options = { workspace: place.at("work space"), home: place.at("user/.code-mode"), binDir: BIN_DIR, ...more };
  const source = new URL("../../src/sandbox/sandbox.ts", import.meta.url).href;
  const program = `import { ThreadSandbox } from ${JSON.stringify(source)};
    const options = ${JSON.stringify(options)};
    const launcher = new ThreadSandbox({ ...options, log: console }).launcher("workspace-write", []);
    const run = async (script, output = () => {}) => {
      const command = { shell: "/bin/bash", args: ["-c", script], cwd: options.workspace, env: process.env, tty: false };
      return (await launcher.launch(command, { output }, new AbortController().signal)).exited;
    };
    ${body}`;
  place.write("owner.mjs", program);
  return [place.at("owner.mjs")];
}
