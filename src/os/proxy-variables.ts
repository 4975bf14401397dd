// The usual variables that name the person's proxy, each in lower or upper case.

const read = (name: string, env: NodeJS.ProcessEnv): string => env[name] || env[name.toUpperCase()] || "";

/** The proxy for URLs of this scheme. One that is written without a scheme of its own speaks HTTP. */
export function proxyFor(scheme: "http" | "https", env: NodeJS.ProcessEnv): URL | null {
  const setting = read(`${scheme}_proxy`, env) || read("all_proxy", env);
  return URL.parse(setting.includes("://") ? setting : `http://${setting}`);
}

/** The list of hosts that are reached directly. */
export const proxyExemptions = (env: NodeJS.ProcessEnv): string => read("no_proxy", env);

let ofEditor: NodeJS.ProcessEnv = {};

/** Takes the editor's own proxy settings, which outrank the variables. An empty one changes nothing. */
export function setEditorProxy(proxy: string, exemptions: readonly string[]): void {
  const given = { http_proxy: proxy, https_proxy: proxy, no_proxy: exemptions.join(",") };
  const spellings = Object.entries(given).flatMap(([name, value]) =>
    value ? [name, name.toUpperCase()].map((key) => [key, value]) : [],
  );
  ofEditor = Object.fromEntries(spellings) as NodeJS.ProcessEnv;
}

/** The editor's proxy settings, as variables. */
export const editorProxy = (): NodeJS.ProcessEnv => ofEditor;
