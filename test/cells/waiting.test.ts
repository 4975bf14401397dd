import { afterEach, expect, test, vi } from "vitest";
import { startOwner } from "../support/owner.ts";

// The owner's clock is fake. The host, the command and the model are real, so their answers are awaited as events.
afterEach(() => void vi.useRealTimers());

async function startWaiting(source: string, settings = {}) {
  const owner = await startOwner(settings);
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

const FULL_ACCESS = { sandbox: "danger-full-access" };
const UNTIL_GO = "until [ -e go ]; do sleep 0.05; done";
const awaiting = (cmd: string) => `text((await tools.exec_command({ cmd: ${JSON.stringify(cmd)} })).output)`;

test.each([75, 90, 20 * 60])(
  "a command that is silent for %i s costs no model request before its end",
  async (seconds) => {
    const { owner, thread, pass } = await startWaiting(awaiting(`${UNTIL_GO}; echo done`), FULL_ACCESS);
    await thread.until(() => thread.items("commandExecution")[0]?.allowedBecause);
    await pass(seconds);
    owner.write("go", "");
    expect((await owner.model.next()).lastOutput).toMatch(/^Script completed[^]*done/);
    expect(owner.model.requests).toHaveLength(2);
  },
);

test("an awaited server gives the model control once, with its last lines, and the turn can end", async () => {
  const { owner, thread, pass } = await startWaiting(awaiting("echo listening on 5173; sleep 600"), FULL_ACCESS);
  await thread.until(() => thread.items("commandExecution")[0]?.aggregatedOutput);
  await pass(31);
  const request = await owner.model.next();
  expect(request.lastOutput).toMatch(/^Script running with cell ID 2\n[^]*may be a server[^]*listening on 5173\n$/);
  request.say("It is up.");
  await thread.until(() => [...thread.state.turns.values()][0].status === "completed");
  expect(thread.cell("2")?.status).toBe("inProgress");
});

test("a server that the model runs directly gives it control too", async () => {
  const { owner, thread, pass } = await startWaiting("text(1)", FULL_ACCESS);
  (await owner.model.next()).call("exec_command", { cmd: "echo listening on 5173; sleep 600" });
  await thread.until(() => thread.items("commandExecution")[0]?.aggregatedOutput);
  await pass(31);
  expect((await owner.model.next()).lastOutput).toMatch(/running with session ID[^]*5173[^]*may be a server/);
});

test("a 20-minute test run costs three requests to wait for, its failures are found in 50,000 lines, and Stop ends the next", async () => {
  const tests = `echo started; ${UNTIL_GO}; seq 50000 | sed '777s/^/FAIL /; 25000s/^/FAIL /; 41234s/^/FAIL /'`;
  const { owner, thread, turn, pass, replied } = await startWaiting(awaiting(tests), FULL_ACCESS);
  await thread.until(() => thread.items("commandExecution")[0]?.aggregatedOutput === "started\n");
  for (const [n, seconds] of [31, 121, 481].entries()) {
    await pass(seconds);
    (await owner.model.next()).call("wait", { cell_id: "2" });
    await replied(n + 2);
  }
  await pass(10 * 60);
  owner.write("go", "");
  let request = await owner.model.next();
  expect(request.lastOutput).toMatch(/^Script completed[^]*tokens truncated[^]*read_output\({ id: 1 }\)/);
  expect(owner.model.requests).toHaveLength(5);

  request = await owner.step(request, "text((await tools.read_output({ id: 1 })).match(/^FAIL.*/gm).join())");
  expect(request.lastOutput).toMatch(/FAIL 777,FAIL 25000,FAIL 41234$/);

  request.exec(awaiting("echo $$; sleep 600"));
  const pid = Number(await thread.until(() => thread.items("commandExecution")[1]?.aggregatedOutput));
  await turn.interrupt();
  expect(() => process.kill(pid, 0)).toThrow("ESRCH");
  await thread.send("Go on");
  expect((await owner.model.next()).lastOutput).toMatch(/^Script terminated/);
});

test("the ceiling ends a wait on a command that never does", async () => {
  const { owner, thread, pass } = await startWaiting('await tools.exec_command({ cmd: "sleep 600" })', {
    sandbox: "danger-full-access",
    maxWaitMinutes: 5,
  });
  await thread.until(() => thread.items("commandExecution")[0]?.allowedBecause);
  await pass(5 * 60 + 1);
  expect((await owner.model.next()).lastOutput).toMatch(/^Script running with cell ID 2/);
});
