import { parseArgs } from "node:util";
import { invalid } from "../../base/errors.ts";
import { type ListenAddress, parseListenUrl } from "../../base/listen.ts";
import { VERSION } from "../../base/version.ts";
import { parseHostAddress } from "../../cells/hosts/remote-url.ts";
import { Settings } from "../../protocol/app/settings.ts";
import type { ThreadOptions } from "../../protocol/app/thread-options.ts";
import { isLoopback } from "../../protocol/host/network.ts";
import { ThreadId } from "../../protocol/ids.ts";
import { NAME_A_MODEL } from "./chosen-model.ts";
import { ALL_COMMANDS, type Command, FLAGS, type Flags, isRepeatable, REVIEW_COMMANDS } from "./flags.ts";
import { help } from "./help.ts";
import { isServersRequest } from "./mcp.ts";

/** A parsed command line. */
export interface Invocation {
  command: Command;
  /** The arguments after the command that are not options. */
  operands: string[];
  flags: Flags;
  settings: Settings;
  /** The options given on the command line, which override those of a resumed thread. */
  threadOptions: ThreadOptions;
  resume: ThreadId | "last" | undefined;
  /** The thread that `diff`, `undo` or `redo` names. */
  thread: ThreadId | undefined;
  /** Undefined for stdio. */
  listen: ListenAddress | undefined;
}

export interface ProcessContext {
  environment: NodeJS.ProcessEnv;
  hasTerminal: boolean;
}

/** `parseArgs` has no optional values, so a bare `--resume` becomes `--resume=last`. */
function withResumeValue(args: string[]): string[] {
  const at = args.findIndex((arg) => arg === "--resume" || arg === "--");
  return args[at] === "--resume" && (args[at + 1] ?? "-").startsWith("-") ? args.with(at, "--resume=last") : args;
}

function split(args: string[]): { words: string[]; flags: Flags } {
  const options = [...FLAGS].map(([name, flag]) => {
    const type = flag.value ? "string" : "boolean";
    return [name, { type, multiple: isRepeatable(flag), ...(flag.short && { short: flag.short }) }] as const;
  });
  const { values, positionals } = parseArgs({
    args: withResumeValue(args),
    options: Object.fromEntries(options),
    allowPositionals: true,
  });
  const flags: Record<string, unknown> = {};
  for (const [name, { schema }] of FLAGS) {
    if (values[name] === undefined) continue;
    const { data, error } = schema.safeParse(values[name]);
    if (error) throw invalid(`--${name}: ${error.issues[0]?.message}.`);
    flags[name] = data;
  }
  return { words: positionals, flags };
}

function checkFlags(command: Command, flags: Flags, { environment }: ProcessContext): void {
  for (const [name, { commands }] of FLAGS) {
    if (name in flags && !commands.includes(command))
      throw invalid(`--${name} is an option of ${commands.join(", ")}, not of ${command}.`);
  }
  const needsModel = command === "exec" || command === "chat" || flags["base-url"] !== undefined;
  if (needsModel && !flags.model && !flags.resume && !environment.CODE_MODE_MODEL?.trim()) throw invalid(NAME_A_MODEL);
  if (flags["take-over"] && !flags.resume) throw invalid("--take-over needs --resume.");
  if (flags["host-ca"] && !flags.host) throw invalid("--host-ca needs --host.");
}

/** What is wrong with the operands, or false if nothing is. */
function operandProblem(command: Command, operands: string[]): string | false {
  switch (command) {
    case "chat":
    case "tool":
      return false;
    case "run":
      if (operands.indexOf("-") !== operands.lastIndexOf("-")) return "stdin can be run only once.";
      return operands.length === 0 && "Give a file to run, or - for stdin.";
    case "exec":
      return operands.join("").trim() === "" && "Give a prompt.";
    case "diff":
    case "undo":
    case "redo":
      return operands.length > 1 && `${command} takes one thread's id at most.`;
    case "mcp":
      return operands.length > 1 && "mcp takes one folder at most.";
    case "hooks":
      return (
        !/^((sandbox|unconfined|off) .+)?$/.test(operands.join(" ")) && "Give sandbox, unconfined or off, and an id."
      );
    case "servers":
      return !isServersRequest(operands) && "Give servers nothing, or review, login or logout and a server's name.";
    case "recover":
      return !/^(undo|keep)$/.test(operands.join(" ")) && "Give recover undo or keep.";
    case "policy check":
      return operands.length === 0 && "Give the command to check, after --.";
    case "policy import":
      return operands.length > 0 && "policy import takes no arguments. CODEX_HOME says where Codex's files are.";
    case "apply-patch":
      return operands.length > 0 && "apply-patch takes no arguments. Give the patch on stdin.";
    default:
      return operands.length > 0 && `${command} takes only options.`;
  }
}

/** What follows `--resume` is the prompt only if there is no other, so that a mistyped id is never sent to a thread. */
function parseResume({ resume }: Flags, operands: string[]): Pick<Invocation, "resume" | "operands"> {
  if (resume === undefined || resume === "last") return { resume, operands };
  const id = ThreadId.safeParse(resume.toLowerCase()).data;
  if (id) return { resume: id, operands };
  if (operands.length === 0) return { resume: "last", operands: [resume] };
  throw invalid(`"${resume}" is not a thread's id. To go on in the last thread, write --resume last.`);
}

function parseThread(command: Command, [operand]: string[]): ThreadId | undefined {
  if (operand === undefined || !REVIEW_COMMANDS.includes(command)) return undefined;
  const id = ThreadId.safeParse(operand.toLowerCase()).data;
  if (id) return id;
  const remedy = command === "redo" ? "" : " To name a file, use --path.";
  throw invalid(`"${operand}" is not a thread's id. Leave it out for this folder's latest thread.${remedy}`);
}

function parseListen({ listen = "stdio://", ...flags }: Flags): ListenAddress | undefined {
  const url = listen.trim().toLowerCase();
  if (url === "stdio://" || url === "stdio") {
    if (flags["ws-token-file"]) throw invalid("--ws-token-file needs a port. Add --listen ws://IP:PORT.");
    return undefined;
  }
  const address = parseListenUrl(url);
  if (address?.scheme !== "ws")
    throw invalid(`Cannot listen on "${url}". Use stdio://, or ws://IP:PORT with an address such as 127.0.0.1.`);
  if (isLoopback(address.hostname) || flags["allow-clear-text"]) return address;
  throw invalid(
    `On ${address.hostname} the token and the threads would cross the network unencrypted. ` +
      "Listen on 127.0.0.1 and use a tunnel, or add --allow-clear-text.",
  );
}

function settingsOf(flags: Flags): Pick<Invocation, "settings" | "threadOptions"> {
  const host = flags.host === undefined ? undefined : parseHostAddress(flags.host);
  const threadOptions = {
    model: flags.model,
    reasoningEffort: flags.reasoning,
    "approvals.policy": flags.approvals,
    "approvals.reviewer": flags.reviewer,
    sandbox: flags.sandbox,
  };
  const settings = Settings.parse({
    ...threadOptions,
    contextTokens: flags["context-tokens"],
    "agents.model": flags["agent-model"]?.[0],
    "agents.otherModels": flags["agent-model"]?.slice(1),
    "agents.concurrency": flags.concurrency,
    maxWaitMinutes: flags["max-wait"],
    "undo.quotaMiB": flags["undo-quota"],
    "budget.cost": flags["max-cost"],
    "budget.tokens": flags["max-tokens"],
    "commands.passEnvironment": flags["pass-env"],
    privatePaths: flags.private,
    "host.url": host?.url,
    "host.caFile": flags["host-ca"],
    "host.allowClearText": host && flags["allow-clear-text"] ? [host.hostname] : [],
  });
  return { settings, threadOptions };
}

/** Returns an invocation, or the text to print for `--help` or `--version`. Throws on bad usage. */
export function parseCommandLine(args: string[], context: ProcessContext): Invocation | string {
  const { words, flags } = split(args[0] === "help" ? args.with(0, "--help") : args);
  const nameLength = words[0] === "policy" ? 2 : 1;
  const named = ALL_COMMANDS.find((name) => name === words.slice(0, nameLength).join(" "));
  const command = words.length === 0 && context.hasTerminal ? "chat" : named;
  if (flags.help) return help(named);
  if (flags.version) return `code-mode ${VERSION}\n`;
  if (!command) {
    const commands = `The commands are ${ALL_COMMANDS.join(", ")}.`;
    if (words.length === 0) throw invalid(`Give a command. ${commands}`);
    throw invalid(`There is no command ${words.slice(0, nameLength).join(" ")}. ${commands}`);
  }

  if (command === "chat" && !context.hasTerminal)
    throw invalid("A conversation needs a terminal. To run one turn, use code-mode exec.");
  checkFlags(command, flags, context);
  const { resume, operands } = parseResume(flags, words.slice(nameLength));
  const problem = operandProblem(command, operands);
  if (problem) throw invalid(problem);
  const thread = parseThread(command, operands);
  return { command, operands, flags, resume, thread, listen: parseListen(flags), ...settingsOf(flags) };
}
