import { createServer } from "node:http";
import { expect, test } from "vitest";
import { processesWith } from "../sandbox/launch/support.ts";
import { IDLE, startOwner } from "../support/owner.ts";
import { serve } from "../support/servers.ts";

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

test.for(["workspace-write", "danger-full-access"] as const)(
  "in %s, a command that leaves a server gives a session, and kill ends it",
  async (sandbox) => {
    const server = uniqueSleep();
    const thread = await (await startOwner({ sandbox })).newThread();
    const { text } = await thread.run(`
    const started = await tools.exec_command({ cmd: "(${server} & echo $! > pid; wait; echo over) & until [ -s pid ]; do sleep 0.02; done" });
    const killed = await tools.exec_command({ cmd: "kill $(cat pid)" });
    text(JSON.stringify([started, killed, await tools.write_stdin({ session_id: started.session_id, yield_time_ms: 60000 })]));`);
    const results = JSON.parse(text).map(({ exit_code, session_id, output }) => [exit_code, !!session_id, output]);
    expect(results).toEqual([
      [0, true, ""],
      [0, false, ""],
      [0, false, expect.stringMatching(/over\n$/)],
    ]);
    expect(sleepers(server)).toBe(0);
  },
);

test.for(["workspace-write", "danger-full-access"] as const)(
  "in %s, timeout_ms stops a command and gives its output so far",
  async (sandbox) => {
    const hung = uniqueSleep();
    const thread = await (await startOwner({ sandbox })).newThread();
    const run = async (args) =>
      JSON.parse((await thread.run(`text(JSON.stringify(await tools.exec_command(${JSON.stringify(args)})))`)).text);
    expect(await run({ cmd: "true", timeout_ms: 60_000 })).not.toHaveProperty("timed_out");
    const result = await run({ cmd: `echo begun; ${hung} & ${hung}`, timeout_ms: 1500 });
    expect(result).toMatchObject({ timed_out: true, output: expect.stringMatching(/^begun\n[^]*timeout_ms/) });
    expect([result.session_id, sleepers(hung)]).toEqual([undefined, 0]);
  },
);

test("the time that a question takes does not count against timeout_ms", async () => {
  const thread = await (await startOwner()).newThread();
  const port = await serve(createServer((_, response) => response.end("page")));
  const running = thread.run(
    `text((await tools.exec_command({ cmd: "curl -s localhost:${port}", timeout_ms: 2000 })).output)`,
  );
  const question = await thread.nextApproval();
  // A later command with the same limit runs out first.
  await thread.run(`await tools.exec_command({ cmd: "sleep 60", timeout_ms: 2000 })`);
  await question.answer("accept");
  expect((await running).text).toBe("page");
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
