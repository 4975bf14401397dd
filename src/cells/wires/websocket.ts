import { once } from "node:events";
import net from "node:net";
import type { Socket } from "node:net";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import type { TextLink } from "../../protocol/host/link.ts";
import { bareHost, WEB_SOCKET_OPTIONS, webSocketLink } from "../../protocol/host/network.ts";
import type { HostConnection } from "../host.ts";
import { connectJsonRpc } from "./jsonrpc.ts";
import { type Destination, notAHost, secure, tokenRefused, unreachable } from "./network.ts";

export async function connectWebSocket(to: Destination, signal: AbortSignal): Promise<HostConnection> {
  const tcp = net.connect({ host: bareHost(to.hostname), port: to.port, noDelay: true });
  tcp.on("error", () => tcp.destroy());
  try {
    await once(tcp, "connect", { signal }).catch((error: NodeJS.ErrnoException) => {
      throw unreachable(`It could not be reached (${error.code})`);
    });
    return await shakeHands(await upgrade(await secure(tcp, to, "http/1.1", signal), to, signal), signal);
  } catch (error) {
    tcp.destroy();
    throw error;
  }
}

function explainStatus(status: number, to: Destination): CodeModeError {
  if (status === 401 || status === 403) return tokenRefused(to);
  if (status === 408 || status === 429 || status >= 500) return unreachable(`It answered HTTP ${status}`);
  return notAHost(status >= 300 && status < 400 ? "it redirects, which is not followed" : `HTTP ${status}`);
}

async function upgrade(socket: Socket, to: Destination, signal: AbortSignal): Promise<TextLink> {
  const { WebSocket } = await import("./ws-library.ts");
  if (socket.destroyed) throw unreachable("It closed the connection");
  // VS Code sends every HTTP request through the proxy of its settings, unless the request names a socket file. So
  // this URL names a file that does not exist, and `createConnection` supplies the socket that is already open.
  const webSocket = new WebSocket(`ws+unix:/opened:${to.path.replaceAll(":", "%3A")}`, {
    ...WEB_SOCKET_OPTIONS,
    createConnection: () => socket,
    headers: { host: `${to.hostname}:${to.port}`, ...(to.token && { authorization: `Bearer ${to.token}` }) },
  });
  let refusal: CodeModeError | undefined;
  webSocket.on("error", () => socket.destroy());
  webSocket.on("unexpected-response", (_, { statusCode = 0 }) => {
    refusal = explainStatus(statusCode, to);
    webSocket.terminate();
  });
  try {
    await once(webSocket, "open", { signal });
    return webSocketLink(webSocket, socket, to.heartbeat);
  } catch (error) {
    // The network's errors have codes such as ECONNRESET. Those of the HTTP parser and of ws do not.
    const { code = "" } = error as NodeJS.ErrnoException;
    throw refusal ?? (/^E[A-Z]+$/.test(code) ? unreachable("It closed the connection") : notAHost(messageOf(error)));
  }
}

async function shakeHands(link: TextLink, signal: AbortSignal): Promise<HostConnection> {
  let cut: string | undefined;
  const listen: TextLink["listen"] = (received, ended) => link.listen(received, (reason) => ended((cut = reason)));
  try {
    return await connectJsonRpc({ ...link, listen }, signal);
  } catch (error) {
    if (error instanceof CodeModeError && error.code === "host_unavailable") throw error;
    throw cut ? unreachable(`The link ended: ${cut}`) : notAHost("it did not understand the handshake");
  }
}
