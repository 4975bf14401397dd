// Ollama cuts a long prompt without a word, so its window must be known, by whichever provider it is reached.
import * as z from "zod";
import type { Account, Server } from "./access.ts";
import { askServer } from "./model-lists.ts";

const PORT = "11434";
/** For the versions that do not report one. */
const DEFAULT_WINDOW = 4096;

const Loaded = z.object({
  models: z.array(z.object({ name: z.string(), context_length: z.int().positive().optional().catch(undefined) })),
});
const Chunk = z.object({ system_fingerprint: z.string().nullish() });

/** The base URLs whose replies have borne its mark. */
const recognised = new Set<string>();

export function watchForOllama({ baseURL }: Server, chunk: unknown): void {
  if (Chunk.safeParse(chunk).data?.system_fingerprint === "fp_ollama") recognised.add(baseURL);
}

export function isOllama({ provider, baseURL }: Server): boolean {
  return provider.id === "ollama" || recognised.has(baseURL) || new URL(baseURL).port === PORT;
}

/** A model's window is settled only as it is loaded. */
export async function ollamaWindow(account: Account, signal: AbortSignal): Promise<number | undefined> {
  const names = [account.name, `${account.name}:latest`].map((name) => name.toLowerCase());
  const look = async (): Promise<{ context_length?: number } | undefined> =>
    Loaded.parse(await askServer(account, "../api/ps", signal)).models.find(({ name }) =>
      names.includes(name.toLowerCase()),
    );
  let loaded = await look();
  if (!loaded) {
    // With no prompt this only loads the model, as the request that follows would.
    await askServer(account, "../api/generate", signal, { model: account.name, stream: false });
    loaded = await look();
  }
  return loaded && (loaded.context_length ?? DEFAULT_WINDOW);
}
