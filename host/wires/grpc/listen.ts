import { once } from "node:events";
import { Duplex } from "node:stream";
import { accessCheck } from "../../../src/base/listen.ts";
import { watchPeer } from "../../../src/protocol/host/network.ts";
import type { Host } from "../../core/host.ts";
import type { PortOptions } from "../../options.ts";
import { healthServer, loggedAccessCheck, openPort } from "../port.ts";
import { codexRoutes } from "./codex-service.ts";
import { liveRoutes } from "./live-service.ts";
import { grpcServer, type Route } from "./server.ts";
import { Sessions } from "./sessions.ts";

function hostRoutes(host: Host): Route[] {
  const sessions = new Sessions(host);
  return [...codexRoutes(sessions), ...liveRoutes(host, sessions)];
}

/** Serves one HTTP/2 connection on stdin and stdout, and resolves when it has ended. */
export async function serveGrpcStdio(host: Host): Promise<void> {
  const connection = Duplex.from({ readable: process.stdin, writable: process.stdout });
  grpcServer(hostRoutes(host), accessCheck(undefined))(connection, () => {});
  // A broken pipe is one more way for the client to have gone.
  await Promise.race([once(process.stdin, "end"), once(connection, "close")]).catch(() => {});
}

const HTTP2_START = "PRI ";

/** Serves gRPC, and the health check over HTTP/1.1, on one port. Gives the URL to connect to. */
export function listenGrpc(host: Host, options: PortOptions): Promise<string> {
  const health = healthServer(host);
  const serveGrpc = grpcServer(hostRoutes(host), loggedAccessCheck(options.token));

  return openPort(options, {
    scheme: "http",
    // A gRPC client offers only h2. One that offers both wants the health check, so HTTP/1.1 is preferred.
    protocols: ["http/1.1", "h2"],
    accept(socket, admit) {
      const dispatch = (): void => {
        const start = socket.read(HTTP2_START.length) as Buffer | null;
        if (!start) return;
        socket.off("readable", dispatch);
        if (start.length < HTTP2_START.length) return void socket.destroy();
        socket.unshift(start);
        if (start.toString() !== HTTP2_START) return void health.emit("connection", socket);

        const session = serveGrpc(socket, admit);
        watchPeer(socket, options.heartbeat, {
          // Whether the peer is dead is judged by its bytes, since the answer to a ping may wait behind a message.
          beat: () => session.destroyed || session.ping(() => {}),
          silent: () => socket.destroy(),
        });
      };
      socket.on("readable", dispatch);
    },
  });
}
