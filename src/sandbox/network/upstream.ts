import { unescape } from "node:querystring";
import { proxyExemptions, proxyFor } from "../../os/proxy-variables.ts";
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
  const proxy = proxyFor(target.protocol === "http" ? "http" : "https", env);
  if (proxy?.protocol !== "http:" || isExempt(target, proxyExemptions(env))) return undefined;
  const { hostname, port, username, password } = proxy;
  const credentials = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString("base64");
  return {
    host: hostname.replace(/^\[|\]$/g, ""),
    port: Number(port || 80),
    headers: username ? { "proxy-authorization": `Basic ${credentials}` } : {},
  };
}
