import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { WindowExceeded } from "../../src/models/faults.ts";
import { chatParts } from "../../src/models/ollama/stream.ts";
import { ask, assistant, connect, KEY, PNG, result, text, TOOLS, user } from "./support.ts";

const { signal } = new AbortController();
const DONE = { done: true, done_reason: "stop", prompt_eval_count: 70, eval_count: 7 };
const CALL = { message: { tool_calls: [{ id: "c1", function: { name: "exec", arguments: { code: "1" } } }] } };
const says = (content) => ({ message: { content } });
const asLines = (lines) => lines.map((line) => JSON.stringify(line)).join("\n");

/** Answers each chat with the next of `replies`, and repeats the last: a list of lines, or `{ status, error }`. */
async function startOllama(replies: any[], { trained = 131_072, usual = 4096, remote_host = "" } = {}) {
  const [chats, models] = [[] as any[], [] as object[]];
  async function respond(request: IncomingMessage, response: ServerResponse) {
    const body: any = request.method === "POST" ? await json(request) : undefined;
    const page = request.url.replace(/^\/proxy/, "");
    if (page === "/api/generate") models.push({ name: "a:latest", context_length: usual });
    if (page !== "/api/chat") {
      const model_info = { "general.architecture": "qwen", "qwen.context_length": trained };
      const pages = { "/api/ps": { models }, "/api/show": { model_info, remote_host } };
      return response.end(JSON.stringify(pages[page] ?? { data: [{ id: "gemma:2b" }, { id: "qwen3:8b" }] }));
    }
    const reply = replies[Math.min(chats.length, replies.length - 1)];
    chats.push({ ...body, url: request.url, key: request.headers.authorization });
    return response.writeHead(reply.status ?? 200).end(asLines(reply.status ? [{ error: reply.error }] : reply));
  }
  const server = createServer((request, response) => void respond(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    chats,
    model: await connect("ollama/a", url),
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
    },
  };
}

test.for([
  [{}, 32_768],
  [{ trained: 8192 }, 8192],
  [{ usual: 65_536 }, 65_536],
  [{ remote_host: "cloud" }, 131_072],
] as const)("with %o the window is %i, which is asked for, and nothing may be truncated", async ([facts, window]) => {
  await using ollama = await startOllama([[says("Hi"), DONE]], facts);
  expect(await ollama.model.window(1, signal)).toBe(window);
  await ask(ollama.model).reply;
  expect(ollama.chats).toMatchObject([{ options: { num_ctx: window }, truncate: false, shift: false }]);
});

test("the user's window is asked for, and a model that cannot think is asked again without an effort", async () => {
  const refusal = { status: 400, error: '"a" does not support thinking' };
  await using ollama = await startOllama([refusal, [says("Hi"), DONE]]);
  const request = { instructions: "", messages: [user("Go")], tools: TOOLS, cacheKey: "" };
  await ollama.model.respond({ ...request, contextTokens: 12_000, effort: "high" }, () => {}, signal);
  expect(ollama.chats.map(({ think, options }) => [think, options.num_ctx])).toEqual([
    ["high", 12_000],
    [undefined, 12_000],
  ]);
});

test("thinking, text, calls, results and images make the round trip", async () => {
  await using ollama = await startOllama([[{ message: { thinking: "Hm" } }, says("I "), says("look"), CALL, DONE]]);
  const reply = await ask(ollama.model).reply;
  expect(reply).toMatchObject({ stop: "finished", usage: { inputTokens: 70, outputTokens: 7 } });
  const images = [PNG, "data:image/gif;base64,R0lG"].map((url) => ({ type: "image", url }));
  const history = [user(text("Go"), ...images), assistant("ollama/a", ...reply.content), result("c1", "exec", "2")];
  await ask(ollama.model, history).reply;
  expect(ollama.chats[1]).toMatchObject({ key: `Bearer ${KEY}`, tools: [{ function: { name: "exec" } }, {}] });
  expect(ollama.chats[1].messages).toEqual([
    { role: "system", content: "Be brief." },
    { role: "user", content: expect.stringMatching(/^Go\n.*GIF was left out/), images: [PNG.split(",")[1]] },
    { role: "assistant", content: "I look", thinking: "Hm", tool_calls: CALL.message.tool_calls },
    { role: "tool", content: "2", tool_name: "exec", tool_call_id: "c1" },
  ]);
});

test.for(["/proxy", "/proxy/v1/", "/proxy/api", "/proxy/api/chat"])("the base URL may end in %s", async (path) => {
  await using ollama = await startOllama([[says("Hi"), DONE]]);
  await ask(await connect("ollama/a", ollama.url + path)).reply;
  expect(ollama.chats[0].url).toBe("/proxy/api/chat");
});

test.for([
  [[CALL], /no complete reply/],
  [[CALL, { error: "the runner has died" }], /the runner has died/],
  [[CALL, "<html>", DONE], /not in Ollama's format/],
  [{ status: 400, error: "a does not support tools" }, /cannot call tools/],
  [{ status: 404, error: "model 'a' not found" }, /Ollama has no model "a".*Ollama has gemma:2b, qwen3:8b\./],
] as const)("a failure gives no reply, and names its cause: %#", async ([reply, message]) => {
  await using ollama = await startOllama([reply]);
  expect((await ask(ollama.model).failure).message).toMatch(message);
});

test("a null line says nothing, and counts may be strings", async () => {
  await using ollama = await startOllama([[null, says("Hi"), null, { ...DONE, prompt_eval_count: "70" }]]);
  expect(await ask(ollama.model).reply).toMatchObject({ content: [{ text: "Hi" }], usage: { inputTokens: 70 } });
});

test("a full window is an overflow before the reply, and cuts the reply after it", async () => {
  const refusal = { status: 400, error: "the input length exceeds the context length" };
  await using ollama = await startOllama([refusal, [CALL, { ...DONE, done_reason: "length" }]]);
  expect(await ask(ollama.model).failure).toBeInstanceOf(WindowExceeded);
  expect((await ask(ollama.model).reply).stop).toBe("length");
});

test("a reply reads the same however it is split", async () => {
  const property = fc.asyncProperty(fc.array(fc.string({ unit: "binary" })), fc.nat(40), async (pieces, size) => {
    const whole = `${asLines([...pieces.map(says), DONE]).replaceAll("\n", size % 2 ? "\r\n" : "\n")}`;
    const chunks = whole.match(new RegExp(`[^]{1,${size + 1}}`, "g"));
    const parts: any[] = await Array.fromAsync(ReadableStream.from(chunks).pipeThrough(chatParts()));
    expect(parts.map(({ delta = "" }) => delta).join("")).toBe(pieces.join(""));
    expect(parts.at(-1).type).toBe("finish");
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});
