import path from "node:path";
import { parseArgs } from "node:util";
import * as z from "zod";
import { parseHostAddress } from "../cells/remote-url.ts";
import { CodeModeError, messageOf, parseInput } from "../protocol/errors.ts";
import { ApprovalPolicy, Reviewer, SandboxMode, Settings } from "../protocol/settings.ts";
import { parsePolicyLine, type PolicyJob } from "./policy.ts";

export const USAGE = `Usage:
  code-mode run [options] FILE...   Run each file (- is stdin) as a cell of one session, with no model.
  code-mode exec [options] PROMPT   Run one turn (- reads the prompt from stdin) and print the final message.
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
  --allow-clear-text     Allow a host beyond loopback without TLS
  -h, --help             Print this text
  -V, --version          Print the version

Options of exec:
  --model PROVIDER/NAME  The provider is openai, anthropic, google or openai-compatible
  --base-url URL         The provider's endpoint
  --reviewer WHO         user (default), or guardian: the model answers approvals in your place
  --json                 Print the events, one JSON object a line

run and exec work in the current folder. With no terminal to ask on, they deny what needs approval.
Exit codes: 0 success, 1 a cell or the turn failed, 2 bad usage, 130 interrupted.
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
const EXEC_FLAGS = {
  reviewer: { type: "string" },
  model: { type: "string" },
  "base-url": { type: "string" },
  json: { type: "boolean" },
} as const;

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
  json: z.boolean().default(false),
  help: z.boolean().default(false),
  version: z.boolean().default(false),
});

export interface Job {
  command: "run" | "exec" | "recover";
  /** The files of `run`, the words of the prompt, or what `recover` is to do. */
  operands: string[];
  settings: Settings;
  baseUrl: string | undefined;
  mcpConfigs: string[];
  json: boolean;
}

const misuse = (message: string): CodeModeError => new CodeModeError("invalid_input", message);

/** Throws `invalid_input` for a command line that makes no sense. */
export function parseCommandLine(args: string[]): Job | PolicyJob | { command: "help" | "version" | "apply-patch" } {
  if (args[0] === "policy") return parsePolicyLine(args.slice(1));
  let parsed;
  try {
    parsed = parseArgs({ args, options: { ...SHARED_FLAGS, ...EXEC_FLAGS }, allowPositionals: true });
  } catch (error) {
    throw misuse(messageOf(error));
  }
  const flags = parseInput(Flags, parsed.values, "options");
  const [command, ...operands] = parsed.positionals;
  if (flags.help || flags.version) return { command: flags.help ? "help" : "version" };
  if (command === "apply-patch") {
    if (args.length > 1) throw misuse("apply-patch takes no arguments. Give the patch on stdin.");
    return { command };
  }
  if (command === "recover" && !/^(undo|keep)$/.test(operands.join(" "))) throw misuse("Give recover undo or keep.");
  if (command !== "run" && command !== "exec" && command !== "recover")
    throw misuse(command ? `There is no command ${command}.` : "Give a command.");
  if (operands.length === 0) throw misuse(command === "run" ? "Give a file to run, or - for stdin." : "Give a prompt.");

  const misplaced = Object.keys(EXEC_FLAGS).find((flag) => flag in parsed.values);
  if (command === "run" && misplaced) throw misuse(`--${misplaced} is an option of exec, not of run.`);
  if (command === "exec" && !flags.model) throw misuse("Name a model with --model PROVIDER/NAME.");

  const host = flags.host === undefined ? undefined : parseHostAddress(flags.host);
  const settings = Settings.parse({
    model: flags.model,
    "approvals.policy": flags.approvals,
    "approvals.reviewer": flags.reviewer,
    "commands.passEnvironment": flags["pass-env"],
    sandbox: flags.sandbox,
    "host.url": host?.url,
    "host.caFile": flags["host-ca"],
    "host.allowClearText": host && flags["allow-clear-text"] ? [host.hostname] : [],
  });
  const mcpConfigs = flags["mcp-config"].map((file) => path.resolve(file));
  return { command, operands, settings, baseUrl: flags["base-url"], mcpConfigs, json: flags.json };
}
