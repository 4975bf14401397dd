import { afterEach, expect, test, vi } from "vitest";
import { EDITS_ASK, startMemoryOwner } from "../support/memory-owner.ts";
import { IDLE } from "../support/owner.ts";

// The owner's clock is fake. The host keeps a real one.
afterEach(() => void vi.useRealTimers());

const WRITE = 'await tools.write_file({ path: "a", content: "" })';

async function startWaiting(source: string, settings = {}) {
  const owner = await startMemoryOwner(settings);
  const thread = await owner.newThread();
  await thread.run("text('the session is open')");
  const turn = await thread.send("Go");
  const request = await owner.model.next();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"], shouldAdvanceTime: true });
  request.exec(source);
  /** Once the owner has read this many replies, time can jump without making a stream look stalled. */
  const replied = (count: number) => thread.until(() => thread.state.usage.total.requests >= count);

  /** Lets time pass, then makes a round trip to the host, after which any yield would have reached the model. */
  async function pass(seconds: number) {
    vi.advanceTimersByTime(seconds * 1000);
    await thread.run("text('round trip')");
  }
  return { owner, thread, turn, pass, replied };
}

test("a cell that outlives its turn keeps its tools and approvals, and its result reaches the next turn", async () => {
  const source = `text("early"); yield_control(); ${WRITE}; text("late")`;
  const { owner, thread, turn } = await startWaiting(source, EDITS_ASK);
  (await owner.model.next()).say("It runs on.");
  await turn.outcome;
  await (await thread.nextApproval()).answer("accept");
  await thread.ended("2");
  await thread.send("And?");
  const notes = JSON.stringify((await owner.model.next()).messages.slice(-2));
  expect(notes).toMatch(/Cell 2, which you left running, has ended.*Script completed.*Output:\\nlate.*And\?/);
});

test("the clock stops while an approval is open", async () => {
  const { owner, thread, pass } = await startWaiting(
    `// @exec: {"yield_time_ms": 20000}\n${WRITE}; text("approved")`,
    EDITS_ASK,
  );
  const approval = await thread.nextApproval();
  await pass(60 * 60);
  await approval.answer("accept");
  expect((await owner.model.next()).lastOutput).toMatch(/^Script completed[^]*approved/);
});

test("a cell that goes 30 s without a tool call gives the model control, and runs on", async () => {
  const { owner, thread, pass } = await startWaiting(`text("so far"); ${IDLE}`);
  await thread.until(() => thread.cell("2")?.output.length);
  await pass(31);
  expect((await owner.model.next()).lastOutput).toMatch(/^Script running with cell ID 2\n[^]*so far/);
});

test("the first wait lasts as long as the model asks, and the next after an empty one four times that", async () => {
  const { owner, pass, replied } = await startWaiting(`// @exec: {"yield_time_ms": 0}\n${IDLE}`);
  let request = await owner.model.next();
  for (const [index, seconds] of [100, 400].entries()) {
    request.call("wait", { cell_id: "2", yield_time_ms: 100_000 });
    await replied(index + 2);
    await pass(0);
    await pass(seconds / 2);
    expect(owner.model.requests).toHaveLength(index + 2);
    await pass(seconds / 2);
    request = await owner.model.next();
    expect(request.lastOutput).toMatch(/^Script running/);
  }
});

test("a message that was queued before a wait began ends it after a second", async () => {
  const { owner, thread, pass } = await startWaiting("text(1)");
  const request = await owner.model.next();
  await thread.send("Stop after this one");
  request.exec(`// @exec: {"yield_time_ms": 600000}\n${IDLE}`);
  await thread.until(() => thread.cell("3"));
  await pass(1);
  expect((await owner.model.next()).lastOutput).toMatch(/^Script running with cell ID 3/);
});
