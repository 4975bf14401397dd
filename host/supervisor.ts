import { HOST_LIMITS } from "../src/protocol/host-limits.ts";
import { lineLink } from "../src/protocol/host-link.ts";
import { parseCommand } from "./options.ts";
import { RunnerPool } from "./pool/pool.ts";

export async function supervise(args: string[]): Promise<void> {
  const command = parseCommand(args, process.env);
  if (command.kind === "print") return console.log(command.text);

  // The first runner starts while the rest of the supervisor loads, and only the wire that was asked for does.
  const pool = new RunnerPool(command.patience);
  pool.start();
  const host = new (await import("./core/host.ts")).Host(pool);

  if (command.kind === "port") {
    const listen =
      command.wire === "ws"
        ? (await import("./wires/websocket.ts")).listenWebSocket
        : (await import("./wires/grpc/listen.ts")).listenGrpc;
    return console.log(await listen(host, command));
  }
  if (command.wire === "grpc") {
    await (await import("./wires/grpc/listen.ts")).serveGrpcStdio(host);
  } else {
    const { serveJsonRpc } = await import("./wires/jsonrpc.ts");
    await serveJsonRpc(host, lineLink(process.stdin, process.stdout, HOST_LIMITS.messageChars));
  }
  process.exit(0);
}
