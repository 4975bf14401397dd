import * as http from "node:http";

/** A local model or MCP server is never behind the proxy. Node's two clients each read one spelling of the last. */
const LOOPBACK = "localhost,127.0.0.1,::1,[::1]";

/** The executable's Node has this. The types are those of the editor's older one. */
const node = http as typeof http & { setGlobalProxyFromEnv(env: NodeJS.ProcessEnv): void };

const read = (name: string): string => process.env[name] || process.env[name.toUpperCase()] || "";

function proxyIn(name: string): string | undefined {
  const setting = read(name) || read("all_proxy");
  const url = URL.parse(setting.includes("://") ? setting : `http://${setting}`);
  return url && /^https?:$/.test(url.protocol) ? url.href : undefined;
}

/** Sends requests to models and MCP servers through the proxy of the usual variables, which Node ignores unasked. */
export function useProxyOfEnvironment(): void {
  if (read("no_proxy") === "*") return;
  node.setGlobalProxyFromEnv({
    http_proxy: proxyIn("http_proxy"),
    https_proxy: proxyIn("https_proxy"),
    no_proxy: `${LOOPBACK},${read("no_proxy")}`,
  });
}
