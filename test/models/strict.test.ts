// Whole threads, through the real owner and SDKs, against mocks that hold each provider's rules.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { startMockModel } from "../support/mock-model.ts";
import { IDLE, startOwner } from "../support/owner.ts";
import { compactNow, MODELS, steer } from "./threads.ts";

const ICON = `data:image/png;base64,${readFileSync("media/icon.png", "base64")}`;

function thinkAndCall(request, ...sources: string[]) {
  const stream = request.stream();
  stream.reason("A thought.");
  stream.text("Looking.");
  for (const source of sources) stream.exec(source);
  stream.end();
}

/** Leaves calls, an image, reasoning, a failed call and a reply that was cut off in the history. */
async function work(owner, thread) {
  const input = [
    { type: "text", text: "Look" },
    { type: "image", url: ICON },
  ];
  const { turn } = await owner.client.request("turn/start", { threadId: thread.id, input });
  thinkAndCall(await owner.model.next(), `image("${ICON}")`, String.raw`text("half \ud83d"); null.boom`);
  (await owner.model.next()).call("no.such tool", {});
  const cutOff = (await owner.model.next()).stream();
  cutOff.reason("Never finished.");
  cutOff.end("length");
  await thread.until(() => thread.state.turns.get(turn.id)?.status === "failed");
}

test.for(MODELS)("%s accepts a thread that is interrupted, steered, compacted, moved and reloaded", async (model) => {
  const owner = await startOwner({ model });
  const thread = await owner.newThread();
  await work(owner, thread);

  let turn = await thread.send("Stop this one in mid-reply");
  const stream = (await owner.model.next()).stream();
  stream.reason("Hmm.");
  stream.text("I was saying");
  await thread.until(() => thread.items("agentMessage").at(-1)?.text === "I was saying");
  await turn.interrupt();

  turn = await thread.send("Stop this one in mid-cell");
  thinkAndCall(await owner.model.next(), IDLE, "text('never')");
  await thread.until(() => thread.cell("3"));
  await turn.interrupt();

  turn = await thread.send("Steer this one");
  thinkAndCall(await owner.model.next(), IDLE);
  await thread.until(() => thread.cell("4"));
  await steer(owner, thread, "Change course");
  const steered = await owner.model.next();
  expect(JSON.stringify(steered.body)).toContain("Change course");
  const full = steered.stream();
  full.reason("Nearly full.");
  full.exec("text('last result')");
  full.end("finished", { input: 990_000 });
  (await owner.model.next()).say("Summary in mid-turn");
  const compacted = await owner.model.next();
  expect(compacted.lastOutput).toContain("last result");
  thinkAndCall(compacted, "text(1)");
  (await owner.model.next()).say("Done");
  expect((await turn.outcome).status).toBe("completed");

  // Every provider takes the thread from this one, and hands it back.
  for (const other of MODELS.filter((each) => each !== model).flatMap((each) => [each, model])) {
    await owner.client.request("thread/configure", { threadId: thread.id, options: { model: other } });
    await work(owner, thread);
  }
  const manual = await compactNow(owner, thread);
  (await owner.model.next()).say("Summary on request");
  expect((await manual.outcome).status).toBe("completed");
  await owner.server.close();

  const later = await startOwner({ model }, owner.folders);
  const reopened = await later.open(thread.id);
  await work(later, reopened);
  expect(JSON.stringify(later.model.requests[0].body)).toContain("Summary on request");
  expect([...owner.model.refusals, ...later.model.refusals]).toEqual([]);
});

test.for(MODELS)("each request to %s starts with the one before, byte for byte, also after a reload", async (model) => {
  const owner = await startOwner({ model });
  const thread = await owner.newThread();
  await work(owner, thread);
  await work(owner, thread);
  await owner.server.close();
  const later = await startOwner({ model }, owner.folders);
  await work(later, await later.open(thread.id));

  const prefixes = [...owner.model.requests, ...later.model.requests].map(({ body }) => {
    const { input, messages, contents, ...rest } = body;
    // A breakpoint moves with each request, and is no part of what is cached.
    const json = JSON.stringify([rest, input ?? messages ?? contents], (key, value) =>
      key === "cache_control" ? undefined : value,
    );
    return json.replace(/[\]}]+$/, "");
  });
  expect(prefixes).toHaveLength(9);
  for (const [at, prefix] of prefixes.slice(0, -1).entries())
    expect(prefixes[at + 1].slice(0, prefix.length)).toBe(prefix);
});

const said = { type: "text", text: "Hi" };
const use = { type: "tool_use", id: "a", name: "t", input: {} };
const used = { type: "tool_result", tool_use_id: "a", content: "ok" };
const claude = (...contents) => ({
  max_tokens: 1,
  tools: [{ name: "t", input_schema: { type: "object" } }],
  messages: contents.map((content, at) => ({ role: at % 2 ? "assistant" : "user", content })),
});
const signed = { functionCall: { id: "a", name: "t" }, thoughtSignature: "skip_thought_signature_validator" };
const answered = { functionResponse: { id: "a", name: "t", response: { content: "ok" } } };
const google = (...turns) => ({ contents: turns.map((parts, at) => ({ role: at % 2 ? "model" : "user", parts })) });
const chat = (id, json, content: unknown = "ok") => ({
  messages: [
    { role: "assistant", tool_calls: [{ id, function: { name: "t", arguments: json } }] },
    { role: "tool", tool_call_id: id, content },
  ],
});
const taking = (properties) => ({
  input: [],
  tools: [{ type: "function", name: "t", parameters: { type: "object", properties } }],
});
const [GEMINI, CHAT] = ["models/g:streamGenerateContent", "chat/completions"];

test.for([
  ["responses", { input: [{ type: "function_call", call_id: "a", name: "t" }] }, "No tool output"],
  ["responses", { input: [{ type: "reasoning", encrypted_content: "another's" }] }, "could not be verified"],
  ["responses", { store: false, input: [{ type: "item_reference", id: "a" }] }, "not persisted"],
  [
    "responses",
    { input: [{ role: "user", content: [{ type: "input_image", image_url: "data:," }] }] },
    "Invalid image",
  ],
  ["responses", { input: [], tools: [{ type: "function", name: "a.b" }] }, "Invalid tool name"],
  [
    "responses",
    { input: [], tools: [{ type: "function", name: "t", parameters: { type: "string" } }] },
    "must be an object",
  ],
  ["responses", taking({ a: { type: "array" } }), "missing items"],
  ["responses", taking({ a: { anyOf: [{ enum: [""] }] } }), "cannot be empty"],
  ["responses", taking({ $filter: {} }), "Invalid property key"],
  ["messages", claude([said], [use], [said, used]), "No tool output"],
  ["messages", claude([said], [{ ...use, id: "a:1" }], [{ ...used, tool_use_id: "a:1" }]), "tool_use.id"],
  ["messages", claude([said], [{ type: "thinking", thinking: "Hmm", signature: "x" }, said], [said]), "signature"],
  ["messages", claude([{ type: "text", text: " " }]), "whitespace"],
  ["messages", claude([{ type: "text", text: "\ud83d" }]), "surrogate"],
  ["messages", claude(Array.from({ length: 5 }, () => ({ ...said, cache_control: {} }))), "maximum of 4"],
  ["messages", { ...claude([said], [use], [used]), tools: [] }, "must define tools"],
  [GEMINI, google([said], [{ functionCall: signed.functionCall }], [answered]), "missing a thought_signature"],
  [GEMINI, google([said], [{ ...signed, thoughtSignature: "x" }], [answered]), "Corrupted"],
  [GEMINI, google([said], [signed], [said]), "No tool output"],
  [GEMINI, google([{ inlineData: { mimeType: "image/gif" } }]), "Unsupported MIME type"],
  [GEMINI, google([]), "must not be empty"],
  [CHAT, chat("x".repeat(41), "{}"), "1 to 40"],
  [CHAT, chat("a", "{"), "JSON object"],
  [CHAT, chat("a", "{}", [{ type: "image_url", image_url: { url: ICON } }]), "Only the user's"],
  [CHAT, { model: "tiny", ...chat("a", "{}") }, "maximum context length is 10"],
] as const)("the mock refuses a breach at /%s: %#", async ([path, body, words]) => {
  await using mock = await startMockModel();
  mock.windows.tiny = 10;
  const response = await fetch(`${mock.url}/${path}`, { method: "POST", body: JSON.stringify(body) });
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(words)]);
});
