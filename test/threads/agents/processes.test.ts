// Child agents with the built host, real commands and the sandbox.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { startOwner } from "../../support/owner.ts";
import { eventually, isRunning } from "../../tools/children.ts";
import { serveMock } from "./mock.ts";
import { fanOut, rowsOf } from "./support.ts";

test("an agent's commands are in the parent's review under its label, and a read-only agent's write nothing", async () => {
  const { client, model, newThread, cwd } = await startOwner();
  const thread = await newThread();
  serveMock(model, (request, prompt, step) => {
    if (prompt === "Go") return request.say("Done.");
    if (step > 0) return request.say(JSON.stringify(request.body.input.slice(-2)));
    request.exec(`text((await tools.exec_command({ cmd: "touch ${prompt}" })).output)`);
  });
  expect((await thread.run(fanOut(["written"]))).text).toContain("Your commands changed 1 file");
  expect((await thread.run(fanOut(["refused"], "read_only: true"))).text).toMatch(
    /Read-only file system.*You are a read-only agent/,
  );
  const { files } = await client.request("changes/list", { threadId: thread.id, scope: { type: "thread" } });
  expect(files).toMatchObject([{ path: path.join(cwd, "written"), agents: ["written"], unattributed: false }]);
  expect(readdirSync(cwd)).toEqual(["written"]);
  await (
    await thread.send("Go")
  ).outcome;
  expect(JSON.stringify(model.requests.at(-1)!.body.input)).not.toMatch(/<code_mode_notice>\\nYour commands changed/);
});

test.each(["Stop", "Terminate", "a lost host", "stopping the agent", "its own end"])(
  "%s ends a grandchild and its processes",
  async (cause) => {
    const { client, host, model, newThread, cwd } = await startOwner({ sandbox: "danger-full-access" });
    const thread = await newThread();
    const pidFile = path.join(cwd, "pid");
    const waits = Promise.withResolvers<() => void>();
    serveMock(model, (request, prompt, step) => {
      if (prompt === "inner" && step === 0)
        request.call("exec_command", { cmd: "echo $$ > new; mv new pid; exec sleep 600", yield_time_ms: 250 });
      else if (prompt === "inner") waits.resolve(() => request.say("Done."));
      else if (step === 0) request.exec(fanOut([prompt === "Go" ? "outer" : "inner"]));
      else request.say("Done.");
    });
    const turn = await thread.send("Go");
    const finish = await waits.promise;
    await eventually(() => existsSync(pidFile)).toBe(true);
    const pid = readFileSync(pidFile, "utf8").trim();
    expect(isRunning(pid)).toBe(true);

    const [threadId, agentId] = [thread.id, rowsOf(thread)[0].id];
    if (cause === "Stop") await turn.interrupt();
    else if (cause === "Terminate")
      await client.request("cell/terminate", { threadId, cellId: thread.items("cell")[0].cellId });
    else if (cause === "a lost host") host.kill();
    else if (cause === "stopping the agent") await client.request("agent/stop", { threadId, agentId });
    else finish();
    await turn.outcome;
    expect(isRunning(pid)).toBe(false);
    expect(rowsOf(thread)).toMatchObject([{ state: cause === "its own end" ? "completed" : "stopped" }]);
  },
);

test("where agents' commands overlap, undoing one agent takes back only the files that its command named", async () => {
  const { client, model, newThread, cwd } = await startOwner();
  const thread = await newThread();
  // Each writes while both are running, and the second name is not in the command's text.
  const commandOf = (name: string) =>
    `touch /tmp/${name}-up; until [ -e /tmp/a-up -a -e /tmp/b-up ]; do sleep 0.05; done
    echo > ./${name}.txt; echo > "$(echo ${name}).log"; touch /tmp/${name}-done
    until [ -e /tmp/a-done -a -e /tmp/b-done ]; do sleep 0.05; done`;
  serveMock(model, (request, prompt, step) =>
    step > 0 ? request.say("Done.") : request.call("exec_command", { cmd: commandOf(prompt) }),
  );
  await thread.run(fanOut(["a", "b"]));
  const scope = { type: "agent", agentId: rowsOf(thread)[0].id } as const;
  const { done, notCovered } = await client.request("changes/undo", { threadId: thread.id, scope });
  expect(done).toEqual([path.join(cwd, "a.txt")]);
  expect(notCovered.map((file) => path.basename(file.path)).sort()).toEqual(["a.log", "b.log"]);
  expect(readdirSync(cwd).sort()).toEqual(["a.log", "b.log", "b.txt"]);
});

test("undoing one agent never takes back half of a move", async () => {
  const { client, model, newThread, cwd } = await startOwner();
  for (const name of ["one", "two"]) writeFileSync(path.join(cwd, name), name);
  const thread = await newThread();
  const overlapping = (name: string, cmd: string) =>
    `touch /tmp/${name}-up; until [ -e /tmp/a-up -a -e /tmp/b-up ]; do sleep 0.05; done
    ${cmd}; touch /tmp/${name}-done; until [ -e /tmp/a-done -a -e /tmp/b-done ]; do sleep 0.05; done`;
  // Neither old name is in a command's text. The agent then moves the second file, which either may have changed.
  serveMock(model, (request, prompt, step) => {
    const cmd = overlapping(prompt, prompt === "a" ? "mv on? first" : "echo >> $(ls tw?)");
    if (step === 0) request.call("exec_command", { cmd });
    else if (step === 1 && prompt === "a") request.call("exec_command", { cmd: "mv two second" });
    else request.say("Done.");
  });
  await thread.run(fanOut(["a", "b"]));
  const scope = { type: "agent", agentId: rowsOf(thread)[0].id } as const;
  await client.request("changes/undo", { threadId: thread.id, scope });
  expect(
    readdirSync(cwd)
      .map((name) => readFileSync(path.join(cwd, name), "utf8").trim())
      .sort(),
  ).toEqual(["one", "two"]);
  expect(existsSync(path.join(cwd, "one"))).toBe(true);
});
