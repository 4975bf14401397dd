import path from "node:path";
import { parseArgs } from "node:util";
import * as z from "zod";
import { parseHostAddress } from "../cells/remote-url.ts";
import { CodeModeError, messageOf, parseInput } from "../protocol/errors.ts";
import { isLoopback } from "../protocol/host-network.ts";
import { ThreadId } from "../protocol/ids.ts";
import { type ListenAddress, parseListenUrl } from "../protocol/port.ts";
import { ApprovalPolicy, Reviewer, SandboxMode, Settings } from "../protocol/settings.ts";
import type { ThreadOptions } from "../protocol/thread-options.ts";
import { parsePolicyLine, type PolicyJob } from "./policy.ts";

export const USAGE = `Usage:
  code-mode run [options] FILE...   Run each file (- is stdin) as a cell of one session, with no model.
  code-mode exec [options] PROMPT   Run one turn (- reads the prompt from stdin) and print the final message.
  code-mode app-server [options]    Serve the app protocol, to which Codex's terminal interface can attach.
  code-mode doctor [options]        Check the host, sandbox, model, rules and MCP servers, and name each fix.
  code-mode apply-patch             Apply the patch on stdin in the current folder, all or nothing.
  code-mode recover undo|keep       Undo or keep the written part of an edit that was cut short here.
  code-mode policy check [--rules FILE]... [--pretty] -- ARGV...
                                    Print what the rules decide for a command, as JSON.
  code-mode policy import           Copy Codex's rules files to yours.

Options:
  --approvals POLICY     on-request (default), untrusted or never
  --sandbox MODE         workspace-write (default), read-only or danger-full-access
  --pass-env NAME        Give commands a variable that they would not get, such as a model's key (repeatable)
  --mcp-config FILE      Also use the MCP servers in this file (repeatable)
  --host URL             Run cells on a remote host: ws://, wss://, or for gRPC http://, https://, grpc://
                         Its token is read from CODE_MODE_HOST_TOKEN
  --host-ca FILE         Also trust these PEM certificates for the host
  --allow-clear-text     Allow a host, or --listen, beyond loopback without TLS
  -h, --help             Print this text
  -V, --version          Print the version

Options of exec, app-server and doctor:
  --model PROVIDER/NAME  The provider is openai, anthropic, google, openrouter, ollama, lmstudio
                         or openai-compatible
  --base-url URL         The provider's endpoint
  --context-tokens N     The size of the model's window, where it is not known
  --reasoning EFFORT     low, medium or high
  --reviewer WHO         user (default), or guardian: the model answers approvals in your place

Options of exec:
  --resume [ID]          Go on in that thread, or in the last one of this folder
  --take-over            With --resume: stop what another window or terminal is doing in the thread
  --plan                 Read and propose, and change nothing
  --json                 Print the events, one JSON object a line

Options of app-server:
  --listen URL           stdio:// (default), or ws://IP:PORT (0 picks a port; the URL is printed)
  --ws-token-file FILE   The token that clients must send. Without it, CODE_MODE_SERVER_TOKEN is used,
                         or else one is made and shown

They work in the current folder. With no terminal to ask on, run and exec deny what needs approval.
Exit codes: 0 success, 1 a cell, the turn or a check failed, 2 bad usage, 130 interrupted.
`;

const SHARED_FLAGS = {
  approvals: { type: "string" },
  sandbox: { type: "string" },
  "pass-env": { type: "string", multiple: true },
  "mcp-config": { type: "string", multiple: true },
  host: { type: "string" },
  "host-ca": { type: "string" },
  "allow-clear-text": { type: "boolean" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "V" },
} as const;
const MODEL_FLAGS = {
  reviewer: { type: "string" },
  model: { type: "string" },
  "base-url": { type: "string" },
  "context-tokens": { type: "string" },
  reasoning: { type: "string" },
} as const;
const EXEC_FLAGS = {
  resume: { type: "string" },
  "take-over": { type: "boolean" },
  plan: { type: "boolean" },
  json: { type: "boolean" },
} as const;
const SERVER_FLAGS = { listen: { type: "string" }, "ws-token-file": { type: "string" } } as const;
const OWN_FLAGS: Record<Job["command"], object> = {
  run: {},
  recover: {},
  doctor: MODEL_FLAGS,
  exec: { ...MODEL_FLAGS, ...EXEC_FLAGS },
  "app-server": { ...MODEL_FLAGS, ...SERVER_FLAGS },
};

const Flags = z.object({
  approvals: ApprovalPolicy.optional(),
  sandbox: SandboxMode.optional(),
  reviewer: Reviewer.optional(),
  "pass-env": z.array(z.string()).optional(),
  "mcp-config": z.array(z.string().min(1)).default([]),
  host: z.string().optional(),
  "host-ca": z.string().optional(),
  "allow-clear-text": z.boolean().default(false),
  model: z.string().optional(),
  "base-url": z.url({ protocol: /^https?$/, error: "expected an http:// or https:// URL" }).optional(),
  "context-tokens": z.coerce.number().int().positive().optional(),
  reasoning: Settings.shape.reasoningEffort,
  resume: z.string().optional(),
  "take-over": z.boolean().default(false),
  plan: z.boolean().default(false),
  listen: z.string().default("stdio://"),
  "ws-token-file": z.string().min(1).optional(),
  json: z.boolean().default(false),
  help: z.boolean().default(false),
  version: z.boolean().default(false),
});

export interface Job {
  command: "run" | "exec" | "recover" | "app-server" | "doctor";
  /** The files of `run`, the words of the prompt, or what `recover` is to do. */
  operands: string[];
  settings: Settings;
  baseUrl: string | undefined;
  mcpConfigs: string[];
  json: boolean;
  /** The thread options that the command line decides, whatever a resumed thread had. */
  decided: (keyof ThreadOptions)[];
  plan: boolean;
  resume: ThreadId | "last" | undefined;
  takeOver: boolean;
  /** Undefined for stdio. */
  listen: ListenAddress | undefined;
  tokenFile: string | undefined;
}

const misuse = (message: string): CodeModeError => new CodeModeError("invalid_input", message);

const isJob = (command: string): command is Job["command"] => Object.hasOwn(OWN_FLAGS, command);

type Flags = z.infer<typeof Flags>;

/** `parseArgs` knows no option whose value may be left out. */
function withResumeValue(args: string[]): string[] {
  const at = args.findIndex((arg) => arg === "--resume" || arg === "--");
  return args[at] === "--resume" && (args[at + 1] ?? "-").startsWith("-") ? args.with(at, "--resume=last") : args;
}

/** What follows `--resume` is the prompt only if there is no other, so that a mistyped id is never sent to a thread. */
function parseResume({ resume }: Flags, operands: string[]): Pick<Job, "resume" | "operands"> {
  if (resume === undefined || resume === "last") return { resume, operands };
  const id = ThreadId.safeParse(resume.toLowerCase()).data;
  if (id) return { resume: id, operands };
  if (operands.length === 0) return { resume: "last", operands: [resume] };
  throw misuse(`"${resume}" is not a thread's id. To go on in the last thread, write --resume last.`);
}

function parseListen(flags: Flags): ListenAddress | undefined {
  const url = flags.listen.trim().toLowerCase();
  if (url === "stdio://" || url === "stdio") {
    if (flags["ws-token-file"]) throw misuse("--ws-token-file needs a port. Add --listen ws://IP:PORT.");
    return undefined;
  }
  const address = parseListenUrl(url);
  if (address?.scheme !== "ws")
    throw misuse(`Cannot listen on "${url}". Use stdio://, or ws://IP:PORT with an address such as 127.0.0.1.`);
  if (isLoopback(address.hostname) || flags["allow-clear-text"]) return address;
  throw misuse(
    `On ${address.hostname} the token and the threads would cross the network unencrypted. ` +
      "Listen on 127.0.0.1 and use a tunnel, or add --allow-clear-text.",
  );
}

function checkOperands(command: Job["command"], operands: string[]): void {
  if (command === "recover" && !/^(undo|keep)$/.test(operands.join(" "))) throw misuse("Give recover undo or keep.");
  if (/^(app-server|doctor)$/.test(command) && operands.length > 0) throw misuse(`${command} takes only options.`);
  if (command === "run" && operands.length === 0) throw misuse("Give a file to run, or - for stdin.");
  if (command === "exec" && operands.length === 0) throw misuse("Give a prompt.");
}

/** Throws `invalid_input` for a command line that makes no sense. */
export function parseCommandLine(args: string[]): Job | PolicyJob | { command: "help" | "version" | "apply-patch" } {
  if (args[0] === "policy") return parsePolicyLine(args.slice(1));
  let parsed;
  try {
    const options = { ...SHARED_FLAGS, ...MODEL_FLAGS, ...EXEC_FLAGS, ...SERVER_FLAGS };
    parsed = parseArgs({ args: withResumeValue(args), options, allowPositionals: true });
  } catch (error) {
    throw misuse(messageOf(error));
  }
  const flags = parseInput(Flags, parsed.values, "options");
  const [command = "", ...rest] = parsed.positionals;
  if (flags.help || flags.version) return { command: flags.help ? "help" : "version" };
  if (command === "apply-patch") {
    if (args.length > 1) throw misuse("apply-patch takes no arguments. Give the patch on stdin.");
    return { command };
  }
  if (!isJob(command)) throw misuse(command ? `There is no command ${command}.` : "Give a command.");

  const misplaced = Object.keys(parsed.values).find((flag) => !(flag in SHARED_FLAGS || flag in OWN_FLAGS[command]));
  if (misplaced)
    throw misuse(
      `--${misplaced} is an option of ${misplaced in SERVER_FLAGS ? "app-server" : "exec"}, not of ${command}.`,
    );
  const { resume, operands } = parseResume(flags, rest);
  checkOperands(command, operands);
  if (command === "exec" && !flags.model) throw misuse("Name a model with --model PROVIDER/NAME.");
  if (flags["take-over"] && !resume) throw misuse("--take-over needs --resume.");

  const host = flags.host === undefined ? undefined : parseHostAddress(flags.host);
  const chosen = {
    model: flags.model,
    "approvals.policy": flags.approvals,
    "approvals.reviewer": flags.reviewer,
    sandbox: flags.sandbox,
  };
  const settings = Settings.parse({
    ...chosen,
    contextTokens: flags["context-tokens"],
    reasoningEffort: flags.reasoning,
    "commands.passEnvironment": flags["pass-env"],
    "host.url": host?.url,
    "host.caFile": flags["host-ca"],
    "host.allowClearText": host && flags["allow-clear-text"] ? [host.hostname] : [],
  });
  return {
    command,
    operands,
    settings,
    baseUrl: flags["base-url"],
    mcpConfigs: flags["mcp-config"].map((file) => path.resolve(file)),
    json: flags.json,
    decided: (Object.keys(chosen) as (keyof typeof chosen)[]).filter((key) => chosen[key] !== undefined),
    plan: flags.plan,
    resume,
    takeOver: flags["take-over"],
    listen: parseListen(flags),
    tokenFile: flags["ws-token-file"] && path.resolve(flags["ws-token-file"]),
  };
}
