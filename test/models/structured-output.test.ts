import { expect, test } from "vitest";
import { chatRequest } from "../../src/models/ollama/request.ts";
import { compileSchema } from "../../src/models/schemas/json-schema.ts";
import { startMockModel } from "../support/mock-model.ts";
import { connect, user } from "./support.ts";

const LOOSE = { type: "object", properties: { ok: { type: "boolean" } } };
const STRICT = { ...LOOSE, required: ["ok"], additionalProperties: false };
const MAP = { type: "object", properties: { counts: { type: "object", additionalProperties: { type: "integer" } } } };

async function send(model, json, onProgress = (_progress) => {}) {
  const request = { instructions: "JSON", messages: [user("Hi")], tools: [], cacheKey: "key", isOneOff: true };
  return model.respond({ ...request, schema: await compileSchema(json) }, onProgress, new AbortController().signal);
}

async function bodyFor(id: string, json: object) {
  await using mock = await startMockModel();
  const reply = send(await connect(id, mock.url), json);
  const request = await mock.next();
  request.say('{"ok":true}');
  expect((await reply).content).toMatchObject([{ type: "text", text: '{"ok":true}' }]);
  return request.body;
}

test.each([
  ["openai/gpt-5.5", STRICT, { text: { format: { schema: STRICT, strict: true } } }],
  ["openai/gpt-5.5", LOOSE, { text: { format: { schema: LOOSE, strict: false } } }],
  ["anthropic/claude-sonnet-5-6", STRICT, { output_config: { format: { schema: STRICT } } }],
  ["google/gemini-3.8-flash", STRICT, { generationConfig: { responseJsonSchema: STRICT } }],
  ["openrouter/anthropic/claude", LOOSE, { response_format: { json_schema: { schema: LOOSE, strict: false } } }],
  [
    "openai-compatible/local",
    { type: "boolean" },
    { response_format: { json_schema: { schema: { type: "boolean" } } } },
  ],
])("%s is given the schema, and does not cache the prompt: %#", async (id, json, expected) => {
  const { system: _, ...body } = await bodyFor(id, json);
  expect(body).toMatchObject(expected);
  expect(JSON.stringify(body)).not.toMatch(/cache_control|strictJsonSchema/);
});

test("Ollama is given it as the format", () => {
  const options = { prompt: [], responseFormat: { type: "json" as const, schema: STRICT as object } };
  expect(chatRequest("small", 4096, options)).toMatchObject({ format: STRICT });
});

test("a schema that a provider would refuse, or narrow, is only asked for in words", async () => {
  expect((await bodyFor("openai/gpt-5.5", { type: "boolean" })).text).toBeUndefined();
  expect((await bodyFor("anthropic/claude-sonnet-5-6", MAP)).output_config?.format).toBeUndefined();
});

test("requests that a server refuses together all go again without it, and a rate limit is named", async () => {
  await using mock = await startMockModel();
  const model = await connect("openai-compatible/local", mock.url);
  const limits: unknown[] = [];
  const replies = [1, 2].map(() =>
    send(model, STRICT, ({ type, isRateLimit }) => type === "retry" && limits.push(isRateLimit)),
  );
  for (const request of [await mock.next(), await mock.next()]) request.fail(400, "Unknown field");
  const again = [await mock.next(), await mock.next()];
  expect(again.map(({ body }) => body.response_format)).toEqual([undefined, undefined]);
  again[0].say("{}");
  again[1].fail(429, "Slow down");
  (await mock.next()).say("{}");
  await Promise.all(replies);
  expect(limits).toEqual([undefined, undefined, true]);
});
