import { expect, test } from "vitest";
import { ASK, startOwner } from "../support/owner.ts";

// $5 for a million tokens in, and $30 out.
const model = "openai/gpt-5.5";

function answer(request, usage, source?: string, stop = "finished") {
  const stream = request.stream();
  if (source) stream.exec(source);
  else stream.text("Done");
  stream.end(stop, usage);
}

async function question(thread) {
  await thread.until(() => thread.state.approvals.size > 0);
  return [...thread.state.approvals.values()][0];
}

test("a turn asks the person at its budget, goes on at a yes, ends at a no, and can be resumed", async () => {
  const owner = await startOwner({ model, "budget.cost": 1, "approvals.reviewer": "guardian" });
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  const respond = ({ requestId }, decision) =>
    owner.client.request("approval/respond", { threadId: thread.id, requestId, decision });
  const first = await owner.model.next();
  expect(first.body.max_output_tokens).toBeLessThan(1e6 / 30);
  answer(first, { input: 4000, output: 30_000 }, "text(1)");
  const asked = await question(thread);
  expect(asked.reason).toContain("spent $0.92 of its budget of $1.00");
  await respond(asked, "accept");
  answer(await owner.model.next(), { input: 35_000, output: 25_000 }, "text(2)");
  await thread.until(() => thread.state.usage.total.requests === 2);
  await respond(await question(thread), "decline");
  const ended = await turn.outcome;
  expect(ended).toMatchObject({ status: "failed", error: { code: "over_budget" } });
  expect(ended.usage.cost).toBeCloseTo(1.845);

  await owner.client.request("turn/retry", { threadId: thread.id, turnId: ended.id });
  expect((await owner.model.next()).lastOutput).toContain("2");
});

test("a reply that the budget cut off is asked for again once there is more", async () => {
  const owner = await startOwner({ model, "budget.tokens": 20_000 });
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  const first = await owner.model.next();
  answer(first, { input: 3000, output: first.body.max_output_tokens }, "text('half')", "length");
  const { requestId } = await question(thread);
  await owner.client.request("approval/respond", { threadId: thread.id, requestId, decision: "accept" });
  answer(await owner.model.next(), { input: 3000, output: 10 });
  expect((await turn.outcome).status).toBe("completed");
  expect(thread.items("cell")).toEqual([]);
});

test("where nothing may ask, Guardian's requests and compaction stop at the budget too", async () => {
  const owner = await startOwner({ model, "budget.tokens": 20_000, "approvals.reviewer": "guardian" }, undefined, {
    unattended: true,
  });
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  answer(await owner.model.next(), { input: 9000, output: 10_900 }, 'await tools.exec_command({ cmd: "true" })');
  expect(await turn.outcome).toMatchObject({ error: { code: "over_budget" }, usage: { requests: 1 } });
  expect(thread.items("commandExecution")[0].review.rationale).toContain("budget");
  await owner.client.request("thread/compact/start", { threadId: thread.id });
  await thread.until(() => [...thread.state.turns.values()][1]?.error);
  expect([...thread.state.turns.values()][1].error.code).toBe("over_budget");
});

test("the person is told once of an effort that the model lacks", async () => {
  const owner = await startOwner({ model, reasoningEffort: "max" });
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  answer(await owner.model.next(), { input: 3000 }, "text(1)");
  answer(await owner.model.next(), { input: 3000 });
  await turn.outcome;
  expect(thread.items("notice").filter(({ text }) => text.includes('"xhigh" is used'))).toHaveLength(1);
});
