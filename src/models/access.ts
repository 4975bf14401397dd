import { CodeModeError } from "../base/errors.ts";
import type { CatalogEntry } from "./catalog/catalog.ts";
import { parseHeaders } from "./headers.ts";
import { headersVariable, type Provider, type ProviderId } from "./provider-list.ts";
import { SET_BASE_URL, setKey } from "./remedies.ts";

/** Where keys and endpoints come from: SecretStorage and the user's settings, or the command line. */
export interface ProviderAccess {
  apiKey(provider: ProviderId): Promise<string | undefined>;
  /** A gateway's headers, as `Name: value` lines. */
  headers?(provider: ProviderId): Promise<string | undefined>;
  baseUrl(provider: ProviderId): string | undefined;
}

export interface ProviderServer {
  provider: Provider;
  baseURL: string;
  apiKey: string | undefined;
  /** By lower-case name. Their values are secrets. */
  headers?: Record<string, string>;
  /** The query of the base URL that was given, which `baseURL` leaves out. */
  query?: string;
}

/** One model on a server. */
export interface ServedModel extends ProviderServer {
  name: string;
  known?: CatalogEntry;
}

const variable = (name: string | undefined): string | undefined => (name && process.env[name]?.trim()) || undefined;

function checkedKey(provider: Provider, key: string | undefined): string | undefined {
  if (key !== undefined && /[^ -~]/.test(key)) {
    const problem = `The API key for ${provider.label} holds a line break or another character that no key has.`;
    throw new CodeModeError("model_auth", `${problem} ${setKey(provider)}`);
  }
  return key;
}

function checkedUrl({ id, label, defaultUrl }: Provider, given = defaultUrl): string {
  if (!given) throw new CodeModeError("no_model", `An ${label} model needs its server's base URL. ${SET_BASE_URL}`);
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    // The text is not repeated, as it may hold a secret.
    const problem = "The base URL must start with http:// or https:// and hold no user name or password.";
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
  const storedKey = (await access.apiKey(provider.id))?.trim();
  const storedHeaders = (await access.headers?.(provider.id))?.trim();
  // The environment may be set up for another program's gateway, so it is never mixed with stored secrets.
  const inherited = (name: string | undefined): string | undefined =>
    storedKey || storedHeaders ? undefined : variable(name);
  const url = access.baseUrl(provider.id)?.trim() || inherited(provider.urlVariable);
  const token = checkedKey(provider, inherited(provider.tokenVariable));
  const key =
    storedKey || (token ? undefined : inherited(provider.keyVariable) || inherited(provider.otherKeyVariable));
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...parseHeaders(inherited(headersVariable(provider)) ?? "", headersVariable(provider)),
    ...parseHeaders(storedHeaders ?? "", `those stored for ${provider.label}`),
  };
  const hasHeaders = Object.keys(headers).length > 0;
  const baseURL = checkedUrl(provider, url);
  if (!key && !hasHeaders && provider.needsKey)
    throw new CodeModeError("model_auth", `There is no API key for ${provider.label}. ${setKey(provider)}`);
  const query = url && new URL(url).search.slice(1);
  return {
    provider,
    baseURL,
    apiKey: checkedKey(provider, key),
    ...(hasHeaders && { headers }),
    ...(query && { query }),
  };
}

/** What must not be shown if a server repeats it, the longest first. */
export function secretsOf({ apiKey = "", headers = {}, query }: ProviderServer): string[] {
  const values = Object.values(headers).flatMap((value) => [value, value.replace(/^(?:Bearer|Basic) +/i, "")]);
  // A wrong version is a common mistake, and the error that names it should be readable.
  const parameters = [...new URLSearchParams(query)].flatMap(([name, value]) =>
    name === "api-version" ? [] : [value, encodeURIComponent(value)],
  );
  return [apiKey, ...values, ...parameters].sort((a, b) => b.length - a.length);
}
