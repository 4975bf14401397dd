import { VERSION } from "../src/base/version.ts";
import { HOST_LIMITS } from "../src/protocol/host/limits.ts";
import { lineLink } from "../src/protocol/host/link.ts";
import type { Host } from "./core/host.ts";
import { log, logAsJson } from "./log.ts";
import { type Command, parseCommand } from "./options.ts";
import { RunnerPool } from "./pool/pool.ts";

const LOAD_EVERY_MS = 60_000;

/** Makes a host on a port log its load, and drain on SIGTERM. A second SIGTERM ends it at once. */
function runAsService(host: Host, url: string, drainMs: number): void {
  log("info", "Listening.", { url, version: VERSION });
  setInterval(() => log("info", "Load.", { ...host.load, rssBytes: process.memoryUsage.rss() }), LOAD_EVERY_MS).unref();

  function stop(level: "info" | "warn", message: string): void {
    log(level, message, host.load);
    // Gives the last replies time to be sent.
    setTimeout(() => process.exit(0), 50);
  }
  process.once("SIGTERM", () => {
    // As process 1 of a container, it would otherwise ignore the signal.
    process.once("SIGTERM", () => stop("warn", "Stopped by a second SIGTERM."));
    log("info", "Draining.", host.load);
    setTimeout(() => stop("warn", "Stopped at the drain timeout."), drainMs);
    void host.drain().then(() => stop("info", "Drained."));
  });
}

function readCommand(args: string[]): Command {
  try {
    return parseCommand(args, process.env);
  } catch (error) {
    console.error(`code-mode-host: ${(error as Error).message}\nRun code-mode-host --help for the usage.`);
    process.exit(2);
  }
}

export async function main(args: string[]): Promise<void> {
  const command = readCommand(args);
  if (command.kind === "print") return console.log(command.text);

  // The first runner starts while the rest of the supervisor loads, and only the chosen wire is loaded.
  const pool = new RunnerPool(command.timeouts);
  pool.start();
  const host = new (await import("./core/host.ts")).Host(
    pool,
    command.kind === "port" ? command.maxSessions : HOST_LIMITS.hostSessions,
  );

  if (command.kind === "port") {
    logAsJson();
    const listen =
      command.wire === "ws"
        ? (await import("./wires/websocket.ts")).listenWebSocket
        : (await import("./wires/grpc/listen.ts")).listenGrpc;
    const url = await listen(host, command);
    runAsService(host, url, command.drainMs);
    return console.log(url);
  }
  if (command.wire === "grpc") {
    await (await import("./wires/grpc/listen.ts")).serveGrpcStdio(host);
  } else {
    const { serveJsonRpc } = await import("./wires/jsonrpc.ts");
    await serveJsonRpc(host, lineLink(process.stdin, process.stdout, HOST_LIMITS.messageChars));
  }
  process.exit(0);
}
