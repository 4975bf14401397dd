import { once } from "node:events";
import { createServer, isIP, type LookupFunction, type Server, Socket } from "node:net";
import type { Duplex } from "node:stream";
import { ignore } from "../../base/errors.ts";
import type { Endpoint } from "./addresses.ts";

/** The most connections that one listening port holds at once. */
const MAX_CONNECTIONS = 1024;

/** Connects to the first of the addresses that answers. Nothing is read yet, so the socket can move to another process. */
export async function connectTo(addresses: readonly string[], port: number): Promise<Socket> {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_name, _options, done) => process.nextTick(done, null, all);
  const socket = new Socket({ allowHalfOpen: true }).pause().on("error", ignore);
  await once(socket.connect({ host: "resolved", port, lookup, autoSelectFamily: true, noDelay: true }), "connect");
  return socket;
}

/** Hands over each connection with nothing read. */
export async function listenOn(endpoint: Endpoint, onConnection: (socket: Socket) => void): Promise<Server> {
  const server = createServer({ pauseOnConnect: true, allowHalfOpen: true, noDelay: true }, (socket) =>
    onConnection(socket.on("error", ignore)),
  );
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.on("error", ignore).listen(endpoint).unref(), "listening");
  return server;
}

/** Joins two connections until both have ended. Each direction ends on its own. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    const onClose = (): Duplex => (from.readableEnded ? to.end(() => to.destroy()) : to.destroy());
    if (from.destroyed) onClose();
    from.on("error", ignore).on("close", onClose).pipe(to);
  }
}
