import { HOST_LIMITS } from "../src/protocol/host/limits.ts";
import { lineLink } from "../src/protocol/host/link.ts";
import { logAsJson } from "./log.ts";
import { type Command, parseCommand } from "./options.ts";
import { RunnerPool } from "./pool/pool.ts";
import { runAsService } from "./service.ts";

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

  // The first runner starts while the rest of the supervisor loads, and only the wire that was asked for does.
  const pool = new RunnerPool(command.patience);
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
