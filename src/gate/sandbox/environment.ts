import { cacheVariables } from "./caches.ts";
import { type Layout, ruleFor } from "./layout.ts";

/** They name sockets that commands cannot reach, and some programs fail rather than do without. */
const UNREACHABLE = ["SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "NPM_CONFIG_CACHE"];
const PROXY_VARIABLE = /^(npm_config_|yarn_)?((https?|all|ftp|no)_?)?proxy$/i;

interface Surroundings {
  layout: Layout;
  temp: string;
  /** As `ADDRESS:PORT`. */
  proxy: string;
  /** The hosts that commands reach without the proxy. */
  direct: string;
}

/** A command's environment inside the sandbox. */
export function confinedEnvironment(
  env: NodeJS.ProcessEnv,
  { layout, temp, proxy, direct }: Surroundings,
): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !UNREACHABLE.includes(name) && !PROXY_VARIABLE.test(name));
  const url = `http://${proxy}`;
  const proxies = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: direct };
  return {
    ...Object.fromEntries(kept),
    ...cacheVariables(env, (path) => ruleFor(path, layout.rules)?.access === "write", temp),
    ...proxies,
    ...Object.fromEntries(Object.entries(proxies).map(([name, value]) => [name.toUpperCase(), value])),
    // These outrank a proxy in the tool's own settings, which could not be reached.
    npm_config_proxy: url,
    npm_config_https_proxy: url,
    npm_config_noproxy: direct,
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    NODE_USE_ENV_PROXY: "1",
    TMPDIR: temp,
    CODE_MODE_SANDBOX: "1",
  };
}
