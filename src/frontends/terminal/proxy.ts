import * as http from "node:http";
import { proxyExemptions, proxyFor } from "../../os/proxy-variables.ts";

/** Local servers never use the proxy. Node's `http` and `fetch` each need their own spelling of `::1`. */
const LOOPBACK = "localhost,127.0.0.1,::1,[::1]";

/** The executable's Node has this function, but our types are those of VS Code's older Node. */
const node = http as typeof http & { setGlobalProxyFromEnv(env: NodeJS.ProcessEnv): void };

function proxyIn(scheme: "http" | "https"): string | undefined {
  const url = proxyFor(scheme, process.env);
  return url && /^https?:$/.test(url.protocol) ? url.href : undefined;
}

/** Makes requests to models and MCP servers honour `HTTPS_PROXY` and the like, which Node ignores by default. */
export function useProxyOfEnvironment(): void {
  const exemptions = proxyExemptions(process.env);
  if (exemptions === "*") return;
  node.setGlobalProxyFromEnv({
    http_proxy: proxyIn("http"),
    https_proxy: proxyIn("https"),
    no_proxy: `${LOOPBACK},${exemptions}`,
  });
}
