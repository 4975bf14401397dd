import { once } from "node:events";
import { createServer, globalAgent } from "node:http";
import { inspect } from "node:util";
import { expect, test } from "vitest";
import { WindowExceeded } from "../../src/models/faults.ts";
import { startMockModel } from "../support/mock-model.ts";
import { serve } from "../support/servers.ts";
import {
  ask,
  assistant,
  call,
  connect,
  KEY,
  PNG,
  result,
  SPEAKERS,
  startReplay,
  text,
  TOOLS,
  user,
} from "./support.ts";

const [OPENAI, ANTHROPIC, GOOGLE, COMPATIBLE] = SPEAKERS;
const refusal = (status, message, rest = {}) => ({
  status,
  body: { type: "error", error: { type: "error", status: "ERROR", code: status, message, ...rest } },
});
/** OpenAI's stream, failing once it has begun. */
const failed = (code, message = "No") => [
  ...OPENAI.says().slice(0, 3),
  { type: "response.failed", sequence_number: 3, response: { error: { code, message } } },
];
const OUT_OF_QUOTA = "You exceeded your current quota, please check your plan and billing details.";

test.for(SPEAKERS)("$id retries an overload, a rate limit and a cut stream, then answers", async ({ id, says }) => {
  await using server = await startReplay(refusal(529, "Busy"), refusal(429, "Slow down"), says().slice(0, -1), says());
  const { reply, progress } = ask(await connect(id, server.url));
  expect((await reply).content).toMatchObject([{ text: "Hi" }]);
  expect(progress.map(({ type }) => type)).toEqual(["retry", "retry", "text", "retry", "text"]);
  expect(progress[1].cause).toContain("HTTP 429: Slow down");
});

test.for([429, 503, 529])("a provider that is busy, with HTTP %i, gets six retries", async (status) => {
  await using server = await startReplay(refusal(status, "Busy"));
  expect((await ask(await connect(ANTHROPIC.id, server.url)).failure).message).toContain("Wait a little");
  expect(server.requests).toHaveLength(7);
});

test.for(SPEAKERS)("$id gives up after four retries", async ({ id }) => {
  await using server = await startReplay(refusal(500, "Broken"));
  const error = await ask(await connect(id, server.url)).failure;
  expect([error.code, server.requests.length]).toEqual(["model_failed", 5]);
  expect(error.message).toContain("HTTP 500: Broken");
});

const FINAL = [
  ...SPEAKERS.flatMap(({ id }) => [
    [id, refusal(401, `Wrong key: ${KEY}`), "model_auth", /not accept the API key.*\[key\].*Set API Key.*_API_KEY/],
    [id, refusal(404, "Not here"), "model_failed", /has no model ".*Select Model/],
  ]),
  [GOOGLE.id, refusal(400, "API key not valid. Please pass a valid API key."), "model_auth", /Set API Key/],
  [OPENAI.id, refusal(403, "No access"), "model_auth", /denied access to "gpt-5.5"/],
  [OPENAI.id, refusal(429, OUT_OF_QUOTA, { code: "insufficient_quota" }), "model_failed", /out of quota/],
  [
    OPENAI.id,
    [
      {
        type: "error",
        sequence_number: 0,
        error: { type: "insufficient_quota", code: "insufficient_quota", message: "None" },
      },
    ],
    "model_failed",
    /out of quota/,
  ],
  [ANTHROPIC.id, refusal(400, "Your credit balance is too low"), "model_failed", /out of quota/],
  [
    OPENAI.id,
    refusal(400, "Too much", { code: "context_length_exceeded" }),
    "model_failed",
    /too long.*larger context/,
  ],
  [ANTHROPIC.id, refusal(400, "prompt is too long: 9 tokens > 8 maximum"), "model_failed", /too long.*larger context/],
  [
    GOOGLE.id,
    refusal(400, "The input token count (9) exceeds the maximum"),
    "model_failed",
    /too long.*larger context/,
  ],
  [COMPATIBLE.id, { status: 422, body: { detail: `Odd field ${KEY}` } }, "model_failed", /refused.*Odd field/],
  [COMPATIBLE.id, refusal(400, "gemma:2b does not support tools"), "model_failed", /cannot call tools.*Select Model/],
  [OPENAI.id, failed("project_spend_limit_exceeded"), "model_failed", /out of quota/],
  [OPENAI.id, failed("credit_balance_exhausted"), "model_failed", /out of quota/],
  [OPENAI.id, failed("cyber_policy"), "model_failed", /content policy/],
  [COMPATIBLE.id, refusal(402, "Insufficient credits"), "model_failed", /out of quota/],
  [COMPATIBLE.id, refusal(403, "Your input was flagged"), "model_failed", /content policy/],
  [ANTHROPIC.id, { ...refusal(500, "Broken"), headers: { "x-should-retry": "false" } }, "model_failed", /Broken/],
  [COMPATIBLE.id, { status: 400, body: { object: "error", message: "Odd field" } }, "model_failed", /Odd field/],
  [COMPATIBLE.id, { status: 400, body: [{ error: { message: "Odd field" } }] }, "model_failed", /Odd field/],
  [
    COMPATIBLE.id,
    refusal(400, "Provider returned error", { metadata: { raw: "Odd field" } }),
    "model_failed",
    /Odd field/,
  ],
  [
    COMPATIBLE.id,
    { status: 422, body: { detail: [{ msg: "Odd field", input: "My context window is full." }] } },
    "model_failed",
    /refused the request/,
  ],
  [COMPATIBLE.id, refusal(400, "Bad image"), "model_failed", /refused.*Bad image/],
];

test.for(FINAL)("%s fails at once, with the fix and without the key: %#", async ([id, answer, code, message]) => {
  await using server = await startReplay(answer);
  const error = await ask(await connect(id, server.url)).failure;
  expect(error.message).toMatch(message);
  expect([error.code, server.requests.length]).toEqual([code, 1]);
  expect(inspect(error, { depth: null })).not.toContain(KEY);
});

test("Google's limit for each minute is waited out, though it reads like an empty account", async () => {
  await using server = await startReplay(
    refusal(429, OUT_OF_QUOTA, { details: [{ retryDelay: "0.02s" }] }),
    GOOGLE.says(),
  );
  const { reply, progress } = ask(await connect(GOOGLE.id, server.url));
  await reply;
  expect(progress[0]).toMatchObject({ type: "retry", delayMs: 20 });
});

test.for([
  ["11.054s", 11_054],
  ["28ms", 28],
  ["35 seconds", 35_000],
  ["0m12s", 12_000],
] as const)("a rate limit in mid-stream that names %s is waited out", async ([words, delayMs]) => {
  await using server = await startReplay(failed("rate_limit_exceeded", `Rate limit. Please try again in ${words}.`));
  const asked = ask(await connect(OPENAI.id, server.url), undefined, {
    onProgress: ({ type }) => type === "retry" && asked.controller.abort(),
  });
  await asked.failure;
  expect(asked.progress.at(-1)).toMatchObject({ type: "retry", delayMs });
});

test("OpenRouter's budget for requests under way is waited out", async () => {
  await using server = await startReplay(
    { ...refusal(402, "Wait"), headers: { "retry-after": "0" } },
    COMPATIBLE.says(),
  );
  expect((await ask(await connect("openrouter/a/b", server.url)).reply).stop).toBe("finished");
});

test.for(SPEAKERS)("$id does not take its key to where a redirect leads", async ({ id, says }) => {
  await using other = await startReplay(says());
  await using server = await startReplay({ status: 307, headers: { location: `${other.url}?token=hidden` } });
  expect((await ask(await connect(id, server.url)).failure).message).toContain(`redirects to ${other.url} (HTTP 307`);
  expect([server.requests.length, other.requests.length]).toEqual([1, 0]);
});

test("requests share one connection", async () => {
  await using server = await startReplay(OPENAI.says());
  const model = await connect(OPENAI.id, server.url);
  const freed = once(globalAgent, "free");
  await ask(model).reply;
  await freed;
  await ask(model).reply;
  expect(server.requests[1].port).toBe(server.requests[0].port);
});

test("an overload in mid-stream is retried", async () => {
  const overload = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };
  await using server = await startReplay([...ANTHROPIC.says().slice(0, 3), overload], ANTHROPIC.says());
  expect((await ask(await connect(ANTHROPIC.id, server.url)).reply).content).toEqual([text("Hi")]);
});

test("Retry-After sets the wait, and an abort ends it", async () => {
  await using mock = await startMockModel();
  const reason = new Error("Stopped");
  const asked = ask(await connect(OPENAI.id, mock.url), undefined, {
    onProgress: () => asked.controller.abort(reason),
  });
  (await mock.next()).fail(429, "Slow down", { headers: { "retry-after": "50" } });
  expect(await asked.failure).toBe(reason);
  expect(asked.progress).toMatchObject([{ type: "retry", delayMs: 50_000 }]);
});

test("a Retry-After far in the future fails the request and says when to come back", async () => {
  await using mock = await startMockModel();
  const { failure } = ask(await connect(OPENAI.id, mock.url));
  const later = new Date(Date.now() + 3_590_000).toUTCString();
  (await mock.next()).fail(429, "Slow down", { headers: { "retry-after": later } });
  expect((await failure).message).toContain("Try again in 60 minutes");
});

test.for([false, true])("a silent server is given up on after two retries; it began its answer: %s", async (begins) => {
  const port = await serve(
    createServer((_, response) => {
      if (begins) response.writeHead(200).write(`data: ${JSON.stringify(COMPATIBLE.says()[0])}\n\n`);
    }),
  );
  const { failure, progress } = ask(await connect(COMPATIBLE.id, `http://127.0.0.1:${port}/v1`, { stallMs: 200 }));
  expect((await failure).message).toContain("Nothing came for 0.2 s");
  expect(progress.filter(({ type }) => type === "retry")).toHaveLength(2);
});

test("a dropped connection is retried, and what it had brought is void", async () => {
  await using mock = await startMockModel();
  const { reply, progress } = ask(await connect(OPENAI.id, mock.url), undefined, {
    onProgress: ({ delta }) => delta === "Lost" && stream.cut(),
  });
  const stream = (await mock.next()).stream();
  stream.text("Lost");
  (await mock.next()).say("Whole");
  expect((await reply).content).toMatchObject([{ text: "Whole" }]);
  expect(progress.find(({ type }) => type === "retry").cause).toContain("The connection closed");
});

test("a server that has stopped is named", async () => {
  const mock = await startMockModel();
  await mock[Symbol.asyncDispose]();
  const error = await ask(await connect(COMPATIBLE.id, mock.url)).failure;
  expect(error.message).toContain(`Cannot reach ${new URL(mock.url).origin}`);
  expect(error.message).toContain("--base-url");
});

const sealed = {
  type: "reasoning",
  text: "",
  providerData: { openai: { itemId: "rs", reasoningEncryptedContent: "SEALED" } },
};

test.for([
  ["This model does not support image input", "input_image"],
  ["The encrypted content could not be verified", "SEALED"],
  ["Your organization must be verified to generate reasoning summaries", '"summary":"auto"'],
  ["Invalid value: 'original'. Supported values are: 'low', 'high', and 'auto'.", '"original"'],
  ["Unsupported tool type: 'custom'", '"custom"'],
  ["Invalid grammar for custom tool exec", '"lark"'],
])("after %j the thread goes on without that part", async ([message, part]) => {
  await using server = await startReplay(refusal(400, message), OPENAI.says());
  const model = await connect(OPENAI.id, server.url);
  const history = [
    user("Go"),
    assistant(OPENAI.id, sealed, text("Yes")),
    user("Look", { type: "image", url: PNG, detail: "original" }),
  ];
  const tools = TOOLS.map((tool) => ({ ...tool, grammar: "start: /.+/" }));
  await ask(model, history, { tools }).reply;
  await ask(model, history, { tools }).reply;
  expect(server.requests.map(({ body }) => JSON.stringify(body).includes(part))).toEqual([true, false, false]);
});

test.for([
  [400, "The `reasoning_content` in the thinking mode must be passed back to the API.", "(not kept)"],
  [400, "Unexpected role 'user' after role 'tool'", "I have the results."],
  [400, "Function call is missing a thought_signature in functionCall parts.", "skip_thought_signature_validator"],
  [500, "image input is not supported", "An image was left out"],
] as const)("a compatible server that answers %i %j is sent what it wants", async ([status, message, part]) => {
  await using server = await startReplay(refusal(status, message), COMPATIBLE.says());
  const history = [
    user("Go"),
    assistant("other", call("a", "exec", "{}")),
    result("a", "exec", "1"),
    user({ type: "image", url: PNG }),
  ];
  await ask(await connect(COMPATIBLE.id, server.url), history).reply;
  expect(server.requests.map(({ body }) => JSON.stringify(body).includes(part))).toEqual([false, true]);
});

test("a server that takes no reasoning refuses it once, not at every step", async () => {
  await using server = await startReplay(
    refusal(400, "property 'reasoning_content' is unsupported"),
    COMPATIBLE.says(),
  );
  const model = await connect(COMPATIBLE.id, server.url);
  const step = () => [assistant(COMPATIBLE.id, { type: "reasoning", text: "Hmm" }, text("Yes")), user("On")];
  const history = [user("Go"), ...step()];
  await ask(model, history).reply;
  await ask(model, [...history, ...step()]).reply;
  expect(server.requests.map(({ body }) => JSON.stringify(body).includes("Hmm"))).toEqual([true, false, false]);
});

test("what was left out to no avail is sent again", async () => {
  await using server = await startReplay(refusal(400, "Bad image"), refusal(400, "Bad image"), OPENAI.says());
  const [model, history] = [await connect(OPENAI.id, server.url), [user({ type: "image", url: PNG })]];
  await ask(model, history).failure;
  await ask(model, history).reply;
  expect(server.requests.map(({ body }) => JSON.stringify(body).includes(PNG))).toEqual([true, false, true]);
});

test.for([
  [400, "prompt is too long: 213462 tokens > 200000 maximum", 200_000],
  [400, "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000", 200_000],
  [400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", 1_048_575],
  [400, "This endpoint's maximum context length is 8192 tokens. You requested about 9000 (1000 of image input)", 8192],
  [400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens", 131_072],
  [400, "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it", 8192],
  [400, "The model is loaded with context length of only 4096 tokens, which is not enough", 4096],
  [429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 41000", 30_000],
  [400, "Please reduce the length of the messages or completion", undefined],
  [400, "Your request exceeded model token limit: 262144 (requested: 270000)", 262_144],
  [413, "Entity too big", undefined],
] as const)("HTTP %i %j is an overflow, of a window of %s", async ([status, message, limit]) => {
  await using server = await startReplay(refusal(status, message));
  const error = await ask(await connect(COMPATIBLE.id, server.url)).failure;
  expect([error instanceof WindowExceeded, error.limit]).toEqual([true, limit]);
});
