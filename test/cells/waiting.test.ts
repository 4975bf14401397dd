import { afterEach, expect, test, vi } from "vitest";
import { ASK, IDLE, startOwner } from "../support/owner.ts";

// The owner's clock is fake. The host, the command and the model are real, so their answers are awaited as events.
afterEach(() => void vi.useRealTimers());

async function startWaiting(source: string, settings = {}, rules = "") {
  const owner = await startOwner(settings);
  owner.writeRules(rules);
  const thread = await owner.newThread();
  await thread.run("text('the session is open')");
  await thread.send("Go");
  const request = await owner.model.next();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"], shouldAdvanceTime: true });
  request.exec(source);

  /** Lets time pass, then makes a round trip to the host, after which any yield would have reached the model. */
  async function pass(seconds: number) {
    vi.advanceTimersByTime(seconds * 1000);
    await thread.run("text('round trip')");
  }
  return { owner, thread, pass };
}

test("a cell that awaits a long command costs no model request until the command ends", async () => {
  const { owner, thread, pass } = await startWaiting(
    'text((await tools.exec_command({ cmd: "echo up; until [ -e go ]; do sleep 0.05; done; echo done" })).output)',
    { sandbox: "danger-full-access" },
  );
  await thread.until(() => thread.items("commandExecution")[0]?.aggregatedOutput);
  await pass(20 * 60);
  await thread.run('await tools.write_file({ path: "go", content: "" })');
  expect((await owner.model.next()).lastOutput).toMatch(/^Script completed[^]*done/);
});

test("the clock stops while an approval is open", async () => {
  const { owner, thread, pass } = await startWaiting(
    '// @exec: {"yield_time_ms": 20000}\ntext((await tools.exec_command({ cmd: "echo approved" })).output)',
    {},
    ASK,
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

test("the ceiling ends a wait on a command that never does", async () => {
  const { owner, thread, pass } = await startWaiting('await tools.exec_command({ cmd: "echo up; sleep 600" })', {
    sandbox: "danger-full-access",
    maxWaitMinutes: 5,
  });
  await thread.until(() => thread.items("commandExecution")[0]?.aggregatedOutput);
  await pass(5 * 60 + 1);
  expect((await owner.model.next()).lastOutput).toMatch(/^Script running with cell ID 2/);
});
