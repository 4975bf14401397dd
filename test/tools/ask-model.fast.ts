import { expect, test } from "vitest";
import { CodeModeError } from "../../src/base/errors.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { serve } from "../threads/agents/support.ts";

const SECRET = "hunter2-9f8e7d6c5b4a39281706";

test("a request has only the masked prompt, and a wrong answer is corrected", async () => {
  const { model, write, newThread } = await startMemoryOwner();
  write(".env", `API_TOKEN=${SECRET}\n`);
  const thread = await newThread();
  const schema = { type: "integer", description: SECRET };
  const cell = thread.run(
    `text(1 + await tools.ask_model({ prompt: "Count ${SECRET}", schema: ${JSON.stringify(schema)} }))`,
  );
  const first = await model.next();
  expect([first.toolNames, first.messages.length]).toEqual([[], 1]);
  expect(first.instructions + first.sent).toMatch(/"integer".*Count /s);
  expect(first.instructions + first.sent).not.toContain(SECRET);
  first.say("Many.");
  const second = await model.next();
  expect(second.sent).toMatch(/Many\..*does not fit the schema/);
  second.say("41");
  expect((await cell).text).toBe("42");
  expect(thread.state.usage).toMatchObject({ total: { requests: 2 }, context: null });
});

test("each failure throws, and a bad call makes no request", async () => {
  const { model, newThread } = await startMemoryOwner();
  serve(model, (request, prompt) => {
    if (prompt === "empty") return request.say(" ");
    if (prompt === "refused") return request.fail(new CodeModeError("model_failed", "No quota."));
    request.stream("Half");
    request.calls([], "length");
  });
  const calls = [{}, { prompt: "refused" }, { prompt: "long" }, { schema: { ok: "boolean" } }, { model: "google/x" }];
  const { text } = await (
    await newThread()
  ).run(`for (const call of ${JSON.stringify(calls)})
    await tools.ask_model({ prompt: "empty", ...call }).catch((error) => text(error.message));`);
  expect(text).toMatch(/^.*was empty.*\nNo quota.\n.*cut off.*\n.*no JSON Schema keyword.*\n.*not set up.*$/);
  expect(model.requests).toHaveLength(3);
});

test("a failed cell's answers are not paid for again", async () => {
  const { model, newThread } = await startMemoryOwner();
  serve(model, (request) => request.say(`Answer ${model.requests.length}`));
  const thread = await newThread();
  const source = 'text(await tools.ask_model({ prompt: "Why?" }));';
  const texts = [];
  for (const each of [`${source} throw new Error("Oops");`, source, source]) texts.push((await thread.run(each)).text);
  expect(texts).toEqual(["Answer 1", "Answer 1", "Answer 2"]);
});

test("a cell outside a turn stops at a budget of its own", async () => {
  const { model, newThread } = await startMemoryOwner({ "budget.tokens": 2000, "approvals.policy": "never" });
  serve(model, (request) => request.say("word ".repeat(300)));
  const thread = await newThread();
  const { error } = await thread.run('for (;;) await tools.ask_model({ prompt: "Go on" });');
  expect(error).toContain("budget of 2,000 tokens");
  expect(thread.state.usage.total.outputTokens).toBeLessThan(2000);
  expect((await thread.run('await tools.ask_model({ prompt: "Anew" })')).status).toBe("completed");
});

test("a fan-out sends eight at a time, and the person's turn does not wait for it", async () => {
  const { model, newThread } = await startMemoryOwner();
  // The default budget has room for only two replies of this model's whole limit.
  Object.assign(model, {
    known: { maxOutputTokens: 128_000, price: [{ above: 0, input: 10, output: 60, cacheRead: 1, cacheWrite: 10 }] },
  });
  const thread = await newThread();
  const cellId = await thread.start(
    'await Promise.all(Array.from({ length: 20 }, (_, n) => tools.ask_model({ prompt: "n" + n })))',
  );
  for (let sent = 0; sent < 8; sent++) await model.next();
  await thread.until(() => thread.items("toolCall").length === 20);
  const turn = await thread.send("Hello");
  const own = await model.next();
  expect([own.toolNames.includes("exec"), model.requests.length]).toEqual([true, 9]);
  own.say("Hi");
  await turn.outcome;
  serve(model, (request) => request.say("Yes"));
  for (const request of model.requests.slice(0, 8)) request.say("Yes");
  expect((await thread.ended(cellId)).status).toBe("completed");
});
