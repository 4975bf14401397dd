// Renews the snapshot of the models.dev catalog: node scripts/catalog.ts [FILE [WHERE-IT-IS-FROM]]
// FILE is a saved copy of the catalog's api.json. Without one, that is downloaded.
import { readFileSync, writeFileSync } from "node:fs";
import * as z from "zod";
import type { CatalogEntry } from "../src/models/catalog/catalog.ts";
import type { Rates } from "../src/models/catalog/price.ts";
import { EFFORTS } from "../src/protocol/app/settings.ts";

const API = "https://models.dev/api.json";
const SNAPSHOT = "src/models/catalog/snapshot.json";

const Dollars = z.number().min(0);
const Cost = z.object({
  input: Dollars,
  output: Dollars,
  cache_read: Dollars.optional(),
  cache_write: Dollars.optional(),
});
const Listed = z.object({
  tool_call: z.boolean(),
  reasoning: z.boolean(),
  reasoning_options: z.array(z.object({ values: z.array(z.string().nullable()).default([]) })).default([]),
  limit: z.object({ context: z.number(), input: z.number().optional(), output: z.number() }),
  cost: Cost.extend({ tiers: z.array(Cost.extend({ tier: z.object({ size: z.int() }) })).default([]) }).optional(),
});
const Provider = z.object({ models: z.record(z.string(), Listed) });
const Api = z.object({
  openai: Provider,
  anthropic: Provider,
  google: Provider,
  openrouter: Provider,
  "github-copilot": Provider,
});

function ratesOf(above: number, { input, output, cache_read, cache_write }: z.infer<typeof Cost>): Rates {
  return { above, input, output, cacheRead: cache_read ?? input, cacheWrite: cache_write || input };
}

function entryOf({ reasoning, reasoning_options, limit, cost }: z.infer<typeof Listed>): CatalogEntry {
  const values = reasoning_options.flatMap((option) => option.values);
  const tiers = cost?.tiers.map((each) => ratesOf(each.tier.size, each)).sort((a, b) => a.above - b.above) ?? [];
  return {
    window: limit.input || limit.context,
    maxOutputTokens: limit.output || undefined,
    efforts: reasoning ? EFFORTS.filter((effort) => values.includes(effort)) : undefined,
    canSkipReasoning: values.includes("none") || undefined,
    price: cost && [ratesOf(0, cost), ...tiers],
  };
}

async function download(): Promise<string> {
  const response = await fetch(API);
  if (!response.ok) throw new Error(`${API} answered with HTTP ${response.status}.`);
  return response.text();
}

const [file, source = `${file ?? API} on ${new Date().toISOString().slice(0, 10)}`] = process.argv.slice(2);
const api = Api.parse(JSON.parse(file ? readFileSync(file, "utf8") : await download()));
// A line for each model, so that a renewal's diff can be read.
const lines = Object.entries(api).flatMap(([provider, { models }]) =>
  Object.entries(models)
    .filter(([, model]) => model.tool_call && model.limit.context > 0)
    .map(([name, model]) => `${JSON.stringify(`${provider}/${name}`)}:${JSON.stringify(entryOf(model))}`),
);
writeFileSync(SNAPSHOT, `{"source":${JSON.stringify(source)},"models":{\n${lines.sort().join(",\n")}\n}}\n`);
console.log(`Wrote ${lines.length} models to ${SNAPSHOT}.`);
