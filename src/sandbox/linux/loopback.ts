import { isIPv6, type Socket } from "node:net";
import { Mutex } from "../../base/mutex.ts";
import { authorityOf, type Endpoint, leadsToLoopback, loopbackAddresses } from "../network/addresses.ts";
import type { Dial } from "../network/dial.ts";
import { type Proxy, startProxy } from "../network/proxy.ts";
import { connectTo, ignore } from "../network/sockets.ts";
import { Doors } from "./doors.ts";
import { FAMILIES, Listeners } from "./socket-table.ts";

/** An address that no server is likely to want, so a proxy's port is in nobody's way. */
export const PROXY_HOST = "127.99.0.1";
const POLL_MS = 250;
/** How long a list of servers is believed while the number of sockets stays the same. */
const MAX_AGE_MS = { brief: 30, atLaunch: 100, long: 2000 };

interface Ports {
  /** A command connected to the port of a server outside. */
  knocked(endpoint: Endpoint, socket: Socket): void;
  /** Has the owner listen for these servers of the thread. */
  offer(endpoints: Endpoint[]): Promise<void>;
}

/** Keeps the thread's loopback and the machine's in step: a server on one has a door at the same port of the other. */
export class Loopback {
  readonly #ports: Ports;
  readonly #doors: Doors;
  readonly #inside = FAMILIES.map((family) => new Listeners(process.pid, family));
  readonly #outside = FAMILIES.map((family) => new Listeners(process.ppid, family));
  #offered: Endpoint[] = [];
  #proxies = 0;
  #poll: NodeJS.Timeout | undefined;
  readonly #mutex = new Mutex();

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#doors = new Doors((endpoint, socket) => ports.knocked(endpoint, socket));
  }

  /** One for each room, which tells whose connection it is. Servers are watched while any is open. */
  async openProxy(dialOut: Dial): Promise<Proxy> {
    const proxy = await startProxy(PROXY_HOST, async (target) => {
      const mayBeOurs = leadsToLoopback(target.host) && !this.#doors.hasPort(target.port);
      const socket = mayBeOurs && (await connectTo(loopbackAddresses(target.host), target.port).catch(ignore));
      return socket ? { socket } : dialOut(target);
    });
    if (this.#proxies++ === 0) this.#poll = setInterval(() => void this.#match(MAX_AGE_MS.long), POLL_MS);
    const close = (): void => {
      proxy.close();
      if (--this.#proxies === 0) clearInterval(this.#poll);
    };
    return { port: proxy.port, close };
  }

  /** Resolves when a command that starts now would find every server of the machine. */
  beforeLaunch(): Promise<void> {
    return this.#exclusively(() => this.#openDoors(MAX_AGE_MS.atLaunch));
  }

  /** Resolves when a server that has just started or ended is the same from outside. */
  catchUp(): Promise<void> {
    return this.#exclusively(() => this.#offerServers(this.#offered.length > 0 ? MAX_AGE_MS.long : MAX_AGE_MS.brief));
  }

  #match(maxAgeMs: number): Promise<void> {
    return this.#exclusively(() => this.#offerServers(maxAgeMs).then(() => this.#openDoors(maxAgeMs)));
  }

  /** Side by side, each direction would take the other's doors for servers. */
  #exclusively(step: () => Promise<void>): Promise<void> {
    return this.#mutex.run(step).catch(ignore);
  }

  async #offerServers(maxAgeMs: number): Promise<void> {
    const doors = this.#doors.endpoints;
    const ipv6 = doors.filter(({ host }) => isIPv6(host)).length;
    const own = [doors.length - ipv6 + this.#proxies, ipv6];
    const listening = (await Promise.all(this.#inside.map((table, index) => table.read(maxAgeMs, own[index])))).flat();
    const servers = listening.filter(({ host, port }) => host !== PROXY_HOST && !this.#doors.hasPort(port));
    if (servers.map(authorityOf).join() === this.#offered.map(authorityOf).join()) return;
    await this.#ports.offer((this.#offered = servers));
    for (const table of this.#outside) table.forget();
  }

  async #openDoors(maxAgeMs: number): Promise<void> {
    const listening = (await Promise.all(this.#outside.map((table) => table.read(maxAgeMs)))).flat();
    const before = this.#doors.endpoints.map(authorityOf).join();
    await this.#doors.keepOpen(listening.filter(({ port }) => !this.#offered.some((server) => server.port === port)));
    if (this.#doors.endpoints.map(authorityOf).join() !== before) for (const table of this.#inside) table.forget();
  }
}
