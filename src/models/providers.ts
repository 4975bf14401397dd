import { CodeModeError } from "../base/errors.ts";
import { type ProviderAccess, resolveProviderServer } from "./access.ts";
import { lookUpModel } from "./catalog/catalog.ts";
import { windowOf } from "./context-window.ts";
import { diagnose } from "./diagnose.ts";
import { DIALECTS } from "./dialects.ts";
import { describeChoice } from "./model-lists.ts";
import type { Model } from "./model.ts";
import { providerOf, PROVIDERS } from "./provider-list.ts";
import { CHOOSE_MODEL, reachServer } from "./remedies.ts";
import { DEFAULT_RETRY_POLICY, type RetryPolicy, sdkModel, type SdkModelOptions } from "./sdk-model.ts";

/** Splits `PROVIDER/NAME` at its first slash, or gives undefined. The provider need not be one of `PROVIDERS`. */
export function parseModelId(id: string): { provider: string; name: string } | undefined {
  const slash = id.indexOf("/");
  const provider = id.slice(0, slash).trim().toLowerCase();
  const name = id.slice(slash + 1).trim();
  return slash >= 0 && provider && name ? { provider, name } : undefined;
}

/** The model that `id` names. Rejects with `no_model` or `model_auth`. For a provider alone, the error lists its models. */
export async function resolveSdkModel(
  id: string,
  access: ProviderAccess,
  policy: RetryPolicy = DEFAULT_RETRY_POLICY,
): Promise<Model> {
  if (!id.trim()) throw new CodeModeError("no_model", `No model is chosen. ${CHOOSE_MODEL}`);
  const alone = PROVIDERS.find((each) => each.listsModels && each.id === id.trim().toLowerCase().replace(/\/$/, ""));
  if (alone) {
    const choice = await describeChoice(await resolveProviderServer(alone, access), "", new AbortController().signal);
    throw new CodeModeError("no_model", `Name a model, as in ${alone.id}/NAME. ${choice ?? reachServer(alone)}`);
  }
  const parsed = parseModelId(id);
  const provider = providerOf(id);
  if (!parsed || !provider) {
    const ids = PROVIDERS.map((each) => each.id).join(", ");
    const problem = `"${id}" is not a model id. Write PROVIDER/NAME, where PROVIDER is one of ${ids}.`;
    throw new CodeModeError("no_model", `${problem} ${CHOOSE_MODEL}`);
  }
  const { name } = parsed;
  const known = await lookUpModel(provider.id, name);
  const model = { ...(await resolveProviderServer(provider, access)), name, known };
  const options: SdkModelOptions = {
    id: `${provider.id}/${name}`,
    known,
    dialect: DIALECTS[provider.id](await import("./sdks.ts"), model),
    window: windowOf(model),
    async diagnose(error, signal) {
      const fault = diagnose(error, model);
      const choice = fault.unknownModel && provider.listsModels && (await describeChoice(model, name, signal));
      return choice ? { ...fault, remedy: `${choice} ${CHOOSE_MODEL}` } : fault;
    },
  };
  return sdkModel(options, policy);
}
