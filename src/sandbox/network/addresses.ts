import { BlockList, isIP, isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";

export interface Endpoint {
  host: string;
  port: number;
}

function blocks(...subnets: [address: string, prefix: number][]): (address: string) => boolean {
  const family = (address: string): "ipv4" | "ipv6" => (isIPv6(address) ? "ipv6" : "ipv4");
  const list = new BlockList();
  for (const [address, prefix] of subnets) list.addSubnet(address, prefix, family(address));
  // This also matches an IPv4 address in its IPv6 form.
  return (address) => isIP(address) !== 0 && list.check(address, family(address));
}

/** A connection to the unspecified address arrives on loopback too. */
const isLoopbackAddress = blocks(["127.0.0.0", 8], ["0.0.0.0", 8], ["::", 127]);

/** These ranges hold the metadata services that give a cloud machine its credentials. */
export const isLinkLocal = blocks(["169.254.0.0", 16], ["fe80::", 10], ["fd00:ec2::", 32]);

/**
 * In doubt this says yes, which only makes a port be asked for. The `isLoopback` of the host wires says no in doubt,
 * since its yes waives TLS.
 */
export function leadsToLoopback(host: string): boolean {
  return host === "localhost" || host.endsWith(".localhost") || isLoopbackAddress(host);
}

export function isThisMachine(address: string): boolean {
  if (isLoopbackAddress(address)) return true;
  const own = Object.values(networkInterfaces()).flatMap((entries) => entries ?? []);
  return blocks(...own.map(({ address }): [string, number] => [address, isIPv6(address) ? 128 : 32]))(address);
}

/** The addresses that a loopback host stands for, with no lookup. */
export function loopbackAddresses(host: string): string[] {
  return isIP(host) ? [host] : ["127.0.0.1", "::1"];
}

/** One spelling for each host: lower case, ASCII, addresses in their usual form, no brackets and no final dot. */
export function parseEndpoint(authority: string, defaultPort: number): Endpoint | undefined {
  const [, name, port = defaultPort] = /^(\[[\da-f:.]+\]|[^\s:/\\?#@[\]]+)(?::(\d{1,5}))?$/i.exec(authority) ?? [];
  if (!name || !URL.canParse(`http://${name}`) || Number(port) < 1 || Number(port) > 65_535) return undefined;
  const host = new URL(`http://${name}`).hostname.replace(/^\[|\]$|\.$/g, "");
  return isIPv6(host) || /^(?=.{1,253}$)[\w-]+(\.[\w-]+)*$/.test(host) ? { host, port: Number(port) } : undefined;
}

export function authorityOf({ host, port }: Endpoint): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Chromium looks for updates there by itself, even under Playwright, and no variable turns that off. */
export const UPDATE_CHECKS: ReadonlySet<string> = new Set(["update.googleapis.com"]);
