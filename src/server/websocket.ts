import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import type { WebSocket } from "ws";
import { CodeModeError } from "../base/errors.ts";
import { accessCheck, admitUpgrade, cannotListen, healthCheck, type ListenAddress } from "../base/listen.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../protocol/app/settings.ts";
import { bareHost, type Heartbeat, watchPeer, WEB_SOCKET_OPTIONS } from "../protocol/host/network.ts";
import type { ThreadId } from "../protocol/ids.ts";
import { servedPorts } from "../sandbox/network/dial.ts";
import type { AppServer } from "./app-server.ts";
import { MAX_MESSAGE_CHARS } from "./remote-client.ts";

export const TOKEN_VARIABLE = "CODE_MODE_SERVER_TOKEN";

const MAX_CONNECTIONS = 256;
/** The timeout is long enough for a terminal program that was suspended for a minute. */
const HEARTBEAT: Heartbeat = { intervalMs: 15_000, timeoutMs: 120_000 };
const HANDSHAKE_MS = 10_000;

export interface ListenOptions extends ListenAddress {
  token: string;
  log: Log;
  heartbeat?: Heartbeat;
}

export interface WebSocketListener {
  url: string;
  /** Stops listening and drops every client. Their turns run on. */
  close(): void;
}

export function makeToken(): string {
  return randomBytes(32).toString("hex");
}

/** An existing thread, or the sandbox mode for a new one. */
export type AttachTarget = { threadId: ThreadId } | Pick<Settings, "sandbox">;

/** The command that attaches Codex's terminal interface. Without `--sandbox`, Codex starts threads read-only. */
export function attachCommand(url: string, to: AttachTarget): string {
  const thread = "threadId" in to ? `resume ${to.threadId}` : `--sandbox ${to.sandbox}`;
  return `codex ${thread} --remote ${url} --remote-auth-token-env ${TOKEN_VARIABLE}`;
}

/** Serves the app protocol, one message to a frame, on any path. */
export async function listenWebSocket(server: AppServer, options: ListenOptions): Promise<WebSocketListener> {
  const { WebSocketServer } = await import("../cells/wires/ws-library.ts");
  const webSockets = new WebSocketServer({ ...WEB_SOCKET_OPTIONS, maxPayload: MAX_MESSAGE_CHARS, noServer: true });
  const check = accessCheck(options.token);
  const http = createServer(healthCheck("a Code Mode app server"));
  const deadlines = new Map<Socket, NodeJS.Timeout>();
  http.maxConnections = MAX_CONNECTIONS;
  http.on("connection", (socket) => {
    deadlines.set(
      socket,
      setTimeout(() => socket.destroy(), HANDSHAKE_MS),
    );
    socket.on("error", () => socket.destroy());
    socket.once("close", () => {
      clearTimeout(deadlines.get(socket));
      deadlines.delete(socket);
    });
  });
  http.on("upgrade", (request, socket, head) => {
    if (!admitUpgrade(check, request, socket)) return;
    webSockets.handleUpgrade(request, socket, head, (webSocket) => {
      clearTimeout(deadlines.get(request.socket));
      serve(server, webSocket, request.socket, options);
    });
  });

  await once(http.listen({ host: bareHost(options.hostname), port: options.port }), "listening").catch((cause) => {
    throw new CodeModeError("conflict", cannotListen(options, cause), { cause });
  });
  http.on("error", (error) => options.log.warn(`A connection could not be accepted: ${error.message}`));
  const { port } = http.address() as AddressInfo;
  servedPorts.add(port);
  return {
    url: `ws://${options.hostname}:${port}`,
    close() {
      http.close();
      for (const socket of deadlines.keys()) socket.destroy();
      servedPorts.delete(port);
    },
  };
}

function serve(server: AppServer, webSocket: WebSocket, socket: Socket, options: ListenOptions): void {
  const drop = (reason: string): void => {
    if (!socket.destroyed) options.log.warn(`A client of the app server was dropped: ${reason}.`);
    webSocket.terminate();
  };
  const client = server.accept({
    drop,
    write(texts, written) {
      socket.cork();
      for (const [index, text] of texts.entries())
        webSocket.send(text, index === texts.length - 1 ? written : undefined);
      socket.uncork();
    },
  });
  webSocket.on("message", (data: Buffer) => client.receive(data.toString()));
  // The library closes the connection itself, with a code that tells the client why.
  webSocket.on("error", (error) => options.log.warn(`A client of the app server failed: ${error.message}.`));
  webSocket.on("close", () => client.close());
  watchPeer(socket, options.heartbeat ?? HEARTBEAT, { beat: () => webSocket.ping(), silent: drop });
}
