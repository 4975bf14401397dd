import { expect, onTestFinished, test, vi } from "vitest";
import { hasWrittenCall } from "../../src/agent/context/written-calls.ts";
import { RequestRefused } from "../../src/models/faults.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";

const CALL = '{"name": "exec", "arguments": {"source": "text(1)"}}';
const WRITTEN = `<tool_call>\n${CALL}\n</tool_call>`;
const REFUSED = new RequestRefused("The server refused the request (HTTP 400: Nope).");

async function startTurn() {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  return { ...owner, thread, turn: await thread.send("Go") };
}

test.for([
  [WRITTEN, true],
  ["I will look.\n<function=exec>\n<parameter=source>text(1)</parameter>", true],
  ["<tool_call>exec\n<arg_key>source</arg_key>", true],
  ['[TOOL_CALLS]exec{"source": "1"}', true],
  [CALL, true],
  [`\`\`\`json\n${CALL}\n\`\`\``, true],
  [`The file holds:\n\`\`\`\n${WRITTEN}\n\`\`\``, false],
  ["Qwen writes `<function=exec>`, inside a <tool_call> tag.", false],
  ['{"name": "pizza", "arguments": {}}', false],
] as const)("whether %j is a written call: %s", ([text, is]) => {
  expect(hasWrittenCall(text, [{ name: "exec" }])).toBe(is);
});

test.for([
  ["", /was empty/],
  [" \n", /was empty/],
  [WRITTEN, /tool call as text/],
] as const)("the reply %j is asked for again once, and then fails the turn", async ([text, cause]) => {
  const { model, thread, turn } = await startTurn();
  (await model.next()).say(text);
  const again = await model.next();
  expect(again.sent).toContain("Your last reply had");
  again.say(text);
  expect(await turn.outcome).toMatchObject({ status: "failed", error: { message: expect.stringMatching(cause) } });
  expect(thread.items("cell")).toEqual([]);
});

test("a model that mends its reply is forgiven the next one too", async () => {
  const { model, turn } = await startTurn();
  (await model.next()).say(WRITTEN);
  (await model.next()).call("list_files", {});
  (await model.next()).say("");
  (await model.next()).say("Done");
  expect(await turn.outcome).toMatchObject({ status: "completed" });
});

test.for(["length", "filtered"] as const)("a last reply that stops for %s fails the turn", async (stop) => {
  const { model, turn } = await startTurn();
  const request = await model.next();
  request.stream("Half");
  request.calls([], stop);
  expect(await turn.outcome).toMatchObject({ status: "failed" });
});

async function refuseSecondRequest() {
  const started = await startTurn();
  (await started.model.next()).call("list_files", {});
  (await started.model.next()).fail(REFUSED);
  return started;
}

test.for(["completed", "failed"])("a refused larger request is tried once after compaction: %s", async (status) => {
  const { model, thread, turn } = await refuseSecondRequest();
  (await model.next()).say("The summary");
  const again = await model.next();
  expect(again.sent).toContain("The summary");
  if (status === "failed") again.fail(REFUSED);
  else again.say("Done");
  expect(await turn.outcome).toMatchObject({ status });
  expect(thread.items("contextCompaction")).toHaveLength(1);
});

test("a refused first request is not compacted", async () => {
  const { model, turn } = await startTurn();
  (await model.next()).fail(REFUSED);
  expect(await turn.outcome).toMatchObject({ error: { message: REFUSED.message } });
});

test("a written call is no summary: it is asked for again once, and then the compaction fails", async () => {
  const { model, thread, turn } = await refuseSecondRequest();
  for (let n = 0; n < 2; n++) (await model.next()).say(WRITTEN);
  expect(await turn.outcome).toMatchObject({ error: { message: expect.stringMatching(/no summary/) } });
  expect(thread.items("contextCompaction")).toMatchObject([{ status: "failed" }]);
});

test("a minute's silence is reported until the model speaks, and the request can be sent again", async () => {
  const { model, thread, turn, client } = await startTurn();
  const first = await model.next();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  first.call("list_files", {});
  const hung = await model.next();
  const resend = () =>
    client.request("turn/resend", { threadId: thread.id, turnId: [...thread.state.turns.keys()][0] });
  vi.advanceTimersByTime(59_000);
  await resend();
  expect([thread.state.silentSinceMs, hung.signal.aborted]).toEqual([null, false]);
  vi.advanceTimersByTime(1000);
  await thread.until(() => thread.state.silentSinceMs !== null);

  await resend();
  const again = await model.next();
  expect([hung.signal.aborted, again.sent]).toEqual([true, hung.sent]);
  await thread.until(() => thread.state.silentSinceMs === null);
  vi.advanceTimersByTime(60_000);
  await thread.until(() => thread.state.silentSinceMs !== null);
  again.stream("At last");
  await thread.until(() => thread.state.silentSinceMs === null);
  vi.useRealTimers();
  again.say(".");
  expect(await turn.outcome).toMatchObject({ status: "completed" });
});
