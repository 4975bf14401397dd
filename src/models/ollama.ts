// Ollama silently truncates a long prompt, so we must know its context window, whichever provider id it is reached by.
import * as z from "zod";
import type { ServedModel, ProviderServer } from "./access.ts";
import { askServer } from "./model-lists.ts";

const PORT = "11434";
/** For the versions that do not report one. */
const DEFAULT_WINDOW = 4096;

const Loaded = z.object({
  models: z.array(z.object({ name: z.string(), context_length: z.int().positive().optional().catch(undefined) })),
});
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
export async function ollamaWindow(model: ServedModel, signal: AbortSignal): Promise<number | undefined> {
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
