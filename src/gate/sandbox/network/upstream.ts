import { unescape } from "node:querystring";
import type { Endpoint } from "./addresses.ts";

interface Upstream extends Endpoint {
  headers: Record<string, string>;
}

function isExempt({ host, port }: Endpoint, noProxy: string): boolean {
  return noProxy
    .toLowerCase()
    .split(/[\s,]+/)
    .map((entry) => entry.replace(/^\*?\./, ""))
    .some((entry) => entry === "*" || [host, `${host}:${port}`].some((name) => `.${name}`.endsWith(`.${entry}`)));
}

/** The person's own `http://` proxy for a connection, from the usual variables. */
export function upstreamFor(target: Endpoint & { protocol: string }, env: NodeJS.ProcessEnv): Upstream | undefined {
  const read = (name: string): string => env[name] || env[name.toUpperCase()] || "";
  const setting = read(target.protocol === "http" ? "http_proxy" : "https_proxy") || read("all_proxy");
  const address = setting.includes("://") ? setting : `http://${setting}`;
  if (!URL.canParse(address) || isExempt(target, read("no_proxy"))) return undefined;
  const { protocol, hostname, port, username, password } = new URL(address);
  if (protocol !== "http:") return undefined;
  const credentials = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString("base64");
  return {
    host: hostname.replace(/^\[|\]$/g, ""),
    port: Number(port || 80),
    headers: username ? { "proxy-authorization": `Basic ${credentials}` } : {},
  };
}
