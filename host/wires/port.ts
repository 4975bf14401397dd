import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import type { AddressInfo, Socket } from "node:net";
import tls from "node:tls";
import { messageOf } from "../../src/base/errors.ts";
import { type AccessCheck, accessCheck, cannotListen, healthCheck } from "../../src/base/listen.ts";
import { HOST_LIMITS } from "../../src/protocol/host/limits.ts";
import { bareHost } from "../../src/protocol/host/network.ts";
import type { Host } from "../core/host.ts";
import { log } from "../log.ts";
import type { PortOptions } from "../options.ts";

/** Answers the health checks. It has no port of its own: the caller hands it connections. */
export function healthServer(host: Host): http.Server {
  return http.createServer(healthCheck("a Code Mode host", () => host.refusal));
}

/** Anyone can cause refusals without a token, so they are logged at most this often. */
const REFUSAL_LOG_MS = 10_000;

export function loggedAccessCheck(token: string | undefined): AccessCheck {
  const check = accessCheck(token);
  let [loggedAt, refusals] = [-Infinity, 0];
  return (hasOrigin, authorization) => {
    const refusal = check(hasOrigin, authorization);
    if (!refusal) return undefined;
    refusals++;
    if (performance.now() - loggedAt > REFUSAL_LOG_MS) {
      loggedAt = performance.now();
      log("warn", refusal.message, { refusals });
    }
    return refusal;
  };
}

export interface PortService {
  /** As the printed URL starts, without TLS. */
  scheme: "ws" | "http";
  /** For TLS, the most preferred first. */
  protocols: string[];
  /** Takes a connection, after any TLS handshake. It is closed after the heartbeat timeout unless `admit` has been called. */
  accept(socket: Socket, admit: () => void): void;
}

/** Listens, and gives the URL to connect to. */
export async function openPort(options: PortOptions, service: PortService): Promise<string> {
  const { hostname, port, heartbeat } = options;
  const accept = (socket: Socket): void => {
    const deadline = setTimeout(() => socket.destroy(), heartbeat.timeoutMs);
    const admit = (): void => clearTimeout(deadline);
    socket.on("error", () => socket.destroy()).once("close", admit);
    service.accept(socket, admit);
  };
  const server = options.tls ? secureServer(options, service, accept) : net.createServer({ noDelay: true }, accept);
  server.maxConnections = HOST_LIMITS.hostConnections;
  try {
    await once(server.listen({ host: bareHost(hostname), port, backlog: HOST_LIMITS.hostConnections }), "listening");
  } catch (cause) {
    throw new Error(cannotListen(options, cause), { cause });
  }
  server.on("error", (error) => log("error", `A connection could not be accepted: ${error.message}`));
  return `${service.scheme}${options.tls ? "s" : ""}://${hostname}:${(server.address() as AddressInfo).port}`;
}

function secureServer(options: PortOptions, { protocols }: PortService, accept: (socket: Socket) => void): net.Server {
  const settings = { noDelay: true, ALPNProtocols: protocols, handshakeTimeout: options.heartbeat.timeoutMs };
  try {
    // Node takes an empty certificate or key to mean none, and would then fail every handshake.
    if (!options.tls?.cert || !options.tls.key) throw new Error("a file is empty");
    return tls
      .createServer({ ...options.tls, ...settings }, accept)
      .on("tlsClientError", (_, socket) => socket.destroy());
  } catch (cause) {
    throw new Error(
      `Cannot use --tls-cert and --tls-key (${messageOf(cause)}). Give a PEM certificate and its own key, with no ` +
        "passphrase.",
      { cause },
    );
  }
}
