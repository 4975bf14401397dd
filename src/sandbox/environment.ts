import { delimiter } from "node:path";
import { SYSTEM_PATH } from "../os/processes/process-tree.ts";
import { editorProxy } from "../os/proxy-variables.ts";
import { cacheVariables } from "./caches.ts";
import { type Layout, ruleFor } from "./layout.ts";

/** These name sockets that commands cannot reach, and some programs fail if such a socket is named but absent. */
const UNREACHABLE = ["SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS"];
/** The variables that we set, in every spelling, since another spelling could take precedence over ours. */
const REPLACED = /^((npm_config_|yarn_)?((https?|all|ftp|no)_?)?proxy|npm_config_cache)$/i;

/** Tools that look for updates or report usage would make a plain build ask for a host. */
const NO_TELEMETRY = {
  npm_config_update_notifier: "false",
  NO_UPDATE_NOTIFIER: "1",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  DO_NOT_TRACK: "1",
  CHECKPOINT_DISABLE: "1",
  DOTNET_CLI_TELEMETRY_OPTOUT: "1",
  NEXT_TELEMETRY_DISABLED: "1",
  NG_CLI_ANALYTICS: "false",
  NUXT_TELEMETRY_DISABLED: "1",
  ASTRO_TELEMETRY_DISABLED: "1",
  STORYBOOK_DISABLE_TELEMETRY: "1",
};

/** Nobody is there to close an editor, so each gets the text as it is. `:` is git's own word for no editor. */
const NO_EDITOR = { GIT_EDITOR: ":", GIT_SEQUENCE_EDITOR: ":", EDITOR: "true", VISUAL: "true" };

/** What every command gets, in the sandbox or not. Our programs come last on PATH, so the person's own ripgrep wins. */
export function commandEnvironment(env: NodeJS.ProcessEnv, binDir: string): NodeJS.ProcessEnv {
  // Windows spells it `Path`.
  const path = Object.keys(env).find((name) => name.toUpperCase() === "PATH") ?? "PATH";
  return { ...env, ...editorProxy(), ...NO_EDITOR, [path]: [env[path] || SYSTEM_PATH, binDir].join(delimiter) };
}

interface EnvironmentOptions {
  layout: Layout;
  temp: string;
  /** The sandbox's proxy, as `ADDRESS:PORT`. */
  proxy: string;
  /** The hosts that commands reach without the proxy. */
  direct: string;
}

/** Java reads no proxy variables. Seatbelt does not take the IPv6 form of 127.0.0.1, which Java prefers, for loopback. */
function javaOptions(proxy: string): string {
  const { hostname, port } = new URL(proxy);
  const options = ["http", "https"].map((name) => `-D${name}.proxyHost=${hostname} -D${name}.proxyPort=${port}`);
  return [...options, ...(process.platform === "darwin" ? ["-Djava.net.preferIPv4Stack=true"] : [])].join(" ");
}

/** A command's environment inside the sandbox. */
export function confinedEnvironment(
  env: NodeJS.ProcessEnv,
  { layout, temp, proxy, direct }: EnvironmentOptions,
): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !UNREACHABLE.includes(name) && !REPLACED.test(name));
  const url = `http://${proxy}`;
  const proxies = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: direct };
  return {
    ...NO_TELEMETRY,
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
    MAVEN_OPTS: `${env.MAVEN_OPTS ?? ""} ${javaOptions(url)} -Daether.connector.http.useSystemProperties=true`,
    GRADLE_OPTS: `${env.GRADLE_OPTS ?? ""} ${javaOptions(url)}`,
    TMPDIR: temp,
    // Where zsh keeps here-documents.
    TMPPREFIX: `${temp}/zsh`,
    // Chromium does not start without a folder for crash reports.
    CHROME_CONFIG_HOME: `${temp}/chrome`,
    CODE_MODE_SANDBOX: "1",
  };
}
