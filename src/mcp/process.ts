// A stdio server's process, outside the sandbox. `confinement.ts` starts one inside.
import { once } from "node:events";
import { existsSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { CodeModeError, codeOf, messageOf } from "../base/errors.ts";
import { ProcessTree } from "../os/processes/process-tree.ts";
import { endWindowsTree, IS_WINDOWS } from "../os/windows.ts";
import { isFolder } from "../os/workspace-folder.ts";
import type { StdioConfig } from "./config.ts";
import type { Library } from "./mcp-library.ts";

/** What programs need to find their files, the network and the display. Any other variable must be asked for. */
const INHERITED =
  /^(LANG|LC_\w+|TZ|TMP(DIR)?|XDG_\w+|(WAYLAND_)?DISPLAY|XAUTHORITY|DOCKER_(HOST|CONTEXT)|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|\w+_CA_BUNDLE|(HTTPS?|ALL|NO)_PROXY|[A-Z]+_(HOME|DIR|ROOT))$/i;
/** How long a server has to end after its input closes, and again after SIGTERM. */
const EXIT_GRACE_MS = 500;

export type ProcessConfig = StdioConfig & { cwd: string };

export interface ProcessEvents {
  stdout(text: string): void;
  stderr(text: string): void;
  /** `reason` is a clause, such as "it exited with code 1". More output may follow, until `stop` has resolved. */
  ended(reason: string | undefined): void;
}

export interface ServerProcess {
  write(text: string): void;
  /** Ends it, with all that it started. */
  stop(): Promise<void>;
}

export type StartProcess = (events: ProcessEvents) => Promise<ServerProcess>;

export function setVariables(env: Readonly<Record<string, string | null | undefined>>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).filter((pair): pair is [string, string] => typeof pair[1] === "string"),
  );
}

/** The variables that a server gets from us. */
export function inheritedVariables(library: Library): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  return setVariables({ ...library.getDefaultEnvironment(), ...Object.fromEntries(inherited) });
}

/** The file that a command would run, if there is one. */
export function findProgram({ command, cwd, env }: Pick<ProcessConfig, "command" | "cwd" | "env">): string | undefined {
  const folders =
    path.basename(command) === command ? (env.PATH ?? process.env.PATH ?? "").split(path.delimiter) : [""];
  const endings = IS_WINDOWS ? ["", ".exe", ".cmd", ".bat"] : [""];
  return folders
    .flatMap((folder) => endings.map((ending) => path.resolve(cwd, folder, command + ending)))
    .find((file) => existsSync(file) && !isFolder(file));
}

export function notFound({ command, cwd }: ProcessConfig): CodeModeError {
  const remedy = /\s/.test(command) ? 'Put its arguments in "args".' : "Install it, or give its full path.";
  const missing = existsSync(cwd) ? `The program ${command} was not found. ${remedy}` : `There is no folder ${cwd}.`;
  return new CodeModeError("tool_failed", missing);
}

/** The SDK's own transport would leave the server's children behind. */
export async function startPlain(
  config: ProcessConfig,
  library: Library,
  events: ProcessEvents,
): Promise<ServerProcess> {
  const { command, args, cwd } = config;
  const env = setVariables({ ...inheritedVariables(library), ...config.env });
  const child = library.spawn(command, args, { cwd, env, detached: !IS_WINDOWS, windowsHide: true });
  if (child.pid === undefined) {
    const [error] = (await once(child, "error")) as [unknown];
    throw codeOf(error) === "ENOENT" ? notFound(config) : new CodeModeError("tool_failed", `${messageOf(error)}.`);
  }
  const tree = IS_WINDOWS ? undefined : new ProcessTree(child.pid);
  tree?.watch();
  const broke = (): void => events.ended(undefined);
  child.on("error", (error) => events.ended(messageOf(error)));
  child.stdin.on("error", broke);
  child.stdout
    .setEncoding("utf8")
    .on("data", (text: string) => events.stdout(text))
    .on("close", broke);
  child.stderr.setEncoding("utf8").on("data", (text: string) => events.stderr(text));

  const exited = new Promise<void>((resolve) => {
    child.on("exit", (code, killedBy) => {
      tree?.leaderEnded();
      resolve();
      events.ended(killedBy ? `it was killed by ${killedBy}` : `it exited with code ${code}`);
    });
  });
  const drained = new Promise((resolve) => child.on("close", resolve));
  const soon = (event: Promise<unknown>): Promise<unknown> =>
    Promise.race([event, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
  return {
    write: (text) => void child.stdin.write(text),
    async stop() {
      child.stdin.end();
      await soon(exited);
      if (IS_WINDOWS && child.pid && child.exitCode === null) await endWindowsTree(child.pid);
      if (child.kill("SIGTERM")) await soon(exited);
      await tree?.end();
      await soon(drained);
    },
  };
}
