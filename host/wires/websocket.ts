import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import { admitUpgrade } from "../../src/base/listen.ts";
import { WEB_SOCKET_OPTIONS, webSocketLink } from "../../src/protocol/host/network.ts";
import type { Host } from "../core/host.ts";
import type { PortOptions } from "../options.ts";
import { serveJsonRpc } from "./jsonrpc.ts";
import { healthServer, loggedAccessCheck, openPort } from "./port.ts";

/** Serves JSON-RPC, one message to a frame, on any path. Gives the URL to connect to. */
export function listenWebSocket(host: Host, options: PortOptions): Promise<string> {
  const check = loggedAccessCheck(options.token);
  const admissions = new WeakMap<Duplex, () => void>();
  const webSockets = new WebSocketServer({ ...WEB_SOCKET_OPTIONS, noServer: true, clientTracking: false });

  const server = healthServer(host).on("upgrade", (request, socket, head) => {
    if (!admitUpgrade(check, request, socket)) return;
    webSockets.handleUpgrade(request, socket, head, (webSocket) => {
      admissions.get(socket)?.();
      void serveJsonRpc(host, webSocketLink(webSocket, socket as Socket, options.heartbeat));
    });
  });

  return openPort(options, {
    scheme: "ws",
    protocols: ["http/1.1"],
    accept(socket, admit) {
      admissions.set(socket, admit);
      server.emit("connection", socket);
    },
  });
}
