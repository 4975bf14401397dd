// The one way out of the sandbox's network. It runs in the owner.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { isIP, type Socket } from "node:net";
import { messageOf } from "../../base/errors.ts";
import { editorProxy } from "../../os/proxy-variables.ts";
import type { Access } from "../../protocol/app/access.ts";
import type { ProcessListener } from "../launch/launcher.ts";
import {
  authorityOf,
  type Endpoint,
  isLinkLocal,
  leadsToLoopback,
  isThisMachine,
  loopbackAddresses,
} from "./addresses.ts";
import { connectTo } from "./sockets.ts";
import { upstreamFor } from "./upstream.ts";

export interface Target extends Endpoint {
  protocol: Extract<Access, { type: "network" }>["protocol"];
}

export type DialResult =
  /** With `upstream`, the socket leads to the person's own proxy, which wants these headers. */
  { socket: Socket; upstream?: Record<string, string> } | { socket?: undefined; status: 403 | 502; why: string };

export type Dial = (target: Target) => Promise<DialResult>;
export type Resolver = (host: string) => Promise<string[]>;

export const systemResolver: Resolver = async (host) =>
  (await lookup(host, { all: true })).map(({ address }) => address);

export const notice = (text: string): string => `[sandbox] ${text}\n`;

/** The ports that this process serves its threads on. A command that got in there could answer its own approvals. */
export const servedPorts = new Set<number>();

class AccessDenied extends Error {}
class QuietlyDenied extends AccessDenied {}

/** Connects to the target. Rejects if the listener refuses, or if nothing answers. */
export async function dialOnce(
  target: Target,
  listener: Pick<ProcessListener, "reached">,
  resolve: Resolver,
): Promise<DialResult> {
  const { host, port, protocol } = target;
  const require = async (access: Access): Promise<void> => {
    if (access.type === "port" && servedPorts.has(port))
      throw new AccessDenied("It is the port of Code Mode's own server, which no grant opens.");
    const answer = await listener.reached(access);
    if (!answer.allowed) throw new (answer.quiet ? QuietlyDenied : AccessDenied)(answer.why);
  };
  if (leadsToLoopback(host)) {
    await require({ type: "port", port });
    return { socket: await connectTo(loopbackAddresses(host), port) };
  }
  // A DNS lookup would already leak the name, so approval comes first.
  await require({ type: "network", host, protocol });
  const upstream = isLinkLocal(host) ? undefined : upstreamFor(target, { ...process.env, ...editorProxy() });
  if (upstream) {
    const addresses = isIP(upstream.host) ? [upstream.host] : await resolve(upstream.host);
    return { socket: await connectTo(addresses, upstream.port), upstream: upstream.headers };
  }
  const addresses = isIP(host) ? [host] : await resolve(host);
  if (addresses.some(isLinkLocal)) throw new AccessDenied("It is a link-local address, which no grant opens.");
  if (addresses.some(isThisMachine)) await require({ type: "port", port });
  return { socket: await connectTo(addresses, port) };
}

/** Asks the listener before each connection, and adds a refusal to the output, since many programs would hide it. */
export function createDialer(listener: ProcessListener, resolve: Resolver): Dial {
  const told = new Set<string>();
  return async (target) => {
    try {
      return await dialOnce(target, listener, resolve);
    } catch (error) {
      const refused = error instanceof AccessDenied;
      const cause = messageOf(error instanceof AggregateError ? error.errors[0] : error);
      const why = notice(`The connection to ${authorityOf(target)} ${refused ? "was refused." : "failed:"} ${cause}`);
      if (refused && !(error instanceof QuietlyDenied) && !told.has(why)) listener.output(why);
      if (refused) told.add(why);
      return { status: refused ? 403 : 502, why };
    }
  };
}

/** A plain connection to the target, through the person's own proxy if there is one. */
export async function tunnel(target: Target, dial: Dial): Promise<DialResult> {
  const dialled = await dial(target);
  if (!dialled.socket || !dialled.upstream) return dialled;
  const path = authorityOf(target);
  const headers = { host: path, ...dialled.upstream };
  const asking = request({ method: "CONNECT", path, headers, createConnection: () => dialled.socket.resume() }).end();
  const [{ statusCode }, socket, head] = (await once(asking, "connect")) as [IncomingMessage, Socket, Buffer];
  socket.unshift(head);
  if (statusCode === 200) return { socket };
  socket.destroy();
  return { status: 502, why: notice(`Your own proxy answered ${statusCode} for ${path}.`) };
}
