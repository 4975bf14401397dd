import * as fc from "fast-check";
import { expect, test } from "vitest";
import { sdkModel } from "../../src/models/sdk-model.ts";
import { createOpenAICompatible } from "../../src/models/sdks.ts";
import { ChatChunks } from "../../src/models/streams/chat-chunks.ts";
import { normalising } from "../../src/models/streams/normalise.ts";
import { ThinkTags } from "../../src/models/streams/think-tags.ts";
import { ask } from "./support.ts";

const SEEDED = { seed: 7, numRuns: 100 };

/** Reads a response that comes in pieces of this many bytes, through the real SDK. */
function read(body: string, size = Infinity, staysOpen = false) {
  const bytes = Buffer.from(body);
  const stream = new ReadableStream({
    start(controller) {
      for (let at = 0; at < bytes.length; at += size) controller.enqueue(bytes.subarray(at, at + size));
      if (!staysOpen) controller.close();
    },
  });
  const fetch = normalising(
    async () => new Response(stream),
    () => new ChatChunks(),
  );
  const sdk = createOpenAICompatible({ name: "compatible", baseURL: "http://127.0.0.1", fetch }).chatModel("x");
  const dialect = { sdk, freeformTools: false, imagesInResults: false, errorFlag: false };
  const diagnose = (error) => ({ code: "model_failed", cause: error.message, remedy: "", retries: 0 }) as const;
  const policy = { firstRetryMs: 1, longestRetryMs: 1, stallMs: 20_000 };
  return ask(sdkModel({ id: "x", dialect, window: async () => 1, diagnose }, policy));
}

const sse = (...events) => events.map((e) => `data: ${typeof e === "string" ? e : JSON.stringify(e)}\n\n`).join("");
const delta = (delta, finish_reason?) => ({ choices: [{ delta, finish_reason }] });
const call = (args, name = "read_file", id: unknown = "c") =>
  delta({ tool_calls: [{ index: 0, id, function: { name, arguments: args } }] });
const [HI, STOP, DONE] = [delta({ content: "Hi" }), delta({}, "stop"), "[DONE]"];
const USAGE = { usage: { prompt_tokens: 5, completion_tokens: 2 } };

const NOISE = [
  sse(USAGE),
  sse({ choices: null }),
  sse({ choices: [null] }),
  sse("null"),
  sse(""),
  sse("ping"),
  sse({ type: "ping" }),
  sse({ id: 7, created: "today", choices: [], error: null }),
  sse(delta({ role: "model", content: null, tool_calls: null, reasoning: {} }, "")),
  sse({ choices: [], usage: { prompt_tokens: "many", prompt_tokens_details: 0 } }),
  "event: ping\ndata: {at: 1}\n\n",
  ": keep-alive\n\n",
];

test.for(NOISE)("a reply survives %j", async (noise) => {
  const { reply } = read(noise + sse(HI) + noise + sse(STOP) + noise);
  expect(await reply).toMatchObject({ content: [{ text: "Hi" }], stop: "finished" });
});

test.for([
  ["arguments as an object, and a numeric id", call({ path: "a" }, "read_file", 7), { path: "a" }],
  ["quoted arguments", call(JSON.stringify('{"path":"a"}')), { path: "a" }],
  ["bare source", call('text("a")', "exec"), { code: 'text("a")' }],
  ["quoted bare source", call(JSON.stringify("text(1)"), "exec"), { code: "text(1)" }],
] as const)("a call may have %s", async ([, chunk, input]) => {
  const { content } = await read(sse(chunk, STOP)).reply;
  expect(content.map(({ inputJson }) => JSON.parse(inputJson))).toEqual([input]);
});

test("broken JSON is not taken for source", async () => {
  expect((await read(sse(call('{"code": "a', "exec"), STOP)).reply).content[0].inputJson).toBe('{"code": "a');
});

test.for([
  ["[DONE] and no reason", sse(HI, DONE)],
  ["[DONE] and a blank reason", sse(HI, delta({}, ""), DONE)],
  ["usage and no reason", sse(HI, USAGE)],
  ["usage beside an empty choice, and no reason", sse(HI, { ...delta({}), ...USAGE })],
  ["no blank lines", sse(HI, STOP, DONE).replaceAll("\n\n", "\n")],
  ["no last blank line", sse(HI, STOP).trimEnd()],
  ["one JSON object", JSON.stringify({ choices: [{ message: { content: "Hi" } }] }, null, 2)],
])("a reply is complete with %s", async ([, body]) => {
  expect(await read(body).reply).toMatchObject({ content: [{ text: "Hi" }], stop: "finished" });
});

test("a response that stays open after [DONE] is complete", async () => {
  expect((await read(sse(HI, DONE), Infinity, true).reply).stop).toBe("finished");
});

test.for([
  ["a whole call and no end", sse(call("{}")), /finish reason/],
  ["blank reasons and no end", sse(delta({ content: "Hi" }, ""), delta({}, "")), /finish reason/],
  ["usage in every chunk, and no end", sse({ ...HI, ...USAGE }, { ...delta({}), ...USAGE }), /finish reason/],
  ["half a call before [DONE]", sse(call('{"pa'), DONE), /finish reason/],
  ["only a call's name before [DONE]", sse(call(""), DONE), /finish reason/],
  ["bare source and no reason", sse(call("text(1)", "exec"), DONE), /finish reason/],
  ["a damaged chunk", sse(HI, '{"choices":[{"del', STOP), /JSON/],
  ["an error as a string", sse(HI, { error: "Out of memory" }, DONE), /Out of memory/],
  ["an error object", sse(HI, { object: "error", message: "Out of memory" }, DONE), /Out of memory/],
  ["an error event", `${sse(HI)}event: error\ndata: Out of memory\n\n${sse(DONE)}`, /Out of memory/],
] as const)("a reply fails with %s", async ([, body, cause]) => {
  expect((await read(body).failure).message).toMatch(cause);
});

const words = fc.string({ unit: fc.constantFrom("a", " ", "\n", '"', "\\", "é", "😀", "{"), maxLength: 12 });
const replies = fc.record({
  texts: fc.array(
    words.map((text) => `x${text}`),
    { maxLength: 3 },
  ),
  calls: fc.array(fc.record({ path: words, asObject: fc.boolean(), cut: fc.nat(8) }), { minLength: 1, maxLength: 3 }),
  noise: fc.array(fc.constantFrom("", ...NOISE.slice(1)), { minLength: 1 }),
  newline: fc.constantFrom("\n", "\r\n"),
  size: fc.integer({ min: 7, max: 400 }),
});

function unfinished({ texts, calls, noise, newline }) {
  const chunks = calls.flatMap(({ path, asObject, cut }, index) => {
    const json = JSON.stringify({ path });
    const pieces = asObject ? [{ path }] : [json.slice(0, cut), json.slice(cut)];
    return pieces.map((piece, at) => {
      const first = at === 0 && { name: "read_file" };
      return delta({ tool_calls: [{ index, id: first ? index : null, function: { ...first, arguments: piece } }] });
    });
  });
  const events = [...texts.map((content) => delta({ content })), ...chunks];
  return events.map((event, at) => (sse(event) + noise[at % noise.length]).replaceAll("\n", newline)).join("");
}

test("noise, the form of the end and the size of the pieces never change a reply", async () => {
  const endings = fc.constantFrom(sse(STOP), sse(DONE), sse(STOP, USAGE, DONE), sse(USAGE));
  const property = fc.asyncProperty(replies, endings, async (given, ending) => {
    const { content, stop } = await read(unfinished(given) + ending, given.size).reply;
    const text = given.texts.length > 0 ? [given.texts.join("")] : [];
    const inputs = given.calls.map(({ path }) => JSON.stringify({ path }));
    expect([stop, ...content.map((part) => part.text ?? part.inputJson)]).toEqual(["finished", ...text, ...inputs]);
  });
  await fc.assert(property, SEEDED);
});

test("a stream that is cut anywhere before its end gives no reply", async () => {
  const property = fc.asyncProperty(replies, fc.nat(), async (given, at) => {
    const body = unfinished(given) + sse(STOP).trimEnd();
    await expect(read(body.slice(0, at % body.length), given.size).reply).rejects.toThrow(/finish reason/);
  });
  await fc.assert(property, SEEDED);
});

test.for([
  ["<think>Hm</think>\n\nHi", "Hm", "Hi"],
  ["\n<thinking>Hm</thinking><think>!</think>Hi", "Hm!", "Hi"],
  ["<think>\n\n</think>\n\nHi", undefined, "Hi"],
  ["<think>Hm, </thi", "Hm, </thi", undefined],
  ["Hm.\n</think>\nHi", "Hm.\n", "Hi"],
  ...["Use <think>a.</think>", "End with </think>", "```\n</think>\n```", "<thin", "  <b>"].map((t) => [
    t,
    undefined,
    t,
  ]),
])("%j has the reasoning %j and the text %j", async ([written, reasoning, text]) => {
  const { content } = await read(sse(...written!.split("").map((content) => delta({ content })), STOP)).reply;
  expect(Object.fromEntries(content.map((part) => [part.type, part.text]))).toEqual({ reasoning, text });
});

test("tags are read the same however the text is divided", async () => {
  const split = (deltas: string[]) => {
    const tags = new ThinkTags();
    const pieces = [...deltas.flatMap((each) => tags.push(each)), ...tags.end()];
    return pieces.flatMap((piece) => ("delta" in piece ? piece.delta.split("").map((c) => piece.type + c) : piece));
  };
  const text = fc.string({ unit: fc.constantFrom("<think>", "</think>", "<", "</", "think>", "a", "\n", "`") });
  await fc.assert(
    fc.property(text, (whole) => {
      expect(split(whole.split(""))).toEqual(split([whole]));
    }),
    { ...SEEDED, numRuns: 500 },
  );
});

test.for([
  "[THINK]Hm.[/THINK]Hi",
  "<seed:think>Hm.</seed:think>Hi",
  "<reasoning>Hm</reasoning><reasoning>.</reasoning>Hi",
  "<|channel>thoughtHm.<channel|>Hi",
  "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Hi",
])("%s is reasoning and then an answer, even a character at a time", async (text) => {
  const { reply, progress } = read(sse(...Array.from(text, (content) => delta({ content })), STOP));
  expect((await reply).content).toMatchObject([
    { type: "reasoning", text: "Hm." },
    { type: "text", text: "Hi" },
  ]);
  expect(progress.flatMap((each) => (each.type === "text" ? each.delta : [])).join("")).toBe("Hi");
});

test.for([
  [1, 12, 2],
  [30, 42, 32],
])(
  "with %i tokens of reasoning in a total of %i, the output is %i",
  async ([reasoning_tokens, total_tokens, outputTokens]) => {
    const usage = {
      prompt_tokens: 10,
      completion_tokens: 2,
      completion_tokens_details: { reasoning_tokens },
      total_tokens,
    };
    expect((await read(sse(HI, STOP, { usage })).reply).usage).toMatchObject({ inputTokens: 10, outputTokens });
  },
);

test.for([
  [HI, "tool_calls", true],
  [HI, "stop", undefined],
  [call("{}"), "tool_calls", undefined],
] as const)("a reply lacks a call only if it ends for one and has none: %#", async ([chunk, reason, lacksCall]) => {
  expect((await read(sse(chunk, delta({}, reason))).reply).lacksCall).toBe(lacksCall);
});
