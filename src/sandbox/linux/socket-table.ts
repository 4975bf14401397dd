// What /proc says about the TCP sockets of a network namespace.
import { readFileSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { attempt } from "../../base/errors.ts";
import type { Endpoint } from "../network/addresses.ts";

export type Family = "" | "6";
export const FAMILIES: Family[] = ["", "6"];

const LISTENING = "0A";
const ROW_BYTES = 150;
const ROW = /^ *\d+: (\w+):(\w+) \w+:(\w+) (\w\w) (?:\S+ +){5}(\d+).*\n/gm;

/** The loopback addresses on which a socket answers, given its bound address in the hex form of /proc/net/tcp. */
function loopbackHosts(hex: string): string[] {
  if (hex === "0".repeat(32)) return ["127.0.0.1", "::1"];
  if (hex === `${"0".repeat(24)}01000000`) return ["::1"];
  const ipv4 = Buffer.from(hex.replace(/^0{16}FFFF0000/, ""), "hex").reverse();
  if (ipv4.length !== 4) return [];
  return ipv4[0] === 127 ? [ipv4.join(".")] : ipv4.readUInt32BE() === 0 ? ["127.0.0.1"] : [];
}

/** Listening sockets come first, and the rest takes the kernel milliseconds, so this reads by rows and stops early. */
async function readListeners(file: string): Promise<Endpoint[]> {
  const handle = await open(file);
  try {
    const endpoints: Endpoint[] = [];
    for (let text = ""; ; text = text.slice(text.lastIndexOf("\n") + 1)) {
      const { buffer, bytesRead } = await handle.read(Buffer.alloc(ROW_BYTES));
      text += buffer.toString("latin1", 0, bytesRead);
      for (const [, address = "", port = "", , state] of text.matchAll(ROW)) {
        if (state !== LISTENING) return endpoints;
        endpoints.push(...loopbackHosts(address).map((host) => ({ host, port: parseInt(port, 16) })));
      }
      if (bytesRead === 0) return endpoints;
    }
  } finally {
    await handle.close();
  }
}

/** The servers on a namespace's loopback, for one address family. */
export class ListeningSockets {
  readonly #folder: string;
  readonly #family: Family;
  #last = { count: 0, at: 0, endpoints: [] as Endpoint[] };

  constructor(pid: number, family: Family) {
    this.#folder = `/proc/${pid}/net`;
    this.#family = family;
  }

  /** Counting sockets is cheap, so a list is reused for `maxAgeMs` unless the count, less our `own`, has changed. */
  async read(maxAgeMs: number, own = 0): Promise<Endpoint[]> {
    const summary = attempt(() => readFileSync(`${this.#folder}/sockstat${this.#family}`, "latin1")) ?? "";
    const count = Number(/^TCP6?: inuse (\d+)/m.exec(summary)?.[1] ?? 0) - own;
    const at = performance.now();
    if (count !== this.#last.count || at - this.#last.at > maxAgeMs) {
      this.#last = { count, at, endpoints: count > 0 ? await readListeners(`${this.#folder}/tcp${this.#family}`) : [] };
    }
    return this.#last.endpoints;
  }

  invalidate(): void {
    this.#last.count = NaN;
  }
}

/** The inode of the socket that connected from one port of our loopback to another. */
export async function socketBetween(from: number, to: number): Promise<string | undefined> {
  const tables = await Promise.all(
    FAMILIES.map((family) => readFile(`/proc/self/net/tcp${family}`, "latin1").catch(() => "")),
  );
  const rows = [...tables.join("").matchAll(ROW)];
  const row = rows.find(([, , local = "", remote = ""]) => parseInt(local, 16) === from && parseInt(remote, 16) === to);
  return row?.[5];
}
