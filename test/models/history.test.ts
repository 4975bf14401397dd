import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Message } from "../../src/models/model.ts";
import { startMockModel } from "../support/mock-model.ts";
import * as given from "./support.ts";
import { ask, assistant, call, connect, PNG, result, SPEAKERS, startReplay, text, user } from "./support.ts";

const THINKERS = [
  {
    id: "openai/gpt-5.5",
    events: given.openaiEvents(
      { type: "reasoning", id: "rs_1", encrypted_content: "SEALED" },
      { type: "custom_tool_call", id: "ctc_1", call_id: "call_1", name: "exec", input: "1" },
    ),
    sentBack: (body) => body.input[2],
    expected: { type: "reasoning", id: "rs_1", encrypted_content: "SEALED" },
  },
  {
    id: "anthropic/claude-sonnet-5-6",
    events: given.anthropicEvents(
      "tool_use",
      [
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking: "Hmm" },
        { type: "signature_delta", signature: "SEALED" },
      ],
      [{ type: "redacted_thinking", data: "HIDDEN" }],
      [
        { type: "tool_use", id: "toolu_1", name: "exec", input: {} },
        { type: "input_json_delta", partial_json: '{"code":"1"}' },
      ],
    ),
    sentBack: (body) => body.messages[1].content,
    expected: [
      { type: "thinking", thinking: "Hmm", signature: "SEALED" },
      { type: "redacted_thinking", data: "HIDDEN" },
      { type: "tool_use", id: "toolu_1", input: { code: "1" } },
    ],
  },
  {
    id: "google/gemini-3.8-flash",
    events: given.googleEvents("STOP", {
      functionCall: { name: "exec", args: { code: "1" } },
      thoughtSignature: "SEALED",
    }),
    sentBack: (body) => body.contents[1].parts,
    expected: [{ functionCall: { name: "exec", args: { code: "1" } }, thoughtSignature: "SEALED" }],
  },
  {
    id: "openai-compatible/org/local",
    events: given.chatEvents(
      "tool_calls",
      { reasoning_content: "SEALED" },
      { tool_calls: [{ index: 0, id: "c1", function: { name: "exec", arguments: '{"code":"1"}' } }] },
    ),
    sentBack: (body) => body.messages[2],
    expected: { reasoning_content: "SEALED", tool_calls: [{ id: "c1" }] },
  },
];

/** The body that a model sends for a history. */
async function sent(id, messages, options?) {
  await using server = await startReplay(SPEAKERS.find((each) => each.id.split("/")[0] === id.split("/")[0]).says());
  await ask(await connect(id, server.url), messages, options).reply;
  return server.requests[0].body;
}

test.for(THINKERS)("reasoning by $id goes back to it, through a journal, and to no other", async (thinker) => {
  await using server = await startReplay(thinker.events);
  const { content } = await ask(await connect(thinker.id, server.url)).reply;
  expect(content.at(-1)).toMatchObject({ name: "exec", inputJson: '{"code":"1"}' });
  const reply = Message.parse(JSON.parse(JSON.stringify(assistant(thinker.id, ...content))));
  const history = [user("Go"), reply, result(content.at(-1).id, "exec", "2")];

  expect(thinker.sentBack(await sent(thinker.id, history))).toMatchObject(thinker.expected);
  for (const other of [`${thinker.id}-next`, ...SPEAKERS.map(({ id }) => id).filter((id) => id !== thinker.id)]) {
    expect(JSON.stringify(await sent(other, history))).not.toMatch(/SEALED|HIDDEN|Hmm|rs_1/);
  }
});

test("OpenAI is asked to store nothing, and is never sent a reference to what it did not store", async () => {
  const unsealed = { type: "reasoning", text: "Hmm", providerData: { openai: { itemId: "rs_1" } } };
  const said = { ...text("Hi"), providerData: { openai: { itemId: "msg_1" } } };
  const body = await sent("openai/gpt-5.5", [user("Go"), assistant("openai/gpt-5.5", unsealed, said), user("More")]);
  expect(body).toMatchObject({ store: false, prompt_cache_key: "thread-1", include: ["reasoning.encrypted_content"] });
  expect(JSON.stringify(body.input)).not.toMatch(/rs_1|msg_1/);
});

test("Anthropic gets cache breakpoints on the instructions and the ends of the last two requests", async () => {
  const id = "anthropic/claude-sonnet-5-6";
  const step = (n) => [assistant(id, call(`c${n}`, "exec", '{"code":"1"}')), result(`c${n}`, "exec", "ok")];
  const body = await sent(id, [user("Go"), ...step(1), ...step(2), ...step(3)]);
  expect(body.system[0].cache_control).toEqual({ type: "ephemeral" });
  expect(body.messages.flatMap(({ content }, at) => (content.at(-1).cache_control ? [at] : []))).toEqual([4, 6]);
  expect(body.max_tokens).toBe(128_000);
  expect((await sent("anthropic/behind-a-gateway", [user("Go")])).max_tokens).toBe(32_000);
});

const image = { type: "image", url: PNG };
const withImage = [
  user("Go"),
  assistant("other/model", call("a", "exec", '{"code":"1"}'), call("b", "read_file", "{}")),
  result("a", "exec", "Look", image, { type: "image", url: "data:image/svg+xml,<svg/>" }),
  result("b", "read_file"),
];

test("an image stays in its result where the provider takes that", async () => {
  const { input } = await sent("openai/gpt-5.5", withImage);
  expect(input.at(-2).output).toMatchObject([
    { text: "Look" },
    { image_url: PNG },
    { text: expect.stringContaining("left out") },
  ]);
  const { messages } = await sent("anthropic/claude-sonnet-5-6", withImage);
  expect(messages[2].content[0].content[1]).toMatchObject({ type: "image", source: { media_type: "image/png" } });
});

test("elsewhere an image follows all the results, from the user", async () => {
  const { messages } = await sent("openai-compatible/x", withImage);
  expect(messages.slice(3)).toMatchObject([
    { role: "tool", content: expect.stringMatching(/^Look\n/) },
    { role: "tool", content: "(no output)" },
    { role: "user", content: [{ type: "text" }, { image_url: { url: PNG } }] },
  ]);
  const { contents } = await sent("google/gemini-2.5-pro", withImage);
  expect(contents[2].parts.map(Object.keys)).toEqual([["functionResponse"], ["functionResponse"]]);
  expect(contents[3].parts[1].inlineData.mimeType).toBe("image/png");
});

test("Gemini is told of a GIF, and still sees other images", async () => {
  await using mock = await startMockModel();
  const { reply } = ask(await connect("google/gemini-3.8-flash", mock.url), [
    user({ type: "image", url: "data:image/gif;base64,R0lGODlh" }, image),
  ]);
  const request = await mock.next();
  request.say("Fine");
  expect(JSON.stringify(request.body)).toMatch(/A GIF was left out.*image\/png/);
  await reply;
});

test("a request with no tools tells earlier calls as text", async () => {
  const body = await sent("anthropic/claude-sonnet-5-6", withImage, { tools: [] });
  expect(JSON.stringify(body)).not.toMatch(/tool_use|tool_result/);
  expect(body.messages[1].content[0].text).toBe('[Called exec with {"code":"1"}]');
});

const words = fc.constantFrom("", " \n", "Hi", "half \ud83d");
const calls = fc.uniqueArray(
  fc.record({
    id: fc.constantFrom("call_0", "call00001", "functions.exec:0", "x".repeat(200)),
    name: fc.constantFrom("exec", "read_file", "gone", "multi_tool_use.parallel", ""),
    inputJson: fc.constantFrom("", "{}", '{"code":"1"}', '{"code":', "[1]", "null", '"text"'),
  }),
  { selector: ({ id }) => id, maxLength: 3 },
);
const step = fc.oneof(
  words.map((said) => [user(said)]),
  fc
    .tuple(words, calls, words)
    .map(([said, calls, output]) => [
      assistant(
        "other/model",
        { type: "reasoning", text: "Hmm" },
        text(said),
        ...calls.map((c) => ({ type: "toolCall", ...c })),
      ),
      ...calls.map(({ id, name }) => result(id, name, output)),
    ]),
);
const histories = fc.array(step, { maxLength: 6 }).map((steps) => [user("Go"), ...steps.flat(), user("On")]);
const runs = { seed: 1, numRuns: 50 };

test("any history that other models left follows Anthropic's rules", async () => {
  const property = fc.asyncProperty(histories, async (history) => {
    const { messages } = await sent("anthropic/claude-sonnet-5-6", history);
    const blocks = (at, type) => messages[at]?.content.filter((block) => block.type === type) ?? [];
    const uses = messages.flatMap((_, at) => blocks(at, "tool_use"));
    expect(new Set(uses.map(({ id }) => id)).size).toBe(uses.length);
    for (const { id, name, input } of uses) {
      expect(`${id} ${name} ${JSON.stringify(input)}`).toMatch(/^[a-z\d]{9} [\w-]{1,64} \{/);
    }
    messages.forEach(({ role, content }, at) => {
      expect([role, content.length > 0]).toEqual([at % 2 ? "assistant" : "user", true]);
      expect(blocks(at + 1, "tool_result").map((r) => r.tool_use_id)).toEqual(blocks(at, "tool_use").map((u) => u.id));
      for (const { text } of blocks(at, "text")) expect(text.trim() && text.isWellFormed()).toBe(true);
    });
  });
  await fc.assert(property, runs);
});

test("any such history gives Gemini one turn of responses for each turn of signed calls", async () => {
  const property = fc.asyncProperty(histories, async (history) => {
    const { contents } = await sent("google/gemini-3.8-flash", history);
    const names = (at, kind) => contents[at]?.parts.flatMap((part) => part[kind]?.name ?? []) ?? [];
    contents.forEach(({ parts }, at) => {
      expect(parts).not.toEqual([]);
      expect(names(at + 1, "functionResponse")).toEqual(names(at, "functionCall"));
      expect(parts.filter((part) => part.functionCall && !part.thoughtSignature)).toEqual([]);
    });
  });
  await fc.assert(property, runs);
});

test.for(["openai/gpt-5.5", "openai-compatible/x"])("any such history passes the strict mock as %s", async (id) => {
  await using mock = await startMockModel();
  const model = await connect(id, mock.url);
  const property = fc.asyncProperty(histories, async (history) => {
    const { reply } = ask(model, history);
    (await mock.next()).say("Fine");
    expect((await reply).stop).toBe("finished");
  });
  await fc.assert(property, runs);
});
