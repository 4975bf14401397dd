import { CodeModeError } from "../protocol/errors.ts";
import { DIALECTS } from "./dialects.ts";
import { diagnose } from "./faults.ts";
import { describeChoice, type ListedModel, listModels, type Server } from "./model-lists.ts";
import type { Model } from "./model.ts";
import { type Provider, type ProviderId, PROVIDERS } from "./provider-list.ts";
import { CHOOSE_MODEL, reachServer, SET_BASE_URL, setKey } from "./remedies.ts";
import { type Endpoint, type Patience, PATIENCE, sdkModel } from "./sdk-model.ts";
import { windowOf } from "./windows.ts";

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
    if (!provider.needsBaseUrl) return provider.presetUrl;
    throw new CodeModeError("no_model", `An ${provider.label} model needs its server's base URL. ${SET_BASE_URL}`);
  }
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    // The text is not repeated, as it may hold a secret.
    const problem = "The base URL must start with http:// or https:// and hold no user name, password or query.";
    throw new CodeModeError("no_model", `${problem} ${SET_BASE_URL}`);
  }
  // People paste the whole endpoint, and the SDKs add its last part themselves.
  const path = url.pathname.replace(/(\/(chat\/completions|responses|messages))?\/*$/, "");
  // Ollama and LM Studio show their address without its path.
  return url.origin + (path || (provider.presetUrl ? new URL(provider.presetUrl).pathname : ""));
}

async function serverOf(provider: Provider, access: ProviderAccess): Promise<Server> {
  return { provider, baseURL: baseUrlFor(provider, access), apiKey: await keyFor(provider, access) };
}

/** The models that a preset or a compatible server has now. Rejects if it cannot be asked. */
export async function modelsOf(
  provider: Provider,
  access: ProviderAccess,
  signal: AbortSignal,
): Promise<ListedModel[]> {
  return listModels(await serverOf(provider, access), signal);
}

/** The model that `id` names. Rejects with `no_model` or `model_auth`. A preset with no name is answered with its models. */
export async function resolveSdkModel(
  id: string,
  access: ProviderAccess,
  patience: Patience = PATIENCE,
): Promise<Model> {
  if (!id.trim()) throw new CodeModeError("no_model", `No model is chosen. ${CHOOSE_MODEL}`);
  const preset = PROVIDERS.find((known) => known.presetUrl && known.id === id.trim().toLowerCase().replace(/\/$/, ""));
  if (preset) {
    const choice = await describeChoice(await serverOf(preset, access), "", new AbortController().signal);
    throw new CodeModeError("no_model", `Name a model, as in ${preset.id}/NAME. ${choice ?? reachServer(preset)}`);
  }
  const parsed = parseModelId(id);
  const provider = PROVIDERS.find((known) => known.id === parsed?.provider);
  if (!parsed || !provider) {
    const known = PROVIDERS.map((each) => each.id).join(", ");
    const problem = `"${id}" is not a model id. Write PROVIDER/NAME, where PROVIDER is one of ${known}.`;
    throw new CodeModeError("no_model", `${problem} ${CHOOSE_MODEL}`);
  }
  const { name } = parsed;
  const account = { ...(await serverOf(provider, access)), name };
  const { apiKey, baseURL } = account;
  const endpoint: Endpoint = {
    id: `${provider.id}/${name}`,
    dialect: DIALECTS[provider.id](await import("./sdks.ts"), name, { apiKey, baseURL }),
    window: windowOf(account),
    async diagnose(error, signal) {
      const fault = diagnose(error, account);
      const choice = fault.unknownModel && provider.presetUrl && (await describeChoice(account, name, signal));
      return choice ? { ...fault, remedy: `${choice} ${CHOOSE_MODEL}` } : fault;
    },
  };
  return sdkModel(endpoint, patience);
}
