import { constants } from "node:os";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { messageOf } from "./base/errors.ts";
import type { Log } from "./base/log.ts";
import { CodexDialect } from "./frontends/codex/dialect.ts";
import { servedFolder } from "./frontends/mcp/folder.ts";
import { serveMcp } from "./frontends/mcp/serve.ts";
import { serveApp } from "./frontends/terminal/app-server.ts";
import { applyPatchFromStdin } from "./frontends/terminal/apply-patch.ts";
import { bottomLine } from "./frontends/terminal/bottom-line.ts";
import { ChosenModel } from "./frontends/terminal/chosen-model.ts";
import { type Invocation, parseCommandLine } from "./frontends/terminal/command-line.ts";
import { canAsk, stripControls, printMessage } from "./frontends/terminal/console.ts";
import { terminalSignIn } from "./frontends/terminal/mcp-sign-in.ts";
import { checkPolicy, importPolicy } from "./frontends/terminal/policy.ts";
import { useProxyOfEnvironment } from "./frontends/terminal/proxy.ts";
import type { TerminalRun } from "./frontends/terminal/terminal-run.ts";
import { runThreadCommand } from "./frontends/terminal/thread-command.ts";
import { otherProductsFiles } from "./mcp/other-products.ts";
import { codeModeHome } from "./os/home.ts";
import { AppServer } from "./server/app-server.ts";

const EXIT = { ok: 0, failed: 1, usage: 2 };
const BIN_DIR = path.dirname(process.execPath);

const exitCodeFor = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

/** Resolves with the exit code once output cannot be written: the pipe was closed, or the disk is full. */
const outputFailed = new Promise<number>((resolve) => {
  process.stderr.on("error", () => resolve(EXIT.failed));
  process.stdout.on("error", () => {});
  process.stdout.once("error", ({ code, message }: NodeJS.ErrnoException) => {
    if (code !== "EPIPE") printMessage(`The output cannot be written: ${message}`);
    resolve(code === "EPIPE" ? exitCodeFor("SIGPIPE") : EXIT.failed);
  });
});

/** Resolves with the exit code. A second signal of the same kind ends the process at once. */
function interruption(): Promise<number> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
      process.once(signal, () => resolve(exitCodeFor(signal)));
  });
}

/** Whatever the person needs to know reaches them as a notice or an error, so the log is for debugging alone. */
function createLog(): Log {
  const write = (message: string): void => {
    if (process.env.CODE_MODE_DEBUG) process.stderr.write(`[log] ${message}\n`);
  };
  return { info: write, warn: write, error: write };
}

async function withOwner(
  invocation: Invocation,
  work: (server: AppServer, run: Omit<TerminalRun, "client">, log: Log) => Promise<boolean>,
): Promise<number> {
  const { flags, settings } = invocation;
  useProxyOfEnvironment();
  const log = createLog();
  const model = new ChosenModel(settings, flags, process.env);
  const server = new AppServer({
    home: codeModeHome(),
    binDir: BIN_DIR,
    settings: () => model.settings,
    resolveModel: (id) => model.resolve(id),
    // Naming a host on the command line is confirming it.
    remote: { confirm: () => Promise.resolve(true), token: () => Promise.resolve(process.env.CODE_MODE_HOST_TOKEN) },
    mcp: {
      configFiles: flags["mcp-config"] ?? [],
      otherFiles: otherProductsFiles(),
      signIn: terminalSignIn(codeModeHome()),
      plans: flags.plan,
    },
    dialect: (connection, app) => new CodexDialect(connection, app),
    isTrusted: () => true,
    hidden: flags["ws-token-file"] ? [flags["ws-token-file"]] : [],
    grants: [...(flags["allow-host"] ?? []), ...(flags["allow-read"] ?? [])],
    unattended: !["app-server", "mcp"].includes(invocation.command) && !canAsk(),
    log,
  });
  const beforeExit = new AsyncDisposableStack();
  try {
    const run = { invocation, model, beforeExit };
    return await Promise.race([interruption(), outputFailed, exitCodeOf(() => work(server, run, log))]);
  } finally {
    await beforeExit.disposeAsync().catch((error: unknown) => printMessage(messageOf(error)));
    bottomLine.close();
    await server.close("code-mode was stopped.");
  }
}

async function exitCodeOf(work: () => Promise<boolean>): Promise<number> {
  try {
    return (await work()) ? EXIT.ok : EXIT.failed;
  } catch (error) {
    printMessage(messageOf(error));
    return EXIT.failed;
  }
}

/** `code-mode doctor`. Returns whether nothing failed. */
async function printDoctorReport(server: AppServer): Promise<boolean> {
  const { report, failures } = await server.runDoctor(process.cwd(), new AbortController().signal);
  process.stdout.write(stripControls(report));
  return failures === 0;
}

function perform(invocation: Invocation): Promise<number> {
  switch (invocation.command) {
    case "apply-patch":
      return exitCodeOf(applyPatchFromStdin);
    case "policy check":
      return exitCodeOf(() =>
        checkPolicy(invocation, { home: codeModeHome(), binDir: BIN_DIR, workspace: process.cwd() }),
      );
    case "policy import":
      return exitCodeOf(() => importPolicy(codeModeHome()));
    case "doctor":
      return withOwner(invocation, printDoctorReport);
    case "app-server":
      return withOwner(invocation, (server, _, log) => serveApp(invocation, server, log));
    case "mcp":
      return withOwner(invocation, async (server) => {
        await serveMcp(server, {
          input: process.stdin,
          output: process.stdout,
          cwd: servedFolder(invocation.operands[0]),
        });
        return true;
      });
    default:
      return withOwner(invocation, (server, run) => runThreadCommand({ ...run, client: server.connectInProcess() }));
  }
}

async function main(args: string[]): Promise<number> {
  let request;
  try {
    request = parseCommandLine(args, { environment: process.env, hasTerminal: canAsk() });
  } catch (error) {
    printMessage(`${messageOf(error)}\nRun code-mode --help for the usage.`);
    return EXIT.usage;
  }
  if (typeof request !== "string") return perform(request);
  process.stdout.write(request);
  return EXIT.ok;
}

/** An unread stdin would keep the process alive, so it exits by hand, once its output has drained. */
async function exit(code: number): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write("", resolve));
  // A command whose output could not be written has failed.
  process.exit(code || (await Promise.race([outputFailed, setImmediate(code)])));
}

void main(process.argv.slice(2)).then(exit);
