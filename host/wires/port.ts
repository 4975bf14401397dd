import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import type { AddressInfo, Socket } from "node:net";
import tls from "node:tls";
import { messageOf } from "../../src/protocol/errors.ts";
import { HOST_LIMITS } from "../../src/protocol/host-limits.ts";
import { bareHost } from "../../src/protocol/host-network.ts";
import type { PortOptions } from "../options.ts";
import { FROM_BROWSER } from "./access.ts";

/** Answers `GET /healthz`, which needs no token. It listens on nothing: it is handed its connections. */
export function healthServer(): http.Server {
  return http.createServer(({ method, url, headers }, response) => {
    const reply = (status: number, text: string): void =>
      void response.writeHead(status, { "content-type": "text/plain", connection: "close" }).end(`${text}\n`);
    if (headers.origin !== undefined) reply(FROM_BROWSER.status, FROM_BROWSER.message);
    else if (url?.split("?")[0] === "/healthz" && (method === "GET" || method === "HEAD")) reply(200, "ok");
    else reply(404, "This is a Code Mode host. Over plain HTTP it answers only GET /healthz.");
  });
}

export interface PortService {
  /** As the printed URL starts, without TLS. */
  scheme: "ws" | "http";
  /** For TLS, the most preferred first. */
  protocols: string[];
  /** Takes a connection, past any TLS. It is closed after the heartbeat timeout unless `admit` has been called. */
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
    const why = LISTEN_FAULTS[(cause as NodeJS.ErrnoException).code ?? ""] ?? messageOf(cause);
    throw new Error(`Cannot listen on ${hostname}:${port}. ${why}`, { cause });
  }
  server.on("error", (error) => console.error(`A connection could not be accepted: ${error.message}`));
  return `${service.scheme}${options.tls ? "s" : ""}://${hostname}:${(server.address() as AddressInfo).port}`;
}

const LISTEN_FAULTS: Record<string, string> = {
  EADDRINUSE: "The port is in use. Stop what is using it, or choose another port (0 picks a free one).",
  EACCES: "This user may not use that port. Choose one above 1023.",
  EADDRNOTAVAIL: "This machine has no such address. Choose one of its own.",
};

function secureServer(options: PortOptions, { protocols }: PortService, accept: (socket: Socket) => void): net.Server {
  const settings = { noDelay: true, ALPNProtocols: protocols, handshakeTimeout: options.heartbeat.timeoutMs };
  try {
    // Node takes an empty one to mean none, and would then fail every handshake.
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
