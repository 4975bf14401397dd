import { expect, onTestFinished, test, vi } from "vitest";
import { hasWrittenCall } from "../../src/agent/context/written-calls.ts";
import { abortable } from "../../src/base/abortable.ts";
import { RequestRefused } from "../../src/models/faults.ts";
import type { Model } from "../../src/models/model.ts";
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
  ['<function=exec {"source": "1"}</function>', true],
  ['{"arguments": {"source": "1"}, "name": "exec"}', true],
  ['[exec(source="1")]', true],
  ['```tool_code\nprint(default_api.exec(source="1"))\n```', true],
  ["<exec>\n<source>1</source>\n</exec>", true],
  ["exec(command)", false],
  ["<b>Done</b>", false],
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
  expect(again.messages.some(({ role }) => role === "assistant")).toBe(text !== "");
  again.say(text);
  expect(await turn.outcome).toMatchObject({ status: "failed", error: { message: expect.stringMatching(cause) } });
  expect(thread.items("cell")).toEqual([]);
});

test.for([
  [true, "completed"],
  [false, "failed"],
] as const)("a call that never came is asked for once, and then text is needed: %s", async ([hasText, status]) => {
  const { model, turn } = await startTurn();
  const first = await model.next();
  first.stream("I will look.");
  first.calls([], "finished", true);
  const again = await model.next();
  expect(again.sent).toContain("none arrived");
  if (hasText) again.stream("It is 4.");
  again.calls([], "finished", true);
  expect(await turn.outcome).toMatchObject({ status });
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

test.for([
  [10, "completed"],
  [11, "failed"],
] as const)("a reply that is paused %i times is continued: %s", async ([pauses, status]) => {
  const { model, turn } = await startTurn();
  for (let n = 0; n <= 10; n++) {
    const request = await model.next();
    expect(request.sent.match(/Part \d+/g) ?? []).toHaveLength(n);
    request.stream(`Part ${n}`);
    request.calls([], n < pauses ? "paused" : "finished");
  }
  expect(await turn.outcome).toMatchObject({ status });
});

test("a model is shown the answer that did not fit the turn's schema", async () => {
  const { model, client, newThread } = await startMemoryOwner();
  const input = [{ type: "text", text: "Go" }] as const;
  await client.request("turn/start", {
    threadId: (await newThread()).id,
    input: [...input],
    outputSchema: { type: "number" },
  });
  (await model.next()).say("Forty-two");
  expect((await model.next()).sent).toMatch(/Forty-two.*does not fit the schema/);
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

test("a server that hangs when it is asked for its window is silent too, and can be asked again", async () => {
  const { model, thread, turn, client } = await startTurn();
  const first = await model.next();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const asked = Promise.withResolvers<void>();
  vi.spyOn(model as Model, "window").mockImplementationOnce((_, signal) => {
    asked.resolve();
    return abortable(new Promise(() => {}), signal);
  });
  first.call("list_files", {});
  await asked.promise;
  vi.advanceTimersByTime(60_000);
  await thread.until(() => thread.state.silentSinceMs !== null);
  vi.useRealTimers();
  await client.request("turn/resend", { threadId: thread.id, turnId: [...thread.state.turns.keys()][0] });
  (await model.next()).say("Done");
  expect(await turn.outcome).toMatchObject({ status: "completed" });
});
