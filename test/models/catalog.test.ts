import { expect, test } from "vitest";
import { lookUpModel } from "../../src/models/catalog/catalog.ts";
import { beforeDearerTier, costOf } from "../../src/models/catalog/price.ts";
import { PROVIDERS } from "../../src/models/provider-list.ts";
import { addUsage, describeCost, NO_USAGE } from "../../src/protocol/app/usage.ts";
import { anthropicEvents, anthropicText, ask, connect, SPEAKERS, startReplay, user } from "./support.ts";

test.for([
  ["openai", "GPT-5.1-2025-11-13", "openai", "gpt-5.1"],
  ["openai", "prod-gpt-5-mini", "openai", "gpt-5-mini"],
  ["anthropic", "us.anthropic.claude-opus-4-6-v1:0", "anthropic", "claude-opus-4-6"],
  ["openai-compatible", "anthropic/claude-sonnet-4.6", "anthropic", "claude-sonnet-4-6"],
])("%s/%s is known as the model that it names", async ([provider, name, maker, listed]) => {
  const entry = await lookUpModel(maker, listed);
  expect(entry.price).toBeDefined();
  expect(await lookUpModel(provider, name)).toEqual(entry);
});

test.for([
  ["openai", "gpt-5.99"],
  ["openai", "gpt-5.1-giant"],
  ["anthropic", "claude-sonnet-99"],
])("%s/%s gets a relative's limits, and never its price", async ([provider, name]) => {
  expect(await lookUpModel(provider, name)).toMatchObject({ window: expect.any(Number), price: undefined });
});

test.for([
  ["openai", "my-deployment"],
  ["openai-compatible", "gpt-oss-120b"],
  ["openai-compatible", "gemma-4-31b-it"],
  ["openai-compatible", "gemma-3-4b"],
  ["ollama", "gpt-5.1"],
])("nothing is assumed of %s/%s", async ([provider, name]) => {
  expect(await lookUpModel(provider, name)).toBeUndefined();
});

test("a request is priced by its tier and its use of the cache, and a window ends before a dearer tier", () => {
  const price = [
    { above: 0, input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 },
    { above: 200_000, input: 4, output: 15, cacheRead: 0.4, cacheWrite: 5 },
  ];
  const counts = { cachedInputTokens: 100_000, cacheWriteTokens: 40_000, outputTokens: 1000 };
  expect(costOf(price, { ...counts, inputTokens: 200_000 })).toBeCloseTo(0.12 + 0.02 + 0.1 + 0.01, 6);
  expect(costOf(price, { ...counts, inputTokens: 240_000 })).toBeCloseTo(0.4 + 0.04 + 0.2 + 0.015, 6);
  expect(beforeDearerTier(1_000_000, price)).toBe(200_000);
});

test("a sum says when it leaves out requests with no price", () => {
  const [priced, unpriced] = [
    { ...NO_USAGE, requests: 1, cost: 0.0012 },
    { ...NO_USAGE, requests: 1 },
  ];
  expect(describeCost(addUsage(NO_USAGE, priced))).toBe("$0.0012");
  expect(describeCost(addUsage(addUsage(unpriced, priced), priced))).toBe("$0.0024 or more");
  expect(describeCost(addUsage(unpriced, unpriced))).toBeUndefined();
});

test("each model that the picker suggests has a price", async () => {
  for (const { id, suggestedModels } of PROVIDERS)
    for (const name of suggestedModels)
      expect({ name, ...(await lookUpModel(id, name)) }).toMatchObject({ name, price: expect.any(Array) });
});

const speakerOf = (id) => SPEAKERS.find((speaker) => speaker.id.split("/")[0] === id.split("/")[0]) ?? SPEAKERS.at(-1);

async function send(id, extra) {
  await using server = await startReplay(speakerOf(id).says());
  const warnings = [];
  const request = { instructions: "Be brief.", messages: [user("Hi")], tools: [], cacheKey: "k", ...extra };
  const model = await connect(id, server.url);
  await model.respond({ ...request, onWarning: (text) => warnings.push(text) }, () => {}, new AbortController().signal);
  return { body: server.requests[0].body, warnings };
}

const ADAPTIVE = { type: "adaptive", display: "summarized" };

test.for([
  ["anthropic/claude-opus-4-6", "default", { thinking: ADAPTIVE }],
  ["anthropic/claude-opus-4-8", "xhigh", { thinking: ADAPTIVE, output_config: { effort: "xhigh" } }],
  ["anthropic/my-deployment", "max", { thinking: ADAPTIVE, output_config: { effort: "max" } }],
  ["anthropic/claude-haiku-4-5", "low", { thinking: { type: "enabled" } }],
  ["openai/gpt-5.1", "default", { reasoning: { effort: "medium" } }],
  ["openai-compatible/gpt-5.1", "default", { reasoning_effort: "medium" }],
  ["openrouter/anthropic/claude-opus-4.7", "default", { reasoning_effort: "high" }],
  ["openai/gpt-5.6", "max", { reasoning: { effort: "max" } }],
  ["openai/my-deployment", "high", { reasoning: { effort: "high" }, include: ["reasoning.encrypted_content"] }],
] as const)("%s reasons at the effort %s, with no warning", async ([id, effort, body]) => {
  expect(await send(id, { effort })).toMatchObject({ body, warnings: [] });
});

test("what a model lacks is left out or lowered, with a warning of ours or the SDK's", async () => {
  expect(await send("openai/gpt-5.1", { effort: "max" })).toMatchObject({
    body: { reasoning: { effort: "high" } },
    warnings: [expect.stringContaining('"high" is used')],
  });
  const plain = await send("openai/gpt-4.1", { effort: "high" });
  expect([plain.body.reasoning, plain.warnings.length]).toEqual([undefined, 1]);
  const { warnings } = await send("anthropic/claude-haiku-4-5", { maxOutputTokens: 900_000 });
  expect(warnings.join()).toContain("max output tokens");
});

test.for([
  ["openai/my-deployment", "Encrypted content is not supported with this model.", /reasoning/],
  ["anthropic/my-deployment", "adaptive thinking is not supported on this model", /thinking/],
] as const)("%s still works if it turns out not to reason", async ([id, message, asked]) => {
  const refusal = { status: 400, body: { type: "error", error: { type: "invalid_request_error", message } } };
  await using server = await startReplay(refusal, ...(id.startsWith("a") ? [refusal] : []), speakerOf(id).says());
  await ask(await connect(id, server.url)).reply;
  expect(JSON.stringify(server.requests.at(-1).body)).not.toMatch(asked);
});

test.for([...SPEAKERS.map(({ id }) => id), "anthropic/claude-haiku-4-5"])("%s is sent the budget's cap", async (id) => {
  const { body } = await send(id, { maxOutputTokens: 777, effort: "high" });
  expect(body.max_output_tokens ?? body.max_tokens ?? body.generationConfig.maxOutputTokens).toBe(777);
});

test("a server that refuses max_tokens gets the cap under its newer name", async () => {
  const message = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'.";
  await using server = await startReplay({ status: 400, body: { error: { message } } }, SPEAKERS.at(-1).says());
  const request = { instructions: "", messages: [user("Hi")], tools: [], cacheKey: "k", maxOutputTokens: 777 };
  await (
    await connect("openai-compatible/gpt-5.5", server.url)
  ).respond(request, () => {}, new AbortController().signal);
  const caps = server.requests.map(({ body }) => [body.max_tokens, body.max_completion_tokens]);
  expect(caps).toEqual([
    [777, undefined],
    [undefined, 777],
  ]);
});

test("writes to the cache are counted", async () => {
  const events = anthropicEvents("end_turn", anthropicText("Hi"));
  events[0].message.usage = { input_tokens: 5, cache_creation_input_tokens: 300, cache_read_input_tokens: 40 };
  await using server = await startReplay(events);
  const { usage } = await ask(await connect("anthropic/claude-opus-4-8", server.url)).reply;
  expect(usage).toMatchObject({ inputTokens: 345, cachedInputTokens: 40, cacheWriteTokens: 300 });
});
