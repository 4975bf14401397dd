import { CodeModeError } from "../protocol/errors.ts";
import { DIALECTS } from "./dialects.ts";
import type { Model } from "./model.ts";
import { type Provider, type ProviderId, PROVIDERS } from "./provider-list.ts";
import { CHOOSE_MODEL, SET_BASE_URL, setKey } from "./remedies.ts";
import { type Patience, PATIENCE, sdkModel } from "./sdk-model.ts";

export { type Provider, type ProviderId, PROVIDERS };

/** Where keys and endpoints come from: SecretStorage and the user's settings, or the command line. */
export interface ProviderAccess {
  apiKey(provider: ProviderId): Promise<string | undefined>;
  baseUrl(provider: ProviderId): string | undefined;
}

/** Splits `PROVIDER/NAME` at its first slash, or gives undefined. The provider need not be one of `PROVIDERS`. */
export function parseModelId(id: string): { provider: string; name: string } | undefined {
  const slash = id.indexOf("/");
  const provider = id.slice(0, slash).trim().toLowerCase();
  const name = id.slice(slash + 1).trim();
  return slash >= 0 && provider && name ? { provider, name } : undefined;
}

async function keyFor(provider: Provider, access: ProviderAccess): Promise<string | undefined> {
  const key = (await access.apiKey(provider.id))?.trim() || process.env[provider.keyVariable]?.trim() || undefined;
  if (key === undefined && provider.needsKey) {
    throw new CodeModeError("model_auth", `There is no API key for ${provider.label}. ${setKey(provider)}`);
  }
  if (key !== undefined && /[^ -~]/.test(key)) {
    const problem = `The API key for ${provider.label} holds a line break or another character that no key has.`;
    throw new CodeModeError("model_auth", `${problem} ${setKey(provider)}`);
  }
  return key;
}

function baseUrlFor(provider: Provider, access: ProviderAccess): string | undefined {
  const given = access.baseUrl(provider.id)?.trim();
  if (!given) {
    if (!provider.needsBaseUrl) return undefined;
    throw new CodeModeError("no_model", `An ${provider.label} model needs its server's base URL. ${SET_BASE_URL}`);
  }
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    // The text is not repeated, as it may hold a secret.
    const problem = "The base URL must start with http:// or https:// and hold no user name, password or query.";
    throw new CodeModeError("no_model", `${problem} ${SET_BASE_URL}`);
  }
  // People paste the whole endpoint, and the SDKs add its last part themselves.
  return url.origin + url.pathname.replace(/(\/(chat\/completions|responses|messages))?\/*$/, "");
}

/** The model that `id` names. Rejects with `no_model` or `model_auth`, and sends nothing. */
export async function resolveSdkModel(
  id: string,
  access: ProviderAccess,
  patience: Patience = PATIENCE,
): Promise<Model> {
  if (!id.trim()) throw new CodeModeError("no_model", `No model is chosen. ${CHOOSE_MODEL}`);
  const parsed = parseModelId(id);
  const provider = PROVIDERS.find((known) => known.id === parsed?.provider);
  if (!parsed || !provider) {
    const known = PROVIDERS.map((each) => each.id).join(", ");
    const problem = `"${id}" is not a model id. Write PROVIDER/NAME, where PROVIDER is one of ${known}.`;
    throw new CodeModeError("no_model", `${problem} ${CHOOSE_MODEL}`);
  }
  const { name } = parsed;
  const baseURL = baseUrlFor(provider, access);
  const apiKey = await keyFor(provider, access);
  const dialect = DIALECTS[provider.id](await import("./sdks.ts"), name, { apiKey, baseURL });
  return sdkModel({ provider, name, apiKey }, dialect, patience);
}
