import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { resolveProviderServer } from "../../src/models/access.ts";
import { PROVIDERS } from "../../src/models/provider-list.ts";
import { parseModelId, resolveSdkModel } from "../../src/models/providers.ts";
import { startMockModel } from "../support/mock-model.ts";
import { ask, connect } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

const access = (apiKey?: string, baseUrl?: string) => ({ apiKey: async () => apiKey, baseUrl: () => baseUrl });

test("an id splits at its first slash, whatever the provider's case and the spaces", async () => {
  const name = fc.stringMatching(/^\w[\w/:.-]{0,30}$/);
  await fc.assert(
    fc.property(fc.constantFrom(...PROVIDERS), name, ({ id }, name) => {
      expect(parseModelId(` ${id.toUpperCase()} / ${name}\n`)).toEqual({ provider: id, name });
    }),
    { seed: 1 },
  );
  expect(["", "gpt-5", "openai/", "/gpt-5"].map(parseModelId)).toEqual([undefined, undefined, undefined, undefined]);
});

test.for([
  ["", undefined, /No model is chosen.*Select Model.*--model/],
  ["gpt-5", undefined, /PROVIDER\/NAME.*openai, anthropic.*Select Model/],
  ["acme/one", undefined, /"acme\/one" is not a model id/],
  ["openai-compatible/x", undefined, /base URL.*Select Model.*--base-url/],
  ["openai-compatible/x", "localhost:11434", /must start with http/],
  ["openai/x", "http://me:hunter2@127.0.0.1/v1", /^(?!.*hunter2).*password/],
] as const)("the model %j at %s is refused with the fix", async ([id, url, message]) => {
  await expect(resolveSdkModel(id, access("key", url))).rejects.toMatchObject({
    code: "no_model",
    message: expect.stringMatching(message),
  });
});

test.for(PROVIDERS.filter(({ needsKey }) => needsKey))("$id without a key says how to set one", async (provider) => {
  vi.stubEnv(provider.keyVariable, " ");
  vi.stubEnv("GEMINI_API_KEY", undefined);
  const error = await resolveSdkModel(`${provider.id}/x`, access()).catch((error) => error);
  expect(error.code).toBe("model_auth");
  expect(error.message).toContain(`"Code Mode: Set API Key"; in a terminal set ${provider.keyVariable}`);
});

test("a key that cannot be a header is refused without being repeated", async () => {
  const error = await resolveSdkModel("openai/x", access("sk-first\nsecond")).catch((error) => error);
  expect(error.code).toBe("model_auth");
  expect(error.message).not.toContain("sk-first");
});

test.for([
  ["openai/x", "stored\n", "Bearer stored"],
  ["openai/x", undefined, "Bearer for-openai"],
  ["openai-compatible/x", undefined, undefined],
])("%s with the stored key %j sends %j", async ([id, stored, header]) => {
  vi.stubEnv("OPENAI_API_KEY", "for-openai");
  vi.stubEnv("OPENAI_COMPATIBLE_API_KEY", undefined);
  await using mock = await startMockModel();
  const { reply } = ask(await resolveSdkModel(id, access(stored, mock.url)));
  const request = await mock.next();
  request.say("Hi");
  await reply;
  expect(request.headers.authorization).toBe(header);
});

test.for(["/", "/chat/completions"])("a base URL may end in %s", async (ending) => {
  await using mock = await startMockModel();
  const model = await connect(" OpenAI-Compatible/org/Name ", mock.url + ending);
  const { reply } = ask(model);
  const request = await mock.next();
  request.say("Hi");
  await reply;
  expect([model.id, request.body.model]).toEqual(["openai-compatible/org/Name", "org/Name"]);
});

const serverFor = (id: string, given) =>
  resolveProviderServer(
    PROVIDERS.find((each) => each.id === id),
    given,
  );

test.for([
  ["anthropic", "https://gateway.test/anthropic/", "https://gateway.test/anthropic/v1"],
  ["anthropic", "https://gateway.test/v1", "https://gateway.test/v1"],
  ["anthropic", "https://gateway.test/claude/messages", "https://gateway.test/claude"],
  ["google", "https://gateway.test", "https://gateway.test/v1beta"],
  ["openai", "https://gateway.test", "https://gateway.test"],
])("for %s, the base URL %s means %s", async ([id, given, meant]) => {
  expect((await serverFor(id, access("key", given))).baseURL).toBe(meant);
});

test("an address in the environment gets the key in the environment, never a stored one, and is checked", async () => {
  vi.stubEnv("ANTHROPIC_BASE_URL", "https://another.test");
  vi.stubEnv("ANTHROPIC_API_KEY", "for-another");
  const at = async (stored?: string) => serverFor("anthropic", access(stored));
  expect(await at()).toMatchObject({ baseURL: "https://another.test/v1", apiKey: "for-another" });
  expect(await at("mine")).toMatchObject({ baseURL: "https://api.anthropic.com/v1", apiKey: "mine" });
  vi.stubEnv("ANTHROPIC_BASE_URL", "");
  expect((await at()).baseURL).toBe("https://api.anthropic.com/v1");
  vi.stubEnv("ANTHROPIC_BASE_URL", "https://me:hunter2@another.test");
  await expect(at()).rejects.toThrow(/^(?!.*hunter2).*password/);
});

test("Google's key has two names", async () => {
  vi.stubEnv("GOOGLE_GENERATIVE_AI_API_KEY", undefined);
  vi.stubEnv("GEMINI_API_KEY", "for-google");
  expect((await serverFor("google", access())).apiKey).toBe("for-google");
});
