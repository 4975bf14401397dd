import { expect, test } from "vitest";
import { Message } from "../../src/models/model.ts";
import { startMockModel } from "../support/mock-model.ts";
import * as given from "./support.ts";
import { ask, assistant, call, connect, result, SPEAKERS, startReplay, user } from "./support.ts";

test.for(SPEAKERS)("$id streams text, and says when the token limit cut it off", async ({ id, says }) => {
  await using server = await startReplay(says(), says(true));
  const model = await connect(id, server.url);
  const { reply, progress } = ask(model);
  expect(await reply).toMatchObject({ content: [{ type: "text", text: "Hi" }], stop: "finished" });
  expect(progress).toEqual([{ type: "text", delta: "Hi" }]);
  expect(await ask(model).reply).toMatchObject({ content: [{ text: "Hi" }], stop: "length" });
});

test.for([
  ["openai/gpt-5.5", "custom"],
  ["openai/anything-new", "custom"],
  ["openai/gpt-4.1", "function"],
  ["openai/o4-mini", "function"],
  ["openai-compatible/local", "function"],
])("%s writes a cell through a %s tool, and reads its result", async ([id, kind]) => {
  await using mock = await startMockModel();
  const model = await connect(id, mock.url);
  const source = 'text("a\\n")\n';
  const first = ask(model);
  const request = await mock.next();
  request.calls([
    ["exec", { code: source }],
    ["read_file", { path: "a" }],
  ]);
  const { content } = await first.reply;
  expect(request.body.tools[0].type).toBe(kind);
  expect(content.map(({ inputJson }) => JSON.parse(inputJson))).toEqual([{ code: source }, { path: "a" }]);

  const reply = Message.parse(assistant(id, ...content));
  const failed = { ...result(content[0].id, "exec", "Script failed", "Oops"), isError: true };
  const second = ask(model, [user("Go"), reply, result(content[1].id, "read_file", "A"), failed]);
  const next = await mock.next();
  next.say("Done");
  await second.reply;
  expect(next.lastOutput).toBe("Script failed\nOops");
  expect(JSON.stringify(next.body)).toContain(JSON.stringify(kind === "custom" ? source : content[0].inputJson));
});

test.for(["openai/x", "openai-compatible/x"])("%s reports text as it comes, and an abort hangs up", async (id) => {
  await using mock = await startMockModel();
  const reason = new Error("Stopped");
  const asked = ask(await connect(id, mock.url), undefined, { onProgress: () => asked.controller.abort(reason) });
  const request = await mock.next();
  request.stream().text("One");
  expect(await asked.failure).toBe(reason);
  await request.closed;
  expect(asked.progress).toEqual([{ type: "text", delta: "One" }]);
});

test.for(["openai/x", "openai-compatible/x"])("%s hands over a call that the token limit cut off", async (id) => {
  await using mock = await startMockModel();
  const { reply } = ask(await connect(id, mock.url));
  const stream = (await mock.next()).stream();
  stream.call("read_file", '{"path": "a');
  stream.end("length");
  expect(await reply).toMatchObject({ content: [{ inputJson: '{"path": "a' }], stop: "length" });
});

test("an OpenAI call that is marked incomplete ends the reply with length", async () => {
  const item = {
    type: "function_call",
    id: "fc_1",
    call_id: "c",
    name: "read_file",
    arguments: '{"pa',
    status: "incomplete",
  };
  await using server = await startReplay([...given.openaiEvents(item).slice(0, -1), SPEAKERS[0].says(true).at(-1)]);
  expect((await ask(await connect("openai/gpt-5.5", server.url)).reply).stop).toBe("length");
});

test.for([
  ["anthropic/claude-sonnet-5-6", given.anthropicEvents("refusal")],
  ["google/gemini-3.8-flash", [{ promptFeedback: { blockReason: "SAFETY" } }]],
  ["openai-compatible/x", given.chatEvents("content_filter")],
] as const)("%s reports its content filter", async ([id, events]) => {
  await using server = await startReplay(events);
  expect((await ask(await connect(id, server.url)).reply).stop).toBe("filtered");
});

const halfCall = { tool_calls: [{ index: 0, id: "c", function: { name: "exec", arguments: '{"code":"half"}' } }] };

test.for([
  ["openai-compatible/x", given.chatEvents("error", halfCall)],
  ["openai-compatible/x", given.chatEvents("abort", halfCall)],
  ["google/gemini-3.8-flash", given.googleEvents("OTHER", { text: "Half" })],
  ["google/gemini-3.8-flash", given.googleEvents("UNEXPECTED_TOOL_CALL", { text: "Half" })],
] as const)("%s does not pass off a reply that the server gave up on: %#", async ([id, events]) => {
  await using server = await startReplay(events);
  expect((await ask(await connect(id, server.url)).failure).message).toMatch(/no complete reply.*ended with \w+/);
});

test.for(["eos", "end_turn", "STOP"])("a compatible server may end a reply with %j", async (reason) => {
  await using server = await startReplay(given.chatEvents(reason, { content: "Hi" }));
  expect((await ask(await connect("openai-compatible/x", server.url)).reply).stop).toBe("finished");
});

test("calls that share an id get ids of their own", async () => {
  const item = (id) => ({ type: "function_call", id, call_id: "same", name: "read_file", arguments: "" });
  await using server = await startReplay(given.openaiEvents(item("fc_1"), item("fc_2")));
  const { content } = await ask(await connect("openai/x", server.url)).reply;
  expect(new Set(content.map(({ id }) => id)).size).toBe(2);
  expect(content[0].inputJson).toBe("{}");
});

test("a server that never stops talking is cut off", async () => {
  await using mock = await startMockModel();
  const { reply } = ask(await connect("openai-compatible/x", mock.url));
  const request = await mock.next();
  const stream = request.stream();
  for (let i = 0; i < 50; i++) stream.text("again ".repeat(20_000));
  expect((await reply).stop).toBe("length");
  await request.closed;
});

test.for(["openai/x", "openai-compatible/x"])("the mock refuses %s a call with no result, or with two", async (id) => {
  await using mock = await startMockModel();
  const model = await connect(id, mock.url);
  const start = [user("Go"), assistant(id, call("c", "read_file", "{}"))];
  for (const rest of [[user("More")], [result("c", "read_file", "1"), result("c", "read_file", "2")]]) {
    expect((await ask(model, [...start, ...rest]).failure).message).toContain("HTTP 400");
    await expect(mock.next()).rejects.toThrow(/refused a request/);
  }
});

test.for(SPEAKERS)("$id passes over events that say nothing", async ({ id, says }) => {
  const noise = [null, { type: "keepalive" }, { usage: {} }];
  await using server = await startReplay(says().flatMap((event) => [...noise, event]));
  expect(await ask(await connect(id, server.url)).reply).toMatchObject({ content: [{ text: "Hi" }], stop: "finished" });
});

test.for([
  [
    "openai/gpt-5.5",
    given.openaiEvents(
      { type: "web_search_call", id: "ws_1", status: "completed" },
      {
        type: "shell_call",
        id: "sh_1",
        call_id: "s",
        status: "completed",
        action: { commands: ["ls"] },
        environment: { type: "container_reference" },
      },
      { type: "custom_tool_call", id: "ctc_1", call_id: "xs_call_1", name: "x_keyword_search", input: "{}" },
      { type: "function_call", id: 1, call_id: 2, name: "read_file", arguments: { path: "a" } },
    ),
  ],
  [
    "anthropic/claude-sonnet-5-6",
    given
      .anthropicEvents(
        "tool_use",
        [{ type: "server_tool_use", id: "s", name: "web_search", input: {} }],
        [{ type: "tool_use", id: 2, name: "read_file", input: { path: "a" } }],
      )
      .map((event) => ({ ...event, usage: undefined })),
  ],
] as const)("%s gives a call with a numeric id, and none that the server ran itself", async ([id, events]) => {
  await using server = await startReplay(events);
  const { content } = await ask(await connect(id, server.url)).reply;
  expect(content).toMatchObject([{ id: "2", name: "read_file", inputJson: '{"path":"a"}' }]);
});

test.for([
  ["pause_turn", "paused"],
  [null, "finished"],
])("Anthropic's stop reason %s ends a reply as %s", async ([reason, stop]) => {
  await using server = await given.startReplay(given.anthropicEvents(reason, given.anthropicText("Hi")));
  const { reply } = given.ask(await given.connect("anthropic/claude-opus-5", server.url));
  expect(await reply).toMatchObject({ content: [{ text: "Hi" }], stop });
});

test("the Responses API may stream reasoning itself in place of a summary", async () => {
  const events: any[] = given.openaiEvents({ type: "reasoning", id: "rs_1" });
  const deltas = ["H", null, "m"].map((delta) => ({ type: "response.reasoning_text.delta", item_id: "rs_1", delta }));
  await using server = await startReplay(events.toSpliced(2, 0, ...deltas));
  const { content } = await ask(await connect("openai/x", server.url)).reply;
  expect(content).toMatchObject([{ type: "reasoning", text: "Hm" }]);
});

const withAnthropicUsage = (usage) =>
  given.anthropicEvents("end_turn").map((event) => (event.type === "message_delta" ? { ...event, usage } : event));

test.for([
  [
    "google/gemini-3.8-flash",
    [
      ...given.googleEvents("STOP", { text: "Hi" }),
      {
        usageMetadata: {
          promptTokenCount: "9",
          cachedContentTokenCount: "4",
          candidatesTokenCount: "2",
          totalTokenCount: "many",
          promptTokensDetails: [{ modality: "TEXT" }],
        },
      },
    ],
  ],
  ["anthropic/x", withAnthropicUsage({ input_tokens: "5", cache_read_input_tokens: "4", output_tokens: "2" })],
  [
    "openai/x",
    [
      {
        type: "response.completed",
        response: { usage: { input_tokens: "9", input_tokens_details: { cached_tokens: "4" }, output_tokens: "2" } },
      },
    ],
  ],
] as const)("%s may give token counts as strings", async ([id, events]) => {
  await using server = await startReplay(events);
  const { usage } = await ask(await connect(id, server.url)).reply;
  expect(usage).toEqual({ inputTokens: 9, cachedInputTokens: 4, outputTokens: 2 });
});

test("the cached tokens of Anthropic's own compaction are counted", async () => {
  const step = { input_tokens: 5, output_tokens: 2, cache_read_input_tokens: 100 };
  const iterations = ["compaction", "message"].map((type) => ({ type, ...step }));
  await using server = await startReplay(withAnthropicUsage({ ...step, iterations }));
  const { usage } = await ask(await connect("anthropic/x", server.url)).reply;
  expect(usage).toEqual({ inputTokens: 210, cachedInputTokens: 200, outputTokens: 4 });
});
