import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { resolveSdkModel } from "../../src/models/providers.ts";

export const KEY = "sk-test-0123456789";
export const PNG = "data:image/png;base64,iVBORw0KGgo=";

const schemaOf = (field) => ({ type: "object", properties: { [field]: { type: "string" } }, required: [field] });
export const TOOLS = [
  { name: "exec", description: "Runs a cell.", inputSchema: schemaOf("code"), freeformField: "code" },
  { name: "read_file", description: "Reads.", inputSchema: schemaOf("path") },
];

export const text = (text) => ({ type: "text", text });
export const user = (...content) => ({ role: "user", content: content.map((c) => (c.type ? c : text(c))) });
export const assistant = (model, ...content) => ({ role: "assistant", model, content });
export const call = (id, name, inputJson) => ({ type: "toolCall", id, name, inputJson });
export const result = (callId, name, ...content) => ({
  ...user(...content),
  role: "tool",
  callId,
  name,
  isError: false,
});

export function connect(id, url, patience = {}) {
  const access = { apiKey: async () => KEY, baseUrl: () => url };
  return resolveSdkModel(id, access, { firstRetryMs: 1, longestRetryMs: 60_000, stallMs: 20_000, ...patience });
}

export function ask(model, messages: any[] = [user("Hello")], { tools = TOOLS, onProgress = (_event) => {} } = {}) {
  const progress: any[] = [];
  const controller = new AbortController();
  const report = (event) => {
    progress.push(event);
    onProgress(event);
  };
  const reply = model.respond(
    { instructions: "Be brief.", messages, tools, cacheKey: "thread-1" },
    report,
    controller.signal,
  );
  return { reply, progress, controller, failure: reply.then(undefined, (error) => error) };
}

/** Answers each request with the next of `answers`, and repeats the last: a list of events, or `{ status, body, headers }`. */
export async function startReplay(...answers) {
  const requests: any[] = [];
  const pages: Record<string, object> = {};
  const server = createServer((request, response) => {
    if (request.method === "GET") return void response.end(JSON.stringify(pages[request.url]));
    void json(request).then((body) => {
      const answer = answers[Math.min(requests.length, answers.length - 1)];
      requests.push({ body, headers: request.headers, url: request.url, port: request.socket.remotePort });
      if (answer.status) return response.writeHead(answer.status, answer.headers).end(JSON.stringify(answer.body));
      response.writeHead(200, { "content-type": "text/event-stream" });
      return response.end(answer.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    pages,
    async [Symbol.asyncDispose]() {
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
    },
  };
}

/** A stream of Anthropic's Messages API. A block is its start followed by its deltas. */
export function anthropicEvents(stop_reason, ...blocks) {
  return [
    { type: "message_start", message: { id: "msg_1", model: "claude", usage: { input_tokens: 1 } } },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 1 } },
    { type: "message_stop" },
  ];
}
export const anthropicText = (text) => [
  { type: "text", text: "" },
  { type: "text_delta", text },
];

export function googleEvents(finishReason, ...parts) {
  return parts.map((part, index) => ({
    candidates: [{ content: { role: "model", parts: [part] }, ...(index === parts.length - 1 && { finishReason }) }],
  }));
}

export function openaiEvents(...items) {
  const response = { id: "resp_1", created_at: 1, model: "gpt" };
  return [
    { type: "response.created", response },
    ...items.flatMap((item, output_index) => [
      { type: "response.output_item.added", output_index, item: { ...item, encrypted_content: undefined } },
      { type: "response.output_item.done", output_index, item: { status: "completed", ...item } },
    ]),
    { type: "response.completed", response: { ...response, usage: { input_tokens: 1, output_tokens: 1 } } },
  ];
}

export const chatEvents = (finish_reason, ...deltas) => [
  ...deltas.map((delta) => ({ choices: [{ index: 0, delta }] })),
  { choices: [{ index: 0, delta: {}, finish_reason }] },
];

/** For each provider: a model, and a stream that says `Hi` and ends as asked. */
export const SPEAKERS = [
  {
    id: "openai/gpt-5.5",
    says: (cut = false) => {
      const events: any[] = openaiEvents({ type: "message", id: "msg_1" });
      events.splice(2, 0, { type: "response.output_text.delta", item_id: "msg_1", output_index: 0, delta: "Hi" });
      if (cut) events.at(-1).type = "response.incomplete";
      if (cut) events.at(-1).response.incomplete_details = { reason: "max_output_tokens" };
      return events;
    },
  },
  {
    id: "anthropic/claude-sonnet-5-6",
    says: (cut = false) => anthropicEvents(cut ? "max_tokens" : "end_turn", anthropicText("Hi")),
  },
  {
    id: "google/gemini-3.8-flash",
    says: (cut = false) => googleEvents(cut ? "MAX_TOKENS" : "STOP", { text: "Hi" }, { text: "" }),
  },
  { id: "openai-compatible/org/local", says: (cut = false) => chatEvents(cut ? "length" : "stop", { content: "Hi" }) },
];
