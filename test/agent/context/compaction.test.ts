import * as fc from "fast-check";
import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import { retain } from "../../../src/agent/context/retained.ts";
import { tokensOf } from "../../../src/agent/context/tokens.ts";
import { History } from "../../../src/journal/state/history.ts";
import { assistant, call, PNG, result, user } from "../../models/support.ts";
import { compactNow, MODELS } from "../../models/threads.ts";
import { IDLE, startOwner } from "../../support/owner.ts";

const wordsOf = (request) => JSON.stringify(request.body);
const asksForSummary = (request) => wordsOf(request).includes("Write that summary now");
const printing = (tokens: number) => `text("abc ".repeat(${tokens}))`;

/** The next request that is not for a summary. Those are answered. */
async function nextStep(model) {
  for (;;) {
    const request = await model.next();
    if (!asksForSummary(request)) return request;
    request.say("The story so far.");
  }
}

async function exchange(owner, thread, said: string, answer: string, usage = {}) {
  const turn = await thread.send(said);
  const request = await nextStep(owner.model);
  const stream = request.stream();
  stream.text(answer);
  stream.end("finished", usage);
  expect((await turn.outcome).error).toBeNull();
  return request;
}

test.for(MODELS)("%s works through four windows of output in one turn, and is never sent too much", async (model) => {
  const owner = await startOwner({ model, contextTokens: 24_000 });
  owner.model.windows[model.split("/")[1]] = 24_000;
  const thread = await owner.newThread();
  const turn = await thread.send("Keep the semicolons");
  let request = await nextStep(owner.model);
  for (let step = 0; step < 16; step++) {
    request.exec(`${printing(6000)}; text("end of ${step}")`);
    request = await nextStep(owner.model);
    expect(request.lastOutput).toContain(`end of ${step}`);
    expect(wordsOf(request).split("Keep the semicolons")).toHaveLength(2);
  }
  request.say("Done");
  expect((await turn.outcome).usage.requests).toBe(owner.model.requests.length);
  expect(owner.model.refusals).toEqual([]);
  const compactions = thread.items("contextCompaction");
  expect(compactions.length).toBeGreaterThan(2);
  for (const { status, tokensBefore, tokensAfter } of compactions) {
    expect([status, tokensAfter < tokensBefore * 0.6]).toEqual(["completed", true]);
  }
});

test("the summary is asked for on the cached prefix, and the model is told what lives on", async () => {
  const owner = await startOwner({ "approvals.policy": "never", sandbox: "danger-full-access" });
  const thread = await owner.newThread();
  const turn = await thread.send("Set things up");
  let request = await owner.step(
    await owner.model.next(),
    `store("groups", [1, 2]);
    await tools.update_plan({ plan: [{ step: "Label the records", status: "in_progress" }] });
    await tools.exec_command({ cmd: "sleep 600", yield_time_ms: 250 });`,
  );
  request = await owner.step(request, `yield_control(); ${IDLE}`);
  request.say("Ready");
  await turn.outcome;

  const compaction = await compactNow(owner, thread);
  const asked = await owner.model.next();
  expect(asked.body.input.slice(0, request.body.input.length)).toEqual(request.body.input);
  expect(asked.body.tools).toEqual(request.body.tools);
  asked.say("All is set up.");
  await compaction.outcome;
  expect(thread.items("contextCompaction")).toMatchObject([{ status: "completed", summary: "All is set up." }]);

  const next = await exchange(owner, thread, "Go on", "Yes");
  expect(next.body.input[1].content[0].text).toMatch(
    /^Set things up\n.*All is set up.*"groups", 5 bytes.*cell 2: "yield_control.*session \d+: "sleep 600".*inProgress: "Label the records"/s,
  );
});

test("a reply that fills Claude's window is asked for again after a compaction", async () => {
  const owner = await startOwner({ model: "anthropic/claude-sonnet-5-6" });
  const thread = await owner.newThread();
  await exchange(owner, thread, "Question 1", "abc ".repeat(10_000));
  const turn = await thread.send("Question 2");
  const stream = (await owner.model.next()).stream();
  stream.text("Half an answer");
  stream.end("full");
  const again = await nextStep(owner.model);
  expect(wordsOf(again)).toMatch(/The story so far.*Question 2/);
  again.say("A whole answer");
  expect((await turn.outcome).status).toBe("completed");
});

test.for(MODELS)("%s finds the thread too long, which is then compacted to its real window", async (model) => {
  const owner = await startOwner({ model });
  const thread = await owner.newThread();
  for (const number of [1, 2, 3]) await exchange(owner, thread, `Question ${number}`, "abc ".repeat(10_000));
  owner.model.windows[model.split("/")[1]] = 16_000;
  const request = await exchange(owner, thread, "Question 4", "Fine");
  expect(wordsOf(request)).toMatch(/Question 1.*Question 2.*Question 3.*The story so far.*Question 4/);
});

test("a move to a smaller model reads the history in parts that fit it", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  for (let number = 0; number < 12; number++)
    await exchange(owner, thread, `Question ${number}`, `Answer ${number}. ${"abc ".repeat(3000)}`);
  owner.configure({ model: "openai-compatible/small", contextTokens: 8192 });
  owner.model.windows.small = 8192;
  await exchange(owner, thread, "And now?", "Fine");

  const parts = owner.model.requests.filter(asksForSummary).map(wordsOf);
  expect(parts.length).toBeGreaterThan(1);
  expect(parts.at(-1)).toContain("The story so far.");
  expect(parts.join("").match(/Answer \d+\./g)).toHaveLength(12);
  expect(owner.model.refusals).toEqual([]);
});

test("a compaction that is stopped, refused or answered with nothing loses nothing", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const before = await exchange(owner, thread, "Remember", "The answer is 42");

  const stopped = await compactNow(owner, thread);
  (await owner.model.next()).stream().text("Half a summ");
  await owner.client.request("turn/interrupt", { threadId: thread.id, turnId: [...thread.state.turns.keys()].at(-1) });
  expect((await stopped.outcome).status).toBe("interrupted");

  const refused = await compactNow(owner, thread);
  (await owner.model.next()).fail(404, "No");
  expect((await refused.outcome).status).toBe("failed");

  const empty = await compactNow(owner, thread);
  (await owner.model.next()).exec("text('not a summary')");
  const asText = await owner.model.next();
  expect(asText.toolNames).toEqual([]);
  asText.say(" ");
  expect((await empty.outcome).error.message).toContain("wrote no summary");

  const { body } = await exchange(owner, thread, "Go on", "Yes");
  expect(body.input.slice(0, 2)).toEqual(before.body.input);
  expect(JSON.stringify(body.input[2])).toContain("The answer is 42");
  expect(thread.items("contextCompaction").map(({ status }) => status)).toEqual(["failed", "failed", "failed"]);
  expect(thread.items("cell")).toEqual([]);
});

test("when an early compaction fails, the turn goes on and does not try again", async () => {
  const owner = await startOwner({ contextTokens: 100_000 });
  const thread = await owner.newThread();
  await exchange(owner, thread, "One", "Yes", { input: 90_000 });
  const turn = await thread.send("Two");
  (await owner.model.next()).fail(404, "No");
  const stream = (await owner.model.next()).stream();
  stream.exec("text(1)");
  stream.end("finished", { input: 91_000 });
  (await owner.model.next()).say("Done");
  expect((await turn.outcome).status).toBe("completed");
  expect(owner.model.requests.map(asksForSummary)).toEqual([false, true, false, false]);
  expect(thread.notices()).toEqual([expect.stringContaining("was not compacted")]);
});

test("a provider that finds every step too long ends the turn after two compactions", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  for (let number = 0; number < 6; number++) await exchange(owner, thread, "abc ".repeat(10_000), "Yes");
  const turn = await thread.send("Go");
  for (let tries = 0; tries < 3; tries++)
    (await nextStep(owner.model)).fail(400, "No", { code: "context_length_exceeded" });
  expect((await turn.outcome).error.message).toContain("too long");
  expect(thread.items("contextCompaction")).toHaveLength(2);
});

test("a model with 8k works, and a window or message that cannot work is refused without a request", async () => {
  const owner = await startOwner({ model: "openai-compatible/small", contextTokens: 2048 });
  owner.model.windows.small = 8192;
  const thread = await owner.newThread();
  expect((await (await thread.send("Hello")).outcome).error.message).toMatch(
    /reads 2,048 tokens.*instructions and tools.*for ollama\/NAME/,
  );
  owner.configure({ contextTokens: 8192 });
  expect((await (await thread.send("abc ".repeat(9000))).outcome).error.message).toContain("the message alone");
  expect(owner.model.requests).toEqual([]);

  const turn = await thread.send("Something shorter");
  (await nextStep(owner.model)).exec(`${printing(9000)}; text("the end")`);
  const request = await nextStep(owner.model);
  request.say("Done");
  expect((await turn.outcome).status).toBe("completed");
  expect([request.lastOutput, wordsOf(request)]).toEqual([
    expect.stringContaining("the end"),
    expect.stringContaining("Something shorter"),
  ]);
  expect(owner.model.refusals).toEqual([]);
});

test("a refused image is left out from then on, and those before and after it are still sent", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const show = (mark: string) => `image("data:image/png;base64,iVBORw0KGgoA${mark}")`;
  const marks = (request) => wordsOf(request).match(/(?<="image_url":"data:image\/png;base64,iVBORw0KGgoA)\w+/g);
  const turn = await thread.send("Look");
  const refused = await owner.step(await owner.step(await owner.model.next(), show("Good")), show("Torn"));
  refused.fail(400, "The image data you provided does not represent a valid image.");
  (await owner.model.next()).say("One is broken");
  await turn.outcome;
  await thread.send("Again");
  expect(marks(await owner.step(await owner.model.next(), show("Next")))).toEqual(["Good", "Next"]);
  expect(thread.notices()).toEqual([expect.stringContaining("without the images")]);
});

test.for([
  [PNG, 20],
  [PNG + "A".repeat(3_000_000), 5],
] as const)("images do not pile up, and the newest is always kept: %#", ([url, most]) => {
  const history = new History();
  const counts = Array.from({ length: 60 }, (_, step) => {
    history.add(assistant("m", call(`c${step}`, "exec", "{}")));
    history.add(result(`c${step}`, "exec", { type: "image", url }));
    expect(history.messages.at(-1).content[0].type).toBe("image");
    return history.messages.filter(({ content }) => content[0].type === "image").length;
  });
  expect(Math.max(...counts)).toBe(most);
  expect(counts[most]).toBeLessThanOrEqual(most / 2);
});

test("what is retained of any history fits its share, and has each call with its results", async () => {
  const prose = fc.integer({ min: 1, max: 6000 }).map((tokens) => "abc ".repeat(tokens));
  const step = fc.oneof(
    prose.map((said) => [user(said)]),
    fc
      .array(prose, { maxLength: 4 })
      .map((outputs) => [
        assistant("m", ...outputs.map((_, at) => call(`c${at}`, "exec", "{}"))),
        ...outputs.map((output, at) => result(`c${at}`, "exec", output)),
      ]),
  );
  const property = fc.property(
    fc.array(step, { maxLength: 12 }),
    fc.integer({ min: 1500, max: 60_000 }),
    (steps, room) => {
      const { userMessages, tail } = retain([...steps.flat(), user("The last word")], room);
      const kept = [...userMessages, ...tail];
      expect(tokensOf(kept)).toBeLessThanOrEqual(room / 2);
      expect(kept).toContainEqual(user("The last word"));
      const calls = kept.flatMap(({ content }) => content.flatMap((part) => part.id ?? []));
      expect(kept.flatMap((message) => message.callId ?? [])).toEqual(calls);
    },
  );
  await fc.assert(property, { seed: 1 });
});

test("a small server that refuses without naming its window does not leave the thread stuck", async () => {
  const owner = await startOwner({ model: "openai-compatible/small" });
  const thread = await owner.newThread();
  await exchange(owner, thread, "One", "abc ".repeat(1500));
  const turn = await thread.send("Two");
  const refused = await owner.model.next();
  refused.fail(400, "the request exceeds the available context size, try increasing it");
  const shorter = await nextStep(owner.model);
  shorter.say("Done");
  expect([(await turn.outcome).status, shorter.tokens < refused.tokens]).toEqual(["completed", true]);
});

test("a table of numbers is counted as the many tokens that it is, and cut to fit a small window", async () => {
  const owner = await startOwner({ contextTokens: 16_000 });
  const thread = await owner.newThread();
  await thread.send("Read the figures");
  (await owner.model.next()).exec("for (let n = 0; n < 3000; n++) text(`${n},${(n * 7919) % 997},${n % 7}.5`)");
  const request = await nextStep(owner.model);
  expect(request.lastOutput).toContain("2999,");
  for (const each of owner.model.requests) expect(countTokens(wordsOf(each))).toBeLessThan(16_000);
});

test("the model is told how many notices there was no room for", () => {
  const history = new History();
  for (let number = 1; number <= 502; number++) history.note(`News ${number}.`);
  history.giveNotes();
  history.note("Later.");
  history.giveNotes();
  const [first, second] = history.messages.map(({ content }) => content[0].text);
  expect(first).toMatch(/^\S+\nLeft out: 2 earlier notices[^\d]*News 3\..*News 502\./s);
  expect(second).not.toContain("Left out");
});
