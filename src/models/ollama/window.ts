// The context window of a model in Ollama, whichever provider id it is reached by.
import * as z from "zod";
import type { ServedModel, ProviderServer } from "../access.ts";
import { askServer } from "../transport.ts";

const PORT = "11434";
/** For the versions that do not report one. */
const DEFAULT_WINDOW = 4096;
/** Room for real work, which an ordinary laptop still has the memory for. */
const NEEDED_WINDOW = 32_768;

const Loaded = z.object({
  models: z.array(z.object({ name: z.string(), context_length: z.int().positive().optional().catch(undefined) })),
});
const Shown = z.object({ model_info: z.record(z.string(), z.unknown()).nullish(), remote_host: z.string().nullish() });
const Chunk = z.object({ system_fingerprint: z.string().nullish() });

/** The base URLs whose replies have carried Ollama's fingerprint. */
const recognised = new Set<string>();

export function watchForOllama({ baseURL }: ProviderServer, chunk: unknown): void {
  if (Chunk.safeParse(chunk).data?.system_fingerprint === "fp_ollama") recognised.add(baseURL);
}

export function isOllama({ provider, baseURL }: ProviderServer): boolean {
  return provider.id === "ollama" || recognised.has(baseURL) || new URL(baseURL).port === PORT;
}

/** Ollama reports a model's window only once the model is loaded, so this loads it if need be. */
async function loadedWindow(model: ServedModel, signal: AbortSignal): Promise<number | undefined> {
  const names = [model.name, `${model.name}:latest`].map((name) => name.toLowerCase());
  const look = async (): Promise<{ context_length?: number } | undefined> =>
    Loaded.parse(await askServer(model, "../api/ps", signal)).models.find(({ name }) =>
      names.includes(name.toLowerCase()),
    );
  let loaded = await look();
  if (!loaded) {
    // With no prompt this only loads the model, as the request that follows would.
    await askServer(model, "../api/generate", signal, { model: model.name, stream: false });
    loaded = await look();
  }
  return loaded && (loaded.context_length ?? DEFAULT_WINDOW);
}

/**
 * The window that Ollama would give the model, raised to what an agent needs as far as the model allows. It does not
 * follow the size of a request, since Ollama loads the model again for each new window.
 */
export async function windowToAskFor(model: ServedModel, signal: AbortSignal): Promise<number> {
  // A server that is down, or has no such model, is reported by the request itself.
  const answer = await askServer(model, "../api/show", signal, { model: model.name }).catch(() => undefined);
  const shown = Shown.safeParse(answer).data;
  const info = shown?.model_info ?? {};
  const trained = Number(info[`${String(info["general.architecture"])}.context_length`]) || undefined;
  // A model in Ollama's cloud takes none of this machine's memory.
  const given = shown?.remote_host ? trained : await loadedWindow(model, signal).catch(() => undefined);
  signal.throwIfAborted();
  return Math.min(trained ?? Infinity, Math.max(NEEDED_WINDOW, given ?? 0));
}

/** Under another provider's id, Ollama is reached by Chat Completions, and silently cuts a prompt to its own window. */
export function ollamaWindow(model: ServedModel, signal: AbortSignal): Promise<number | undefined> {
  return model.provider.id === "ollama" ? windowToAskFor(model, signal) : loadedWindow(model, signal);
}
