import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { stillAlive } from "../host/processes.ts";
import { ASK, IDLE, startOwner } from "../support/owner.ts";
import { killAtRandom } from "./random-kills.ts";
import { filesIn, spawnOwner } from "./support.ts";

/** `owner` is the next start. It touches nothing until it is asked. */
async function setUp(limits = {}) {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  owner.writeRules(ASK);
  return { owner, model: owner.model, doomed: await spawnOwner(owner.folders, owner.model.url, limits) };
}

test("a thread that was stopped in mid-cell, and then killed in mid-cell, takes a message", async () => {
  const { owner, model, doomed } = await setUp();
  const before = await doomed.newThread();
  for (const cellId of ["1", "2"]) {
    const turn = await before.send("Go");
    (await model.next()).exec(`text("started"); ${IDLE}`);
    await before.until(() => before.cell(cellId)?.output.length);
    await (cellId === "1" ? turn.interrupt() : doomed.kill());
  }

  const thread = await owner.open(before.id);
  expect(thread.items("cell").map(({ status }) => status)).toEqual(["terminated", "lost"]);
  const turn = await thread.send("Still there?");
  // The mock refuses a request in which any call lacks exactly one result.
  (await model.next()).say("Yes.");
  expect(await turn.outcome).toMatchObject({ status: "completed" });
});

test("after a kill, the person and the model learn what ended and what was not run", async () => {
  const { owner, model, doomed } = await setUp();
  const before = await doomed.newThread();
  await before.send("Go");
  (await model.next()).exec(`await tools.exec_command({ cmd: "printf $$ >pid; exec sleep 60", yield_time_ms: 250 });
    await tools.exec_command({ cmd: "touch marker" })`);
  await before.nextApproval();
  const pid = () => Number(readFileSync(path.join(owner.cwd, "pid"), "utf8"));
  await expect.poll(pid, { timeout: 20_000 }).toBeGreaterThan(0);
  await doomed.kill();
  await expect.poll(() => stillAlive([pid()]), { timeout: 20_000 }).toEqual([]);

  const thread = await owner.open(before.id);
  expect([thread.state.approvals.size, thread.state.processes.size]).toEqual([0, 0]);
  expect(thread.items("commandExecution")).toMatchObject([
    { command: expect.stringContaining("sleep 60"), status: "failed", error: { code: "outcome_unknown" } },
    { command: "touch marker", status: "declined", error: { message: expect.stringMatching(/^Not run/) } },
  ]);
  expect(thread.items("notice").find(({ remedy }) => remedy === "continueTurn").text).toMatch(
    /Cell 1 was lost.*background process .*sleep 60.*approval was not run/,
  );
  await thread.send("Continue");
  const told = JSON.stringify((await model.next()).body.input);
  expect(told).toMatch(/Cell 1 was lost.*Not run.*touch marker.*ended the background process.*sleep 60/);
  expect(existsSync(path.join(owner.cwd, "marker"))).toBe(false);
});

test("a message that was queued at the kill is handed back, and the model never gets it", async () => {
  const { owner, model, doomed } = await setUp();
  const before = await doomed.newThread();
  await before.send("Go");
  await model.next();
  await before.send("Use tabs");
  await doomed.kill();

  expect((await owner.client.request("thread/list", {})).data).toMatchObject([{ preview: "Go" }]);
  const thread = await owner.open(before.id);
  expect(thread.items("userMessage")[1]).toMatchObject({ content: [{ text: "Use tabs" }], steering: "returned" });
  await thread.send("Again");
  expect(JSON.stringify((await model.next()).body.input)).not.toContain("Use tabs");
});

test("a reply that is streaming reaches a follower, and keeps its text after a kill", async () => {
  const { owner, model, doomed } = await setUp();
  const theirs = await doomed.newThread();
  await theirs.send("Go");
  const mine = await owner.open(theirs.id);
  const reply = (await model.next()).stream();
  reply.text("First,");
  await theirs.until(() => theirs.items("agentMessage")[0]?.text);
  // These bring on a checkpoint, which must hold no text that a replay adds again.
  for (let n = 0; n < 3; n++) await theirs.run(`// ${"x".repeat(15_000)}`);
  await expect
    .poll(() => readdirSync(path.join(owner.home, "threads", mine.id)), { timeout: 20_000 })
    .toContain("checkpoint");
  reply.text(" second");
  await mine.until(() => mine.items("agentMessage")[0]?.text.endsWith("second"));
  await doomed.kill();
  await mine.until(() => mine.readOnly === null);
  expect(mine.items("agentMessage").map(({ text }) => text)).toEqual(["First, second"]);
});

test("a compaction that was cut short has failed", async () => {
  const { owner, model, doomed } = await setUp();
  const before = await doomed.newThread();
  const turn = await before.send("Go");
  (await model.next()).say("Done.");
  await turn.outcome;
  await doomed.client.request("thread/compact/start", { threadId: before.id });
  await before.until(() => before.items("contextCompaction").length);
  await doomed.kill();
  expect((await owner.open(before.id)).items("contextCompaction")).toMatchObject([{ status: "failed" }]);
});

test("an ephemeral thread is never listed, and the next start removes what a kill left of it", async () => {
  const { owner, doomed } = await setUp();
  const thread = await doomed.newThread(true);
  await thread.run('store("k", "private".repeat(1000))');
  expect((await owner.client.request("thread/list", {})).data).toEqual([]);
  await expect(owner.open(thread.id)).rejects.toMatchObject({ code: "not_found" });
  expect((await thread.run('text(load("k").length)')).text).toBe("7000");
  await doomed.kill();
  await owner.server.close();

  await (await startOwner({}, owner.folders)).newThread();
  expect(readdirSync(path.join(owner.home, "threads"))).toEqual([]);
  expect(JSON.stringify(filesIn(owner.home))).not.toMatch(new RegExp(`private|${thread.id}`));
});

test("a disk that fills up is reported, nothing more has an effect, and all that fitted is there afterwards", async () => {
  const { owner, doomed } = await setUp({ maxFileBlocks: "200" });
  const before = await doomed.newThread();
  const saved = [];
  while (before.notices().length === 0) saved.push(await before.run(`text("${"x".repeat(3000)}")`));
  expect(before.notices()).toEqual([expect.stringMatching(/cannot be saved.*Free some disk space/)]);
  await expect(before.send("Hello")).rejects.toMatchObject({ code: "journal_failed" });
  expect((await before.run('await tools.write_file({ path: "a", content: "" })')).error).toMatch(/cannot be saved/);
  await doomed.kill();

  const thread = await owner.open(before.id);
  const fitted = saved.slice(0, -2).map(({ id }) => ({ id, status: "completed" }));
  expect(thread.items("cell").slice(0, fitted.length)).toMatchObject(fitted);
  expect([readdirSync(owner.cwd), (await thread.run("text(1)")).text]).toEqual([[], "1"]);
});

test("a follower takes the place of a writer that is killed, and closes its work", async () => {
  const { owner, doomed } = await setUp();
  const theirs = await doomed.newThread();
  await theirs.start(IDLE);
  const mine = await owner.open(theirs.id);
  expect([mine.readOnly === null, mine.cell("1").status]).toEqual([false, "inProgress"]);
  await doomed.kill();
  await mine.until(() => mine.readOnly === null);
  expect(mine.cell("1").status).toBe("lost");
});

test("closing in mid-cell records the cell as lost, stops the host, and leaves a history that providers accept", async () => {
  const first = await startOwner();
  const { id, ...view } = await first.newThread();
  await view.send("Go");
  (await first.model.next()).exec(`text("started"); ${IDLE}`);
  await view.until(() => view.cell("1")?.output.length);
  await first.server.close();
  expect(() => process.kill(first.host.pid(), 0)).toThrow(/ESRCH/);

  const owner = await startOwner({}, first.folders);
  const thread = await owner.open(id);
  expect(thread.cell("1")).toMatchObject({ status: "lost", output: [{ text: "started" }] });
  expect([...thread.state.turns.values()]).toMatchObject([{ status: "interrupted" }]);
  await thread.send("Again");
  expect((await owner.model.next()).lastOutput).toMatch(/^Script failed[^]*was closed/);
});

test("records that wait for the disk keep their thread loaded, and are written with nobody asking", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const journal = path.join(owner.home, "threads", thread.id, "journal.jsonl");
  mkdirSync(journal, { recursive: true });
  await thread.run("text(1)");
  await owner.client.request("host/restart", {});
  await thread.until(() => thread.state.session.generation === 2);
  await owner.client.request("thread/unsubscribe", { threadId: thread.id });
  await owner.client.request("thread/list", {});

  rmSync(journal, { recursive: true });
  await expect.poll(() => readFileSync(journal, "utf8"), { timeout: 20_000 }).toContain("text(1)");
});

test("a few kills at random moments lose nothing that was acknowledged, and each thread takes a new turn", async () => {
  expect((await killAtRandom(4)).faults).toEqual([]);
}, 90_000);
