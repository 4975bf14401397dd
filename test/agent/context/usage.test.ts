import { expect, test } from "vitest";
import { MODELS } from "../../models/threads.ts";
import { ASK, startOwner } from "../../support/owner.ts";

function answer(request, usage, source?: string) {
  const stream = request.stream();
  if (source) stream.exec(source);
  else stream.text("Done");
  stream.end("finished", usage);
}

test.for(MODELS)("%s: tokens add up for each turn and the thread, and outlast a reload", async (model) => {
  const owner = await startOwner({ model, contextTokens: 50_000 });
  const thread = await owner.newThread();
  const first = await thread.send("One");
  answer(await owner.model.next(), { input: 4000, output: 30 }, "text(1)");
  answer(await owner.model.next(), { input: 4100, cached: 3900, output: 5 });
  const spent = { requests: 2, inputTokens: 8100, cachedInputTokens: 3900, outputTokens: 35, estimated: false };
  expect((await first.outcome).usage).toMatchObject(spent);

  const second = await thread.send("Two");
  answer(await owner.model.next(), { input: 4200, cached: 4000, output: 7 });
  expect((await second.outcome).usage).toMatchObject({ requests: 1, inputTokens: 4200 });
  await owner.server.close();
  const reopened = await (await startOwner({}, owner.folders)).open(thread.id);
  expect(reopened.state.usage).toMatchObject({
    total: { requests: 3, inputTokens: 12_300, cachedInputTokens: 7900, outputTokens: 42, estimated: false },
    context: { usedTokens: 4207, windowTokens: 50_000 },
  });
});

test("a server that counts nothing gets an estimate, and a refused request costs nothing", async () => {
  const owner = await startOwner({ model: "openai-compatible/local" });
  const turn = await (await owner.newThread()).send("word ".repeat(4000));
  (await owner.model.next()).fail(429, "Slow down", { headers: { "retry-after": "0" } });
  const request = await owner.model.next();
  answer(request, { input: 0, output: 0 });
  const { usage } = await turn.outcome;
  expect(usage).toMatchObject({ requests: 1, estimated: true });
  expect(usage.inputTokens / request.tokens).toBeCloseTo(1, 1);
});

test.for(MODELS.filter((model) => !model.startsWith("google/")))(
  "%s: a cell shows as it is written, until it is cut, cut off, run or stopped",
  async (model) => {
    const owner = await startOwner({ model });
    const thread = await owner.newThread();
    const turn = await thread.send("Go");
    const source = 'text("é\\n😀");\n';
    const drafting = async () => {
      const request = await owner.model.next();
      await thread.until(() => thread.state.draft === null);
      const stream = request.stream();
      stream.draft(source);
      await thread.until(() => thread.state.draft === source);
      return stream;
    };
    (await drafting()).cut();
    const request = await owner.model.next();
    await thread.until(() => thread.state.draft === null);
    const cutOff = request.stream();
    cutOff.exec("text('half')");
    cutOff.end("length");
    (await owner.model.next()).exec("text('whole')");
    await drafting();
    await turn.interrupt();
    await turn.outcome;
    expect(thread.state.draft).toBeNull();
    expect(thread.items("cell").map((cell) => cell.source)).toEqual(["text('whole')"]);
  },
);

test.for([
  [MODELS[0], { reasoning: { effort: "high", summary: "auto" } }],
  [MODELS[1], { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort: "high" } }],
  [MODELS[2], { generationConfig: { thinkingConfig: { includeThoughts: true, thinkingLevel: "high" } } }],
  [MODELS[3], { reasoning_effort: "high" }],
] as const)("%s is asked for its effort and summaries, and its reasoning is shown", async ([model, asked]) => {
  const owner = await startOwner({ model, reasoningEffort: "high" });
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  const request = await owner.model.next();
  const stream = request.stream();
  stream.reason("Weighing it.");
  stream.text("Done");
  stream.end();
  await turn.outcome;
  expect(request.body).toMatchObject(asked);
  expect(thread.items("reasoning")).toMatchObject([{ summary: ["Weighing it."] }]);
});

test("Guardian's requests count for the turn, but not as the window's fill", async () => {
  const owner = await startOwner({ "approvals.reviewer": "guardian" });
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  await thread.send("Go");
  answer(await owner.model.next(), { input: 4000, output: 0 }, 'await tools.exec_command({ cmd: "true" })');
  const review = (await owner.model.next()).stream();
  review.text(JSON.stringify({ outcome: "deny", rationale: "No." }));
  review.end("finished", { input: 500 });
  await thread.until(() => thread.state.usage.total.requests === 2);
  expect([...thread.state.turns.values()]).toMatchObject([{ usage: { inputTokens: 4500 } }]);
  expect(thread.state.usage.context.usedTokens).toBe(4000);
});
