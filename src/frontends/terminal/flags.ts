// The commands and their options, declared once for the parser and for --help.
import { isIPv6 } from "node:net";
import path from "node:path";
import * as z from "zod";
import { entryAt } from "../../os/files.ts";
import { codeModeHome } from "../../os/home.ts";
import { realPath, realPathFrom, withHome } from "../../os/paths.ts";
import type { Access } from "../../protocol/app/access.ts";
import { ApprovalPolicy, Reviewer, SandboxMode, Settings } from "../../protocol/app/settings.ts";
import { canShow } from "../../sandbox/layout.ts";
import { leadsToLoopback, parseEndpoint } from "../../sandbox/network/addresses.ts";

/** What follows each command's name, and what it does. */
export const COMMANDS = {
  chat: ["[options] [PROMPT]", "Hold a conversation. This is the default on a terminal."],
  run: ["[options] FILE...", "Run each file (- is stdin) as a cell of one session. No model is needed."],
  exec: ["[options] PROMPT [-]", "Run one turn and print the final message. - adds stdin, or is the prompt."],
  tool: ["[options] [NAME [INPUT]]", "Run a saved cell on JSON or plain words (- is stdin), or list them."],
  diff: ["[options] [ID]", "Print the waiting changes of that thread, or of the latest that has any."],
  undo: ["[options] [ID]", "Undo those changes, and keep everybody else's. Exits 1 on a conflict."],
  redo: ["[options] [ID]", "Take back the last undo of that thread, or of the latest that has one."],
  "app-server": ["[options]", "Serve the app protocol, to which Codex's terminal interface can attach."],
  mcp: ["[options] [FOLDER]", "Serve exec and wait to another agent, as an MCP server on stdio."],
  servers: ["[review|login|logout NAME]", "List the MCP servers, and confirm or sign in to those that wait for it."],
  doctor: ["[options]", "Check the host, sandbox, model, rules and MCP servers, and name each fix."],
  hooks: ["[sandbox|unconfined|off ID...]", "List this folder's hooks, or choose how some of them run."],
  "apply-patch": ["", "Apply the patch on stdin in the current folder, all or nothing."],
  recover: ["undo|keep", "Undo or keep the written part of an edit that was cut short here."],
  "policy check": ["[options] -- ARGV...", "Print what the rules decide for a command, as JSON."],
  "policy import": ["", "Copy Codex's rules files to yours."],
} satisfies Record<string, [operands: string, about: string]>;
export type Command = keyof typeof COMMANDS;

export const ALL_COMMANDS = Object.keys(COMMANDS) as Command[];
export const REVIEW_COMMANDS: Command[] = ["diff", "undo", "redo"];
const WITH_TURNS: Command[] = ["chat", "exec"];
const WITH_MODEL: Command[] = [...WITH_TURNS, "app-server", "doctor"];
const WITH_CELLS: Command[] = ["run", "tool", "mcp", ...WITH_MODEL];
const WITH_SERVERS: Command[] = [...WITH_CELLS, "servers"];

export interface Flag {
  commands: Command[];
  /** What --help calls its value. A switch has none. */
  value?: string;
  schema: z.ZodType;
  about: string;
  short?: string;
}

const Switch = z.boolean();
const Text = z.string().min(1, "expected a value");
const File = Text.transform((name) => path.resolve(name));
const Variable = z.string().regex(/^[^\s=,]+$/, "expected one variable's name, with no value");
const Endpoint = z.url({ protocol: /^https?$/, error: "expected an http:// or https:// URL" });
const Host = Text.transform((text, context): Access => {
  const endpoint = parseEndpoint(isIPv6(text) ? `[${text}]` : text, 443);
  if (endpoint && leadsToLoopback(endpoint.host) && !isIPv6(text) && /:\d+$/.test(text))
    return { type: "port", port: endpoint.port };
  if (endpoint) return { type: "network", host: endpoint.host, protocol: "https" };
  context.addIssue(`expected one host's name, with no scheme, path or wildcard, not ${text}`);
  return z.NEVER;
});
const Readable = Text.transform((name, context): Access => {
  const file = realPathFrom(process.cwd(), withHome(name));
  if (!entryAt(file)) context.addIssue(`${file} does not exist`);
  else if (!canShow(file, realPath(codeModeHome())))
    context.addIssue(`no grant opens ${file}, since it holds Code Mode's data, sockets or the sandbox's own folders`);
  return { type: "read", path: file };
});
const Count = z
  .string()
  .regex(/^[1-9]\d{0,8}$/, "expected a whole number, such as 128000")
  .transform(Number);
const amountOf = (unit: string): z.ZodType<number, string> =>
  z
    .string()
    .regex(/^(?=.*[1-9])\d{0,9}\.?\d{1,9}$/, `expected ${unit} above zero, such as 5 or 0.50`)
    .transform(Number);

const DECLARED = {
  model: {
    commands: WITH_CELLS,
    value: "PROVIDER/NAME",
    schema: Text,
    about: "openai, anthropic, google, openrouter, ollama, lmstudio or openai-compatible. Default: CODE_MODE_MODEL",
  },
  "base-url": {
    commands: WITH_CELLS,
    value: "URL",
    schema: Endpoint,
    about: "The endpoint of that model's provider. Default: CODE_MODE_BASE_URL",
  },
  "context-tokens": {
    commands: WITH_MODEL,
    value: "N",
    schema: Count,
    about: "The size of the model's window, where it is not known",
  },
  reasoning: {
    commands: WITH_MODEL,
    value: "EFFORT",
    schema: Settings.shape.reasoningEffort,
    about: "low, medium, high, xhigh or max",
  },
  "max-cost": {
    commands: WITH_CELLS,
    value: "USD",
    schema: amountOf("dollars"),
    about: "The dollars that a turn may spend. Default: 20",
  },
  "max-tokens": {
    commands: WITH_CELLS,
    value: "N",
    schema: Count,
    about: "The tokens that a turn may use. Default: 20 million, for models with no price",
  },
  "max-wait": {
    commands: WITH_MODEL,
    value: "MINUTES",
    schema: amountOf("minutes").pipe(z.number().max(1440, "expected at most 1440")),
    about: "How long the model, and then exec, wait for a cell. Default: 30",
  },
  "agent-model": {
    commands: WITH_CELLS,
    value: "MODEL",
    schema: z.array(Text),
    about: "A model that agents and ask_model may use. The first is their default",
  },
  concurrency: {
    commands: WITH_CELLS,
    value: "N",
    schema: Count.pipe(z.number().max(256, "expected at most 256")),
    about: "How many requests they send at a time. Default: 8",
  },
  reviewer: {
    commands: WITH_MODEL,
    value: "WHO",
    schema: Reviewer,
    about: "user (default), or guardian: the model answers approvals in your place",
  },

  resume: {
    commands: WITH_TURNS,
    value: "[ID]",
    schema: Text,
    about: "Go on in that thread, or in the last one of this folder",
  },
  "take-over": {
    commands: WITH_TURNS,
    schema: Switch,
    about: "With --resume: stop what another window or terminal is doing in the thread",
  },
  plan: { commands: WITH_TURNS, schema: Switch, about: "Read and propose, and change nothing" },
  json: { commands: ["exec"], schema: Switch, about: "Print the events, one JSON object a line" },
  "output-schema": {
    commands: ["exec"],
    value: "FILE",
    schema: Text,
    about: "Make the answer JSON that fits this JSON Schema",
  },
  quiet: { commands: ["run", "tool", ...WITH_TURNS], schema: Switch, about: "Show no progress", short: "q" },

  path: {
    commands: ["diff", "undo"],
    value: "PATH",
    schema: z.array(File),
    about: "Only this file or folder, even if its change is unattributed",
  },
  force: {
    commands: ["undo", "redo"],
    schema: Switch,
    about: "Overwrite later changes that conflict, even if git's HEAD has moved",
  },
  "across-head": { commands: ["undo", "redo"], schema: Switch, about: "Go on without asking if git's HEAD has moved" },

  listen: {
    commands: ["app-server"],
    value: "URL",
    schema: Text,
    about: "stdio:// (default), or ws://IP:PORT (0 picks a port; the URL is printed)",
  },
  "ws-token-file": {
    commands: ["app-server"],
    value: "FILE",
    schema: File,
    about: "The clients' token. Default: CODE_MODE_SERVER_TOKEN, or a new one",
  },

  approvals: {
    commands: WITH_CELLS,
    value: "POLICY",
    schema: ApprovalPolicy,
    about: "on-request (default), untrusted or never. With no terminal, what asks is denied",
  },
  sandbox: {
    commands: WITH_SERVERS,
    value: "MODE",
    schema: SandboxMode,
    about: "workspace-write (default), read-only or danger-full-access",
  },
  "allow-host": {
    commands: WITH_SERVERS,
    value: "HOST",
    schema: z.array(Host),
    about: "Let commands and fetch_url connect to this host on any port, or to localhost:PORT",
  },
  "allow-read": {
    commands: WITH_SERVERS,
    value: "PATH",
    schema: z.array(Readable),
    about: "Let commands and file tools read this file or folder",
  },
  private: {
    commands: WITH_CELLS,
    value: "PATTERN",
    schema: z.array(Text),
    about: "Hide the files that match from commands, and ask before a tool reads one",
  },
  "undo-quota": {
    commands: WITH_CELLS,
    value: "MIB",
    schema: Count,
    about: "The disk space for this folder's copies for undo. Default: 2048",
  },
  "pass-env": {
    commands: WITH_CELLS,
    value: "NAME",
    schema: z.array(Variable),
    about: "Give commands a variable that is withheld, such as a model's key",
  },
  "mcp-config": {
    commands: WITH_SERVERS,
    value: "FILE",
    schema: z.array(File),
    about: "Also use the MCP servers in this file",
  },
  host: {
    commands: WITH_CELLS,
    value: "URL",
    schema: Text,
    about: "Run cells on a remote host, with the token in CODE_MODE_HOST_TOKEN",
  },
  "host-ca": {
    commands: WITH_CELLS,
    value: "FILE",
    schema: File,
    about: "Also trust these PEM certificates for the host",
  },
  "allow-clear-text": {
    commands: WITH_CELLS,
    schema: Switch,
    about: "Allow --host or --listen beyond loopback without TLS",
  },

  rules: {
    commands: ["policy check"],
    value: "FILE",
    schema: z.array(File),
    about: "Use this file in place of your own rules",
    short: "r",
  },
  pretty: { commands: ["policy check"], schema: Switch, about: "Indent the JSON" },
  "resolve-host-executables": {
    commands: ["policy check"],
    schema: Switch,
    about: "Codex's option, for what is always done here",
  },

  help: { commands: ALL_COMMANDS, schema: Switch, about: "Print this text", short: "h" },
  version: { commands: ALL_COMMANDS, schema: Switch, about: "Print the version", short: "V" },
} satisfies Record<string, Flag>;

export const FLAGS: ReadonlyMap<string, Flag> = new Map(Object.entries(DECLARED));

/** The options that were given. */
export type Flags = { [Name in keyof typeof DECLARED]?: z.output<(typeof DECLARED)[Name]["schema"]> };

export const isRepeatable = ({ schema }: Flag): boolean => schema instanceof z.ZodArray;
