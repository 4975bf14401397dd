import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import * as z from "zod";
import { CodeModeError, codeOf, messageOf, parseJson } from "../base/errors.ts";
import { ProcessTree } from "../os/processes/process-tree.ts";
import { IS_WINDOWS } from "../os/windows.ts";
import { lineLink, type TextLink } from "../protocol/host/link.ts";
import { MAX_BYTES } from "../tools/limits.ts";
import type { StdioConfig } from "./config.ts";
import type { ServerChannel } from "./connection.ts";
import { noAnswer, NotDelivered } from "./faults.ts";
import type { Library } from "./mcp-library.ts";

/** What programs need to find their files, the network and the display. Any other variable must be asked for. */
const INHERITED =
  /^(LANG|LC_\w+|TZ|TMP(DIR)?|XDG_\w+|(WAYLAND_)?DISPLAY|XAUTHORITY|DOCKER_(HOST|CONTEXT)|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|\w+_CA_BUNDLE|(HTTPS?|ALL|NO)_PROXY|[A-Z]+_(HOME|DIR|ROOT))$/i;
const KEPT_STDERR = 16_384;
/** How long a server has to end after its input closes, and again after SIGTERM. */
const EXIT_GRACE_MS = 500;

/** The SDK checks the rest. */
const Message = z.looseObject({ id: z.union([z.string(), z.number()]).optional() });

type ProcessConfig = StdioConfig & { cwd: string };

function environmentOf({ env }: ProcessConfig, library: Library): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const all = { ...library.getDefaultEnvironment(), ...Object.fromEntries(inherited), ...env };
  const set = Object.entries(all).filter((pair): pair is [string, string] => typeof pair[1] === "string");
  return Object.fromEntries(set);
}

function cannotRun({ command, cwd }: ProcessConfig, error: unknown): CodeModeError {
  const remedy = /\s/.test(command) ? 'Put its arguments in "args".' : "Install it, or give its full path.";
  const missing = existsSync(cwd) ? `The program ${command} was not found. ${remedy}` : `There is no folder ${cwd}.`;
  return new CodeModeError("tool_failed", codeOf(error) === "ENOENT" ? missing : `${messageOf(error)}.`);
}

/** A server's process, with all that it starts. The SDK's own transport would leave those children behind. */
function processChannel(
  config: ProcessConfig,
  library: Library,
  onStderr: (text: string) => void,
): Omit<ServerChannel, "stderrTail"> {
  let exitReason: string | undefined;
  let link: TextLink | undefined;
  let stop = (): Promise<void> => Promise.resolve();
  let closed: Promise<void> | undefined;
  const close = (): Promise<void> => (closed ??= stop().then(() => transport.onclose?.()));

  function receive(line: string): void {
    // Many servers print a banner or a log line among their messages.
    const message = /^\s*\{/.test(line) && parseJson(Message, line.trim());
    if (!message) return;
    const { id } = message;
    const isFlawed = ("result" in message || "error" in message) && !library.isJSONRPCResponse(message);
    transport.onmessage?.(
      id !== undefined && isFlawed ? noAnswer(id, "Its answer was not valid JSON-RPC.") : (message as JSONRPCMessage),
    );
  }

  async function start(): Promise<void> {
    if (closed) return;
    const { command, args, cwd } = config;
    const child = spawn(command, args, { cwd, env: environmentOf(config, library), detached: true });
    if (child.pid === undefined) throw cannotRun(config, (await once(child, "error"))[0]);
    const tree = new ProcessTree(child.pid);
    tree.watch();
    child.stderr.setEncoding("utf8").on("data", onStderr);

    const exited = new Promise<void>((resolve) => {
      child.on("exit", (code, killedBy) => {
        exitReason ??= killedBy ? `it was killed by ${killedBy}` : `it exited with code ${code}`;
        tree.leaderEnded();
        resolve();
        void close();
      });
    });
    const drained = new Promise((resolve) => child.on("close", resolve));
    const soon = (event: Promise<unknown>): Promise<unknown> =>
      Promise.race([event, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
    stop = async () => {
      child.stdin.end();
      await soon(exited);
      if (child.kill("SIGTERM")) await soon(exited);
      await tree.end();
      await soon(drained);
    };

    link = lineLink(child.stdout, child.stdin, MAX_BYTES);
    link.listen(receive, (reason) => {
      if (!child.stdout.readableEnded && !child.stdin.errored) exitReason ??= reason;
      void close();
    });
  }

  async function send(message: JSONRPCMessage): Promise<void> {
    if (closed) throw new NotDelivered("Its process has ended.");
    link?.send(JSON.stringify(message));
  }

  const transport: Transport = { start, send, close };
  return { transport, exitReason: () => exitReason };
}

export function stdioChannel(config: ProcessConfig, library: Library): ServerChannel {
  let stderr = "";
  const onStderr = (text: unknown): void => void (stderr = `${stderr}${String(text)}`.slice(-KEPT_STDERR));
  if (!IS_WINDOWS) return { ...processChannel(config, library, onStderr), stderrTail: () => stderr };
  // The SDK knows how to start `npx.cmd`, and Node's job object ends it with the owner.
  const env = environmentOf(config, library);
  const transport = new library.StdioClientTransport({ ...config, env, stderr: "pipe", maxBufferSize: MAX_BYTES });
  transport.stderr?.on("data", onStderr);
  return { transport, exitReason: () => undefined, stderrTail: () => stderr };
}
