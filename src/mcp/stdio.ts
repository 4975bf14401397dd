import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import * as z from "zod";
import { CodeModeError, codeOf, messageOf, parseJson } from "../base/errors.ts";
import { ProcessTree } from "../os/processes/process-tree.ts";
import { IS_WINDOWS } from "../os/windows.ts";
import { lineLink } from "../protocol/host/link.ts";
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
class ProcessTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** How the process ended, as in "it exited with code 1". */
  exitReason: string | undefined;
  readonly #config: ProcessConfig;
  readonly #library: Library;
  readonly #onStderr: (text: string) => void;
  #send: (line: string) => void = () => {};
  #stop: () => Promise<void> = () => Promise.resolve();
  #closed: Promise<void> | undefined;

  constructor(config: ProcessConfig, library: Library, onStderr: (text: string) => void) {
    this.#config = config;
    this.#library = library;
    this.#onStderr = onStderr;
  }

  async start(): Promise<void> {
    if (this.#closed) return;
    const { command, args, cwd } = this.#config;
    const child = spawn(command, args, { cwd, env: environmentOf(this.#config, this.#library), detached: true });
    if (child.pid === undefined) throw cannotRun(this.#config, (await once(child, "error"))[0]);
    const tree = new ProcessTree(child.pid);
    tree.watch();
    child.stderr.setEncoding("utf8").on("data", this.#onStderr);

    const exited = new Promise<void>((resolve) => {
      child.on("exit", (code, killedBy) => {
        this.exitReason ??= killedBy ? `it was killed by ${killedBy}` : `it exited with code ${code}`;
        tree.leaderEnded();
        resolve();
        void this.close();
      });
    });
    const drained = new Promise((resolve) => child.on("close", resolve));
    const soon = (event: Promise<unknown>): Promise<unknown> =>
      Promise.race([event, sleep(EXIT_GRACE_MS, undefined, { ref: false })]);
    this.#stop = async () => {
      child.stdin.end();
      await soon(exited);
      if (child.kill("SIGTERM")) await soon(exited);
      await tree.end();
      await soon(drained);
    };

    const link = lineLink(child.stdout, child.stdin, MAX_BYTES);
    this.#send = (line) => link.send(line);
    link.listen(
      (line) => {
        // Many servers print a banner or a log line among their messages.
        const message = /^\s*\{/.test(line) && parseJson(Message, line.trim());
        if (message) this.#receive(message);
      },
      (reason) => {
        if (!child.stdout.readableEnded && !child.stdin.errored) this.exitReason ??= reason;
        void this.close();
      },
    );
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.#closed) throw new NotDelivered("Its process has ended.");
    this.#send(JSON.stringify(message));
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#stop().then(() => this.onclose?.()));
  }

  #receive(message: z.infer<typeof Message>): void {
    const { id } = message;
    const isAnswer = "result" in message || "error" in message;
    const isFlawed = isAnswer && !this.#library.isJSONRPCResponse(message);
    this.onmessage?.(
      id !== undefined && isFlawed ? noAnswer(id, "Its answer was not valid JSON-RPC.") : (message as JSONRPCMessage),
    );
  }
}

export function stdioChannel(config: ProcessConfig, library: Library): ServerChannel {
  let stderr = "";
  const onStderr = (text: unknown): void => void (stderr = `${stderr}${String(text)}`.slice(-KEPT_STDERR));
  if (IS_WINDOWS) {
    // The SDK knows how to start `npx.cmd`, and Node's job object ends it with the owner.
    const env = environmentOf(config, library);
    const transport = new library.StdioClientTransport({ ...config, env, stderr: "pipe", maxBufferSize: MAX_BYTES });
    transport.stderr?.on("data", onStderr);
    return { transport, exitReason: () => undefined, stderrTail: () => stderr };
  }
  const transport = new ProcessTransport(config, library, onStderr);
  return { transport, exitReason: () => transport.exitReason, stderrTail: () => stderr };
}
