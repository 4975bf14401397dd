import { expect, test } from "vitest";
import { processesWith } from "../sandbox/launch/support.ts";
import { IDLE, startOwner } from "../support/owner.ts";

/** A sleep that no other test's has the length of, so that its processes can be counted. */
const uniqueSleep = () => `sleep 600.${crypto.getRandomValues(new Uint32Array(1))[0]}`;
const sleepers = (command: string) => processesWith(command).filter((line) => line.startsWith(command)).length;
const background = (cmd: string) => `await tools.exec_command({ cmd: ${JSON.stringify(cmd)}, yield_time_ms: 0 });`;

test.each(["workspace-write", "danger-full-access"] as const)(
  "in %s, Stop ends all that the turn and its cells started, and leaves an earlier turn's server alone",
  async (sandbox) => {
    const [server, yielded, detached, awaited] = Array.from({ length: 4 }, uniqueSleep);
    const owner = await startOwner({ sandbox });
    const thread = await owner.newThread();
    const earlier = await thread.send("Start the server");
    (await owner.step(await owner.model.next(), background(server))).say("Started.");
    await earlier.outcome;

    const turn = await thread.send("Do more");
    const request = await owner.step(
      await owner.model.next(),
      `${background(yielded)} await tools.exec_command({ cmd: "${detached} &" })`,
    );
    request.call("exec_command", { cmd: `(${awaited}; touch marker) & echo started; wait` });
    await thread.until(
      () => thread.state.processes.size === 3 && thread.items("commandExecution")[3]?.aggregatedOutput,
    );
    await expect.poll(() => [server, yielded, detached, awaited].map(sleepers)).toEqual([1, 1, 1, 1]);
    await turn.interrupt();

    expect([server, yielded, detached, awaited].map(sleepers)).toEqual([1, 0, 0, 0]);
    await thread.until(() => thread.state.processes.size === 1);
    expect([...thread.state.processes.values()]).toMatchObject([{ command: server }]);
    expect(thread.items("commandExecution").map(({ status }) => status)).toEqual([
      "inProgress",
      "failed",
      "completed",
      "failed",
    ]);
  },
);

test("a command that looks for another command's processes is told why it finds none", async () => {
  const server = uniqueSleep();
  const thread = await (await startOwner()).newThread();
  const run = (cmd: string) => thread.run(`await tools.exec_command({ cmd: ${JSON.stringify(cmd)} });`);
  await run("pgrep -x sleep");
  await thread.run(background(server));
  await run("echo ps");
  await run("pgrep -x sleep | xargs -r kill");

  const [alone, , unrelated, looking] = thread.items("commandExecution").map((item) => item.aggregatedOutput);
  expect([alone, unrelated]).toEqual(["", "ps\n"]);
  expect(looking).toMatch(/\[sandbox\] Each command sees only its own processes.*write_stdin/);
  expect(sleepers(server)).toBe(1);
});

test("the person can stop a background process, and the model is told", async () => {
  const server = uniqueSleep();
  const owner = await startOwner();
  const thread = await owner.newThread();
  await thread.run(background(server));
  const [{ sessionId }] = thread.state.processes.values();
  await owner.client.request("process/stop", { threadId: thread.id, sessionId });

  expect(sleepers(server)).toBe(0);
  await thread.until(() => thread.state.processes.size === 0);
  expect(thread.items("commandExecution")).toMatchObject([{ status: "failed", error: { code: "cancelled" } }]);
  await thread.send("Well?");
  expect(JSON.stringify((await owner.model.next()).body.input)).toContain("stopped the background process");
});

test("terminating a cell ends the processes that it left running, and closing the window ends the rest", async () => {
  const [ofEnded, ofTerminated] = [uniqueSleep(), uniqueSleep()];
  const owner = await startOwner();
  const thread = await owner.newThread();
  await thread.run(background(ofEnded));
  const cellId = await thread.start(background(ofTerminated) + IDLE);
  await thread.until(() => thread.state.processes.size === 2);
  await owner.client.request("cell/terminate", { threadId: thread.id, cellId });
  expect([ofEnded, ofTerminated].map(sleepers)).toEqual([1, 0]);

  await owner.server.close();
  expect(sleepers(ofEnded)).toBe(0);
  const next = await startOwner({}, owner.folders);
  const reopened = await next.open(thread.id);
  expect(reopened.state.processes.size).toBe(0);
  await reopened.send("Well?");
  expect(JSON.stringify((await next.model.next()).body.input)).toContain(`ended the background process \\"${ofEnded}`);
});
