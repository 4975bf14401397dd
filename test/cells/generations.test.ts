import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { ASK, IDLE, startOwner } from "../support/owner.ts";

test("a host killed in mid-cell gives generation 2, stale old ids and a restored store", async () => {
  const owner = await startOwner();
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  await thread.send("Go");
  const first = await owner.step(await owner.model.next(), 'store("ids", Array.from({ length: 5000 }, (_, n) => n))');
  first.exec(`store("ids", "uncommitted"); await tools.write_file({ path: "done.txt", content: "" });
    await tools.exec_command({ cmd: "echo asked" })`);
  await thread.nextApproval();
  owner.host.kill();

  const told = await owner.model.next();
  expect(told.lastOutput).toMatch(/^Script failed[^]*restored from generation 1/);
  expect(told.lastOutput).toMatch(
    /Finished, and not undone \(1\):\n- write_file "done.txt"\nNot run \(1\):\n- exec_command "echo asked"/,
  );
  await thread.until(() => thread.notices().length);
  expect(thread.state.session).toMatchObject({ generation: 2, store: { type: "restored", from: 1 } });
  expect(thread.cell("2").status).toBe("lost");
  expect(thread.state.approvals.size).toBe(0);

  told.call("wait", { cell_id: "2" });
  const stale = await owner.model.next();
  expect(stale.lastOutput).toMatch(/^Script failed[^]*stale generation/);
  const next = await owner.step(stale, `text(load("ids").length); yield_control(); ${IDLE}`);
  expect(next.lastOutput).toMatch(/^Script running with cell ID g2:1\n[^]*5000$/);

  next.call("wait", { cell_id: "1", terminate: true });
  expect((await owner.model.next()).lastOutput).toMatch(/stale generation/);
  expect(thread.cell("g2:1").status).toBe("inProgress");
});

test("a dead host ends three running cells, stops their commands and runs nothing again", async () => {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  const thread = await owner.newThread();
  const source = 'await tools.exec_command({ cmd: "echo once >> log; echo started; sleep 600" })';
  const ids = [await thread.start(source), await thread.start(source), await thread.start(source)];
  await thread.until(() => thread.items("commandExecution").filter((call) => call.aggregatedOutput).length === 3);
  owner.host.kill();

  for (const id of ids) {
    expect(await thread.ended(id)).toMatchObject({
      status: "lost",
      error: expect.stringMatching(/Outcome unknown.*\n- exec_command/),
    });
  }
  expect((await thread.run("text(1)")).text).toBe("1");
  expect(readFileSync(path.join(owner.cwd, "log"), "utf8")).toBe("once\n".repeat(3));
});

test("Terminate ends a cell even when the host has stopped answering", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const cellId = await thread.start(`text("up"); ${IDLE}`);
  await thread.until(() => thread.cell(cellId)?.output.length);
  process.kill(owner.host.pid(), "SIGSTOP");
  await owner.client.request("cell/terminate", { threadId: thread.id, cellId });
  expect(await thread.ended(cellId)).toMatchObject({ status: "terminated" });

  await owner.client.request("host/restart", {});
  expect((await thread.run("text(1)")).text).toBe("1");
});

test("a store survives one restart after another, odd keys too", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  await thread.run('store("__proto__", { a: 1 }); store("", "empty"); store("../x\\u2028", "é".repeat(9000))');
  for (const generation of [2, 3, 4]) {
    expect(await owner.client.request("host/restart", {})).toMatchObject({ host: { state: "ready" } });
    const cell = await thread.run('text([load("__proto__"), load(""), load("../x\\u2028").length])');
    expect(cell).toMatchObject({ cellId: `g${generation}:1`, text: '[{"a":1},"empty",9000]' });
  }
  expect(await owner.client.request("store/read", { threadId: thread.id, key: "" })).toEqual({
    json: '"empty"',
    whole: true,
  });
});
