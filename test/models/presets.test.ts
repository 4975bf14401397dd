import { expect, test } from "vitest";
import { resolveProviderServer } from "../../src/models/access.ts";
import { listModels } from "../../src/models/model-lists.ts";
import { PROVIDERS } from "../../src/models/provider-list.ts";
import { startMockModel } from "../support/mock-model.ts";
import { ask, assistant, chatEvents, connect, KEY, result, startReplay, user } from "./support.ts";

const { signal } = new AbortController();
async function listAt(id: string, url: string) {
  const provider = PROVIDERS.find((each) => each.id === id);
  return listModels(await resolveProviderServer(provider, { apiKey: async () => KEY, baseUrl: () => url }), signal);
}

test.for([
  ["ollama", "/v1/models", [{ id: "qwen3:8b" }, { id: "nomic-embed-text" }, { odd: 1 }], [{ name: "qwen3:8b" }]],
  ["ollama", "/v1/models", null, []],
  [
    "lmstudio",
    "/api/v0/models",
    [
      { id: "a", type: "llm", max_context_length: 32_768, loaded_context_length: 8192 },
      { id: "b", type: "embeddings" },
    ],
    [{ name: "a", window: 8192 }],
  ],
  [
    "openrouter",
    "/v1/models",
    [
      { id: "x/a", context_length: 64_000, supported_parameters: ["tools"] },
      { id: "x/b", supported_parameters: [] },
    ],
    [{ name: "x/a", window: 64_000 }],
  ],
  ["openai-compatible", "/v1/models", [{ id: "a", max_model_len: 40_960 }], [{ name: "a", window: 40_960 }]],
  [
    "openai-compatible",
    "/v1/models",
    [{ id: "a", meta: { n_ctx: 8192, n_ctx_train: 40_960 } }],
    [{ name: "a", window: 8192 }],
  ],
] as const)("%s lists the models that can work, and gives their windows: %#", async ([id, page, data, listed]) => {
  await using mock = await startMockModel();
  mock.pages[page] = () => ({ data });
  expect(await listAt(id, mock.url)).toEqual(listed);
  for (const { name, window = id === "ollama" ? 32_768 : 128_000 } of listed) {
    expect(await (await connect(`${id}/${name}`, mock.url)).window(20_000, signal)).toBe(window);
  }
});

test("a server with one model, which answers to any name, gives that model's window", async () => {
  await using mock = await startMockModel();
  mock.pages["/v1/models"] = () => ({ data: [{ id: "file.gguf", meta: { n_ctx: 8192 } }] });
  expect(await (await connect("openai-compatible/any", mock.url)).window(20_000, signal)).toBe(8192);
});

test("a missing name is answered with the server's models", async () => {
  await using mock = await startMockModel();
  mock.pages["/v1/models"] = () => ({ data: [{ id: "gemma:2b" }, { id: "qwen3:8b" }] });
  await expect(connect("Ollama/", mock.url)).rejects.toThrow(
    "Name a model, as in ollama/NAME. Ollama has gemma:2b, qwen3:8b.",
  );
});

test("a local server that is not running is named, with the way to start it", async () => {
  const mock = await startMockModel();
  await mock[Symbol.asyncDispose]();
  const model = await connect("lmstudio/a", mock.url);
  expect(await model.window(1, signal)).toBe(128_000);
  expect((await ask(model).failure).message).toMatch(/Cannot reach.*lms server start/);
});

test("OpenRouter gets its reasoning details back whole, and is asked to cache for Claude", async () => {
  const id = "openrouter/anthropic/claude-sonnet-5.6";
  const piece = (fields) => ({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const call = { tool_calls: [{ index: 0, id: "c1", function: { name: "exec", arguments: '{"code":"1"}' } }] };
  await using server = await startReplay(
    chatEvents("tool_calls", piece({ text: "One " }), piece({ text: "two" }), piece({ signature: "SEALED" }), call),
  );
  const model = await connect(id, server.url);
  const history = [user("Go"), assistant(id, ...(await ask(model).reply).content), result("c1", "exec", "2")];
  await ask(model, history).reply;
  await ask(await connect("openrouter/other/model", server.url), history).reply;

  const [, same, other] = server.requests.map(({ body }) => body);
  expect(same.messages[2]).toMatchObject(piece({ text: "One two", signature: "SEALED" }));
  expect(same.cache_control).toEqual({ type: "ephemeral" });
  expect(JSON.stringify(other)).not.toMatch(/SEALED|cache_control/);
});

test.for([{}, { reasoning_content: "Hm" }])(
  "reasoning details beside %j are shown, and go back as they came",
  async (rest) => {
    const fields = { reasoning_details: [{ type: "reasoning.text", text: "Hm" }], ...rest };
    await using server = await startReplay(chatEvents("stop", fields, { content: "Hi" }));
    const model = await connect("lmstudio/a", server.url);
    const { content } = await ask(model).reply;
    expect(content).toMatchObject([{ type: "reasoning", text: "Hm" }, { text: "Hi" }]);
    await ask(model, [user("Go"), assistant("lmstudio/a", ...content), user("More")]).reply;
    expect(server.requests[1].body.messages[2]).toEqual({ role: "assistant", content: "Hi", ...fields });
  },
);

test("a server that streams `reasoning` gets it back under that name alone", async () => {
  await using server = await startReplay(
    chatEvents("stop", { reasoning: "One " }, { reasoning: "two" }, { content: "Hi" }),
  );
  const model = await connect("lmstudio/a", server.url);
  await ask(model, [user("Go"), assistant("lmstudio/a", ...(await ask(model).reply).content), user("More")]).reply;
  expect(server.requests[1].body.messages[2]).toEqual({ role: "assistant", content: "Hi", reasoning: "One two" });
});

test.for([
  ["openai/gpt-5.5", 272_000],
  ["openai/gpt-5.3-codex-spark", 100_000],
  ["google/gemini-3.1-pro-preview", 200_000],
  ["anthropic/claude-opus-4-6", 1_000_000],
  ["anthropic/claude-opus-4-5-20251101", 200_000],
  ["anthropic/claude-sonnet-4-20250514", 200_000],
  ["google/gemini-flash-latest", 1_048_576],
] as const)("%s is known to read %i tokens", async ([id, window]) => {
  await using mock = await startMockModel();
  expect(await (await connect(id, mock.url)).window(1, signal)).toBe(window);
});

// This comes last, because the address is remembered.
test("Ollama is known by its replies under another provider's name, and is then asked for its window", async () => {
  await using server = await startReplay(
    chatEvents("stop").map((chunk) => ({ ...chunk, system_fingerprint: "fp_ollama" })),
  );
  server.pages["/api/ps"] = { models: [{ name: "a:latest", context_length: 4096 }] };
  const model = await connect("openai-compatible/a", server.url);
  expect(await model.window(1, signal)).toBe(128_000);
  await ask(model).reply;
  expect(await model.window(1, signal)).toBe(4096);
});
