import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { KEY_VARIABLES } from "../../src/models/provider-list.ts";
import { resolveSdkModel } from "../../src/models/providers.ts";
import { ask, SPEAKERS, startReplay } from "./support.ts";

beforeEach(() => KEY_VARIABLES.forEach((name) => vi.stubEnv(name, undefined)));
afterEach(() => vi.unstubAllEnvs());

const connect = (id, url, { key, headers }: { key?: string; headers?: string } = {}) =>
  resolveSdkModel(id, { apiKey: async () => key, headers: async () => headers, baseUrl: () => url });

test.for(SPEAKERS)(
  "$id: headers can stand in for the key, and the base URL's query goes along",
  async ({ id, says }) => {
    await using server = await startReplay(says());
    const headers = "Api-Key: secret-one\r\n X-Team:a: b \\nX-Third: 3\n";
    await ask(await connect(id, `${server.url}?api-version=preview&a=%2F`, { headers })).reply;
    const [request] = server.requests;
    expect(request.url).toMatch(/^\/v1\/[^?]+\?(alt=sse&)?api-version=preview&a=%2F$/);
    expect(request.headers).toMatchObject({ "api-key": "secret-one", "x-team": "a: b", "x-third": "3" });
    expect(Object.keys(request.headers).join()).not.toMatch(/authorization|x-api-key|x-goog-api-key/);
  },
);

test("a token and headers in the environment are used, but never beside stored ones", async () => {
  await using server = await startReplay(SPEAKERS[1].says());
  vi.stubEnv("ANTHROPIC_API_KEY", "for-anthropic");
  vi.stubEnv("ANTHROPIC_AUTH_TOKEN", "for-the-gateway");
  vi.stubEnv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: a");
  await ask(await connect(SPEAKERS[1].id, server.url)).reply;
  await ask(await connect(SPEAKERS[1].id, server.url, { key: "stored" })).reply;
  await ask(await connect(SPEAKERS[1].id, server.url, { headers: "X-Team: b" })).reply;
  expect(
    server.requests.map(({ headers }) => [headers.authorization, headers["x-api-key"], headers["x-team"]]),
  ).toEqual([
    ["Bearer for-the-gateway", undefined, "a"],
    [undefined, "stored", undefined],
    [undefined, undefined, "b"],
  ]);
});

test("no error shows a header's value or the query", async () => {
  const body = { error: { message: "Neither secret-one nor secret-two is right" } };
  await using server = await startReplay({ status: 404, body });
  const model = await connect("openai/gpt-5.5", `${server.url}?code=secret-two`, {
    headers: "Authorization: Bearer secret-one",
  });
  const { message } = await ask(model).failure;
  expect(message).toContain("Neither [key] nor [key]");
  expect(message).not.toContain("secret-");
  for (const headers of ["A: b\nsecret-one", "A: b\nHost: secret-one", "A: b\nC: secret-é"])
    await expect(connect("openai/gpt-5.5", server.url, { headers })).rejects.toThrow(/^Header 2 of (?!.*secret-)/);
});
