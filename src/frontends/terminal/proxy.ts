import * as http from "node:http";
import { proxyExemptions, proxyFor } from "../../os/proxy-variables.ts";

/** A local model or MCP server is never behind the proxy. Node's two clients each read one spelling of the last. */
const LOOPBACK = "localhost,127.0.0.1,::1,[::1]";

/** The executable's Node has this. The types are those of the editor's older one. */
const node = http as typeof http & { setGlobalProxyFromEnv(env: NodeJS.ProcessEnv): void };

function proxyIn(scheme: "http" | "https"): string | undefined {
  const url = proxyFor(scheme, process.env);
  return url && /^https?:$/.test(url.protocol) ? url.href : undefined;
}

/** Sends requests to models and MCP servers through the proxy of the usual variables, which Node ignores unasked. */
export function useProxyOfEnvironment(): void {
  const exemptions = proxyExemptions(process.env);
  if (exemptions === "*") return;
  node.setGlobalProxyFromEnv({
    http_proxy: proxyIn("http"),
    https_proxy: proxyIn("https"),
    no_proxy: `${LOOPBACK},${exemptions}`,
  });
}
