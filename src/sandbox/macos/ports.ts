// macOS has one loopback for all, so the sandbox has to know which of its ports belong to servers outside.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { promisify } from "node:util";

/** The loopback ports that a command may connect to. */
export type PortRules = { allBut: readonly number[] } | { only: readonly number[] };

type Lister = readonly [program: string, ...args: string[]];

/** Some releases show netstat only its own sockets. lsof will not do, since it leaves out other users' servers. */
const LISTERS: Lister[] = [
  ["/usr/sbin/netstat", "-an", "-p", "tcp"],
  ["/usr/bin/nettop", "-n", "-x", "-L", "1", "-m", "tcp", "-J", "state"],
];
/** As in `127.0.0.1.5432  *.*  LISTEN` and `127.0.0.1:5432<->*:*,Listen,`. */
const LISTENING = /[.:](\d+)(?: +|<->)\*[.:]\*[ ,]+listen/gi;

/**
 * The ports that servers listen on, or undefined if the system does not tell. A list is believed only if it shows a
 * port that we have opened to test it.
 */
export async function listeningPorts(listers = LISTERS): Promise<number[] | undefined> {
  const canary = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
  try {
    await once(canary, "listening");
    const { port } = canary.address() as AddressInfo;
    for (const [program, ...args] of listers) {
      const answer = await promisify(execFile)(program, args, { maxBuffer: 1 << 26, timeout: 10_000 }).catch(
        () => undefined,
      );
      const ports = new Set(Array.from(answer?.stdout.matchAll(LISTENING) ?? [], ([, each]) => Number(each)));
      if (ports.delete(port)) return [...ports];
    }
    return undefined;
  } finally {
    canary.close();
  }
}

/** `served` are Code Mode's own ports, which no grant opens. If `outside` is not known, any port may be a stranger's. */
export function portRules(
  outside: readonly number[] | undefined,
  served: readonly number[],
  granted: readonly number[],
  proxy: number,
): PortRules {
  if (!outside) return { only: [proxy, ...granted.filter((port) => !served.includes(port))] };
  return { allBut: [...outside.filter((port) => !granted.includes(port)), ...served].filter((port) => port !== proxy) };
}
