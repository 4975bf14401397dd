import { isIPv6, type Socket } from "node:net";
import { ignore } from "../../base/errors.ts";
import { Mutex } from "../../base/mutex.ts";
import { authorityOf, type Endpoint, leadsToLoopback, loopbackAddresses } from "../network/addresses.ts";
import type { Dial } from "../network/dial.ts";
import { type Proxy, startProxy } from "../network/proxy.ts";
import { connectTo } from "../network/sockets.ts";
import { PortForwarder } from "./port-forwarder.ts";
import { FAMILIES, ListeningSockets } from "./socket-table.ts";

/** A loopback address that no server is likely to bind, so a proxy's port never collides with one. */
export const PROXY_HOST = "127.99.0.1";
const POLL_MS = 250;
/** How long a cached list of servers is used while the number of sockets stays the same. */
const MAX_AGE_MS = { brief: 30, atLaunch: 100, long: 2000 };

interface BridgeListener {
  /** A command connected to the port of a server outside. */
  connectedOut(endpoint: Endpoint, socket: Socket): void;
  /** Has the owner listen for these servers of the thread. */
  publish(endpoints: Endpoint[]): Promise<void>;
}

/** Joins the thread's loopback to the machine's: a server on either gets a forwarder at the same port on the other. */
export class LoopbackBridge {
  readonly #listener: BridgeListener;
  readonly #forwarder: PortForwarder;
  readonly #inside = FAMILIES.map((family) => new ListeningSockets(process.pid, family));
  readonly #outside = FAMILIES.map((family) => new ListeningSockets(process.ppid, family));
  #published: Endpoint[] = [];
  #proxies = 0;
  #commands = 0;
  #poll: NodeJS.Timeout | undefined;
  readonly #mutex = new Mutex();

  constructor(listener: BridgeListener) {
    this.#listener = listener;
    this.#forwarder = new PortForwarder((endpoint, socket) => listener.connectedOut(endpoint, socket));
  }

  /** Each jail has its own proxy, which tells whose connection it is. */
  async openProxy(dialOut: Dial): Promise<Proxy> {
    const proxy = await startProxy(PROXY_HOST, async (target) => {
      const mayBeOurs = leadsToLoopback(target.host) && !this.#forwarder.hasPort(target.port);
      const socket = mayBeOurs && (await connectTo(loopbackAddresses(target.host), target.port).catch(ignore));
      return socket ? { socket } : dialOut(target);
    });
    this.#proxies++;
    const close = (): void => {
      proxy.close();
      this.#proxies--;
    };
    return { port: proxy.port, close };
  }

  /** Looks for new servers on both sides for as long as a command runs. Call the result when it has ended. */
  poll(): () => void {
    if (this.#commands++ === 0) this.#poll = setInterval(() => void this.#syncBothWays(MAX_AGE_MS.long), POLL_MS);
    return () => {
      if (--this.#commands === 0) clearInterval(this.#poll);
    };
  }

  /** Resolves when a command that starts now would find every server of the machine. */
  forwardOutsideServers(): Promise<void> {
    return this.#exclusively(() => this.#forwardOutside(MAX_AGE_MS.atLaunch));
  }

  /** Resolves when the published ports match the servers that run in the sandbox now. */
  publishServers(): Promise<void> {
    return this.#exclusively(() =>
      this.#publishInside(this.#published.length > 0 ? MAX_AGE_MS.long : MAX_AGE_MS.brief),
    );
  }

  #syncBothWays(maxAgeMs: number): Promise<void> {
    return this.#exclusively(() => this.#publishInside(maxAgeMs).then(() => this.#forwardOutside(maxAgeMs)));
  }

  /** If the two directions ran at once, each would mistake the other's forwarders for servers. */
  #exclusively(step: () => Promise<void>): Promise<void> {
    return this.#mutex.run(step).catch(ignore);
  }

  async #publishInside(maxAgeMs: number): Promise<void> {
    const forwarded = this.#forwarder.endpoints;
    const ipv6 = forwarded.filter(({ host }) => isIPv6(host)).length;
    const own = [forwarded.length - ipv6 + this.#proxies, ipv6];
    const listening = (await Promise.all(this.#inside.map((table, index) => table.read(maxAgeMs, own[index])))).flat();
    const servers = listening.filter(({ host, port }) => host !== PROXY_HOST && !this.#forwarder.hasPort(port));
    if (servers.map(authorityOf).join() === this.#published.map(authorityOf).join()) return;
    await this.#listener.publish((this.#published = servers));
    for (const table of this.#outside) table.invalidate();
  }

  async #forwardOutside(maxAgeMs: number): Promise<void> {
    const listening = (await Promise.all(this.#outside.map((table) => table.read(maxAgeMs)))).flat();
    const before = this.#forwarder.endpoints.map(authorityOf).join();
    await this.#forwarder.setEndpoints(
      listening.filter(({ port }) => !this.#published.some((server) => server.port === port)),
    );
    if (this.#forwarder.endpoints.map(authorityOf).join() !== before)
      for (const table of this.#inside) table.invalidate();
  }
}
