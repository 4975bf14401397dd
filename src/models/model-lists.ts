import * as z from "zod";
import { listSome } from "../base/text.ts";
import type { ProviderServer } from "./access.ts";
import { askServer } from "./transport.ts";

export interface ListedModel {
  name: string;
  /** Missing where the server does not say. */
  window: number | undefined;
}

const MAX_NAMED = 20;

const tokens = z.int().positive().optional().catch(undefined);
const Entry = z.object({
  id: z.string().max(1000),
  type: z.string().optional().catch(undefined),
  supported_parameters: z.array(z.string()).optional().catch(undefined),
  // The window, as LM Studio, OpenRouter, vLLM, Groq and llama.cpp name it.
  loaded_context_length: tokens,
  context_length: tokens,
  max_model_len: tokens,
  context_window: tokens,
  meta: z.object({ n_ctx: tokens }).optional().catch(undefined),
});
/** Ollama's list is null while it has no model. */
const List = z.object({ data: z.array(Entry.nullable().catch(null)).nullable() });

/** The server's models, except embedding models and those that are known to take no tools. */
export async function listModels(server: ProviderServer, signal: AbortSignal): Promise<ListedModel[]> {
  // LM Studio's compatible list has neither windows nor kinds.
  const path = server.provider.id === "lmstudio" ? "../api/v0/models" : "models";
  const entries = List.parse(await askServer(server, path, signal)).data ?? [];
  return entries.flatMap((entry) => {
    if (!entry || /embed/i.test(entry.type ?? entry.id) || entry.supported_parameters?.includes("tools") === false)
      return [];
    const window = entry.loaded_context_length ?? entry.context_length ?? entry.max_model_len ?? entry.context_window;
    return { name: entry.id, window: window ?? entry.meta?.n_ctx };
  });
}

/** A sentence that names the server's models, those most like `wanted` first. Undefined if it cannot be asked. */
export async function describeChoice(
  server: ProviderServer,
  wanted: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const models = await listModels(server, signal).catch(() => undefined);
  if (!models) return undefined;
  const { label } = server.provider;
  if (models.length === 0) return `${label} has no model yet. Download one there first.`;
  const words = wanted.toLowerCase().match(/[a-z]+|[\d.]+/g) ?? [];
  const likeness = (name: string): number => words.filter((word) => name.toLowerCase().includes(word)).length;
  const names = models.map(({ name }) => name).sort((a, b) => likeness(b) - likeness(a));
  return `${label} has ${listSome(names, MAX_NAMED)}.`;
}
