import type { ServedModel } from "./access.ts";
import { beforeDearerTier } from "./catalog/price.ts";
import { type ListedModel, listModels } from "./model-lists.ts";
import type { Model } from "./model.ts";
import { isOllama, ollamaWindow } from "./ollama/window.ts";

/** A model with a smaller window refuses a request that is too long, and the thread is then compacted to fit. */
export const DEFAULT_WINDOW = 128_000;

/** Not every compatible server has a list, so one is asked only once a thread is long enough for it to matter. */
const WORTH_ASKING_TOKENS = 16_000;

/** Caches OpenRouter's windows, since its list is large and they do not change. */
const openRouterWindows = new Map<string, number>();

function windowIn(listed: readonly ListedModel[], { provider, name }: ServedModel): number | undefined {
  // llama.cpp lists its one model by the name of its file, and answers to any name.
  const only = !provider.listsModels && listed.length === 1 ? listed[0] : undefined;
  return (listed.find((each) => each.name === name) ?? only)?.window;
}

async function reportedWindow(model: ServedModel, signal: AbortSignal): Promise<number | undefined> {
  if (isOllama(model)) return ollamaWindow(model, signal);
  const key = `${model.baseURL} ${model.name}`;
  const window = openRouterWindows.get(key) ?? windowIn(await listModels(model, signal), model);
  if (window && model.provider.id === "openrouter") openRouterWindows.set(key, window);
  return window;
}

/** What the model's server reports, else the catalog's figure, else the default. It ends before a dearer tier. */
export function windowOf(model: ServedModel): Model["window"] {
  const { provider, known } = model;
  let reported: number | undefined;
  // LM Studio knows the window only once a request has made it load the model.
  let tries = provider.id === "lmstudio" ? 2 : 1;
  return async (needed, signal) => {
    const asks = provider.listsModels || isOllama(model) || (!provider.defaultUrl && needed > WORTH_ASKING_TOKENS);
    if (asks && reported === undefined && tries > 0) {
      // A server that is down is reported by the request itself.
      reported = await reportedWindow(model, signal).catch(() => undefined);
      signal.throwIfAborted();
      tries--;
    }
    return beforeDearerTier(reported ?? known?.window ?? DEFAULT_WINDOW, known?.price);
  };
}
