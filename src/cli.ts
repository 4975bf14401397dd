import { constants } from "node:os";
import path from "node:path";
import { codeModeHome } from "./agent/home.ts";
import { resolveSdkModel } from "./models/providers.ts";
import { messageOf } from "./protocol/errors.ts";
import type { Log } from "./protocol/log.ts";
import { VERSION } from "./protocol/version.ts";
import { AppServer } from "./server/app-server.ts";
import { serveApp } from "./terminal/app-server.ts";
import { printCheckup } from "./terminal/doctor.ts";
import { applyPatchFromStdin } from "./terminal/edits.ts";
import { doJob } from "./terminal/job.ts";
import { type Job, parseCommandLine, USAGE } from "./terminal/options.ts";
import { doPolicyJob, type PolicyJob } from "./terminal/policy.ts";
import { say } from "./terminal/say.ts";

const EXIT = { ok: 0, failed: 1, usage: 2 };

/** Whatever the person needs to know reaches them as a notice or an error, so the log is for debugging alone. */
function createLog(): Log {
  const write = (message: string): void => {
    if (process.env.CODE_MODE_DEBUG) process.stderr.write(`[log] ${message}\n`);
  };
  return { info: write, warn: write, error: write };
}

/** Resolves with the exit code when the person, or whoever reads our output, has had enough. */
function interruption(): Promise<number> {
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const)
      process.once(signal, () => resolve(128 + constants.signals[signal]));
    for (const stream of [process.stdout, process.stderr]) stream.on("error", () => resolve(EXIT.failed));
  });
}

async function serve(job: Job): Promise<number> {
  const log = createLog();
  const server = new AppServer({
    home: codeModeHome(),
    binDir: path.dirname(process.execPath),
    settings: () => job.settings,
    resolveModel: (id) => resolveSdkModel(id, { apiKey: () => Promise.resolve(undefined), baseUrl: () => job.baseUrl }),
    // Naming a host on the command line is confirming it.
    remote: { confirm: () => Promise.resolve(true), token: () => Promise.resolve(process.env.CODE_MODE_HOST_TOKEN) },
    mcp: { configFiles: job.mcpConfigs },
    isTrusted: () => true,
    hidden: job.tokenFile ? [job.tokenFile] : [],
    log,
  });
  try {
    const work = (): Promise<boolean> => {
      if (job.command === "doctor") return printCheckup(server);
      return job.command === "app-server" ? serveApp(job, server, log) : doJob(job, server.connectInProcess());
    };
    return await Promise.race([exitCodeOf(work), interruption()]);
  } finally {
    await server.close();
  }
}

function policy(job: PolicyJob): Promise<boolean> {
  return doPolicyJob(job, { home: codeModeHome(), binDir: path.dirname(process.execPath), workspace: process.cwd() });
}

async function exitCodeOf(job: () => Promise<boolean>): Promise<number> {
  try {
    return (await job()) ? EXIT.ok : EXIT.failed;
  } catch (error) {
    say(messageOf(error));
    return EXIT.failed;
  }
}

async function main(args: string[]): Promise<number> {
  let request;
  try {
    request = parseCommandLine(args);
  } catch (error) {
    say(`${messageOf(error)}\nRun code-mode --help for the usage.`);
    return EXIT.usage;
  }
  if ("settings" in request) return serve(request);
  if (request.command === "policy check" || request.command === "policy import")
    return exitCodeOf(() => policy(request));
  if (request.command === "apply-patch") return exitCodeOf(applyPatchFromStdin);
  process.stdout.write(request.command === "help" ? USAGE : `code-mode ${VERSION}\n`);
  return EXIT.ok;
}

// An unread stdin would keep the process alive, so it exits by hand, once its output has drained.
void main(process.argv.slice(2)).then((code) =>
  process.stdout.write("", () => process.stderr.write("", () => process.exit(code))),
);
