import { CodeModeError } from "../base/errors.ts";
import type { Provider, ProviderId } from "./provider-list.ts";
import { SET_BASE_URL, setKey } from "./remedies.ts";

/** Where keys and endpoints come from: SecretStorage and the user's settings, or the command line. */
export interface ProviderAccess {
  apiKey(provider: ProviderId): Promise<string | undefined>;
  baseUrl(provider: ProviderId): string | undefined;
}

export interface ProviderServer {
  provider: Provider;
  baseURL: string;
  apiKey: string | undefined;
}

/** One model on a server. */
export interface ServedModel extends ProviderServer {
  name: string;
}

const variable = (name: string | undefined): string | undefined => (name && process.env[name]?.trim()) || undefined;

function checkedKey(provider: Provider, key: string | undefined): string | undefined {
  if (key === undefined && provider.needsKey) {
    throw new CodeModeError("model_auth", `There is no API key for ${provider.label}. ${setKey(provider)}`);
  }
  if (key !== undefined && /[^ -~]/.test(key)) {
    const problem = `The API key for ${provider.label} holds a line break or another character that no key has.`;
    throw new CodeModeError("model_auth", `${problem} ${setKey(provider)}`);
  }
  return key;
}

function checkedUrl({ id, label, defaultUrl }: Provider, given = defaultUrl): string {
  if (!given) throw new CodeModeError("no_model", `An ${label} model needs its server's base URL. ${SET_BASE_URL}`);
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    // The text is not repeated, as it may hold a secret.
    const problem = "The base URL must start with http:// or https:// and hold no user name, password or query.";
    throw new CodeModeError("no_model", `${problem} ${SET_BASE_URL}`);
  }
  const path = url.pathname.replace(/\/+$/, "");
  // People paste the whole endpoint, and the SDKs add its last part themselves.
  const endpoint = /\/(chat\/completions|responses|messages)$/.exec(path);
  if (endpoint) return url.origin + path.slice(0, endpoint.index);
  // Anthropic's own clients add the version, so its gateways publish their addresses without.
  if (id === "anthropic" && !path.endsWith("/v1")) return `${url.origin}${path}/v1`;
  // Ollama's two APIs lie side by side, and the address of either may be given.
  if (id === "ollama") return `${url.origin}${path.replace(/\/(v1|api(\/chat)?)$/, "")}/v1`;
  // LM Studio and Google show their address without its path.
  return url.origin + (path || (defaultUrl && id !== "openai" ? new URL(defaultUrl).pathname : ""));
}

/** Rejects with `no_model` for a missing or wrong address, and with `model_auth` for a missing or wrong key. */
export async function resolveProviderServer(provider: Provider, access: ProviderAccess): Promise<ProviderServer> {
  const stored = (await access.apiKey(provider.id))?.trim();
  // A base URL in the environment may be meant for another program, so it never gets the stored key.
  const url = access.baseUrl(provider.id)?.trim() || (stored ? undefined : variable(provider.urlVariable));
  const key = stored || variable(provider.keyVariable) || variable(provider.otherKeyVariable);
  return { provider, baseURL: checkedUrl(provider, url), apiKey: checkedKey(provider, key) };
}
