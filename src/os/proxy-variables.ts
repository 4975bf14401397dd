// The usual variables that name the person's proxy, each in lower or upper case.

const read = (name: string, env: NodeJS.ProcessEnv): string => env[name] || env[name.toUpperCase()] || "";

/** The proxy for URLs of this scheme. One that is written without a scheme of its own speaks HTTP. */
export function proxyFor(scheme: "http" | "https", env: NodeJS.ProcessEnv): URL | null {
  const setting = read(`${scheme}_proxy`, env) || read("all_proxy", env);
  return URL.parse(setting.includes("://") ? setting : `http://${setting}`);
}

/** The list of hosts that are reached directly. */
export const proxyExemptions = (env: NodeJS.ProcessEnv): string => read("no_proxy", env);
