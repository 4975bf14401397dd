import type { Account } from "./access.ts";
import { listModels } from "./model-lists.ts";
import type { Model } from "./model.ts";
import { isOllama, ollamaWindow } from "./ollama.ts";

/** A model with less says so when a request is too long, and the thread is then compacted to fit. */
export const DEFAULT_WINDOW = 128_000;

const KNOWN: [RegExp, number][] = [
  [/gpt-[\d.]+-chat/, 128_000],
  [/codex-spark/, 100_000],
  // Some read more, but at twice the price.
  [/gpt-[5-9]/, 272_000],
  [/gpt-4\.1/, 1_000_000],
  [/^o\d/, 200_000],
  [/claude-[a-z]+-(?:[5-9]|4[-.][6-9])/, 1_000_000],
  [/claude-/, 200_000],
  [/gemini-/, 1_000_000],
];

/** Not every compatible server has a list, so one is asked only once a thread is long enough for it to matter. */
const WORTH_ASKING_TOKENS = 16_000;

/** OpenRouter's list is large, and its windows do not change. */
const hosted = new Map<string, number>();

async function reportedWindow(account: Account, signal: AbortSignal): Promise<number | undefined> {
  if (isOllama(account)) return ollamaWindow(account, signal);
  const key = `${account.baseURL} ${account.name}`;
  const window =
    hosted.get(key) ?? (await listModels(account, signal)).find(({ name }) => name === account.name)?.window;
  if (window && account.provider.id === "openrouter") hosted.set(key, window);
  return window;
}

/** What the model's server reports, else what is known of its name, else the default. */
export function windowOf(account: Account): Model["window"] {
  const { provider, name } = account;
  const known = KNOWN.find(([pattern]) => pattern.test(name.toLowerCase()))?.[1] ?? DEFAULT_WINDOW;
  let reported: number | undefined;
  // LM Studio knows the window only once a request has made it load the model.
  let tries = provider.id === "lmstudio" ? 2 : 1;
  return async (needed, signal) => {
    const asks = provider.preset || isOllama(account) || (!provider.defaultUrl && needed > WORTH_ASKING_TOKENS);
    if (asks && reported === undefined && tries-- > 0) {
      // A server that is down is reported by the request itself.
      reported = await reportedWindow(account, signal).catch(() => undefined);
      signal.throwIfAborted();
    }
    return reported ?? known;
  };
}
