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
import type { StdioLaunch } from "./config.ts";
import type { Wire } from "./connection.ts";
import { noAnswer, NotTaken } from "./faults.ts";
import type { Library } from "./ports.ts";

/** What programs need to find their files, the network and the display. Any other variable must be asked for. */
const INHERITED =
  /^(LANG|LC_\w+|TZ|TMP(DIR)?|XDG_\w+|(WAYLAND_)?DISPLAY|XAUTHORITY|DOCKER_(HOST|CONTEXT)|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|\w+_CA_BUNDLE|(HTTPS?|ALL|NO)_PROXY|[A-Z]+_(HOME|DIR|ROOT))$/i;
const KEPT_STDERR = 16_384;
/** How long a server has to end after its input closes, and again after SIGTERM. */
const GOODBYE_MS = 500;

/** The library checks the rest. */
const Message = z.looseObject({ id: z.union([z.string(), z.number()]).optional() });

type Launch = StdioLaunch & { cwd: string };

function environmentOf({ env }: Launch, library: Library): Record<string, string> {
  const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
  const all = { ...library.getDefaultEnvironment(), ...Object.fromEntries(inherited), ...env };
  return Object.fromEntries(
    Object.entries(all).filter((pair): pair is [string, string] => typeof pair[1] === "string"),
  );
}

function cannotRun({ command, cwd }: Launch, error: unknown): CodeModeError {
  const remedy = /\s/.test(command) ? 'Put its arguments in "args".' : "Install it, or give its full path.";
  const missing = existsSync(cwd) ? `The program ${command} was not found. ${remedy}` : `There is no folder ${cwd}.`;
  return new CodeModeError("tool_failed", codeOf(error) === "ENOENT" ? missing : `${messageOf(error)}.`);
}

/** A server's process, with all that it starts. The library's own transport would leave those children behind. */
class ProcessTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** How the process ended, as a phrase. */
  ending: string | undefined;
  readonly #launch: Launch;
  readonly #library: Library;
  readonly #complain: (text: string) => void;
  #send: (line: string) => void = () => {};
  #stop: () => Promise<void> = () => Promise.resolve();
  #closed: Promise<void> | undefined;

  constructor(launch: Launch, library: Library, complain: (text: string) => void) {
    [this.#launch, this.#library, this.#complain] = [launch, library, complain];
  }

  async start(): Promise<void> {
    if (this.#closed) return;
    const { command, args, cwd } = this.#launch;
    const child = spawn(command, args, { cwd, env: environmentOf(this.#launch, this.#library), detached: true });
    if (child.pid === undefined) throw cannotRun(this.#launch, (await once(child, "error"))[0]);
    const tree = new ProcessTree(child.pid);
    tree.watch();
    child.stderr.setEncoding("utf8").on("data", this.#complain);

    const exited = new Promise<void>((resolve) => {
      child.on("exit", (code, killedBy) => {
        this.ending ??= killedBy ? `it was killed by ${killedBy}` : `it exited with code ${code}`;
        tree.leaderEnded();
        resolve();
        void this.close();
      });
    });
    const drained = new Promise((resolve) => child.on("close", resolve));
    const soon = (event: Promise<unknown>): Promise<unknown> =>
      Promise.race([event, sleep(GOODBYE_MS, undefined, { ref: false })]);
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
        if (!child.stdout.readableEnded && !child.stdin.errored) this.ending ??= reason;
        void this.close();
      },
    );
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.#closed) throw new NotTaken("Its process has ended.");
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

export function stdioWire(launch: Launch, library: Library): Wire {
  let stderr = "";
  const complain = (text: unknown): void => void (stderr = `${stderr}${String(text)}`.slice(-KEPT_STDERR));
  if (IS_WINDOWS) {
    // The library knows how to start `npx.cmd`, and Node's job object ends it with the owner.
    const env = environmentOf(launch, library);
    const transport = new library.StdioClientTransport({ ...launch, env, stderr: "pipe", maxBufferSize: MAX_BYTES });
    transport.stderr?.on("data", complain);
    return { transport, ending: () => undefined, lastWords: () => stderr };
  }
  const transport = new ProcessTransport(launch, library, complain);
  return { transport, ending: () => transport.ending, lastWords: () => stderr };
}
