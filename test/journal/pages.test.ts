import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { toSnapshot } from "../../src/protocol/app/reducer.ts";
import { startOwner } from "../support/owner.ts";
import { readWhole } from "./support.ts";

/** A thread of about 1,500 items, whose first turn edits a file and leaves a server running. */
async function longThread() {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  writeFileSync(path.join(owner.cwd, "input"), "text");
  const thread = await owner.newThread();
  const turn = await thread.send("The first message");
  const source = `store("k", 7); await tools.write_file({ path: "made", content: "" });
    await tools.exec_command({ cmd: "sleep 600", yield_time_ms: 250 })`;
  (await owner.step(await owner.model.next(), source)).say("Serving.");
  const { id: turnId } = await turn.outcome;
  for (let n = 0; n < 15; n++)
    await thread.run('await Promise.all(Array.from({ length: 100 }, () => tools.read_file({ path: "input" })))');
  return { owner, thread, turnId, threadId: thread.id, folder: path.join(owner.home, "threads", thread.id) };
}

test("a snapshot is the newest pages and what is open, and a server that ends later stays in its place", async () => {
  const { owner, thread, threadId } = await longThread();
  const late = await owner.open(threadId);
  expect(late.state.entries.size).toBeLessThan(500);
  expect(late.items("commandExecution")).toMatchObject([{ command: "sleep 600", status: "inProgress" }]);

  await owner.client.request("process/stop", { threadId, sessionId: [...late.state.processes.keys()][0] });
  await late.until(() => late.items("commandExecution")[0].status !== "inProgress");
  while (late.state.earlier !== null) await late.projection.loadEarlier();
  expect(toSnapshot(late.state)).toEqual(toSnapshot(thread.state));
  await expect(owner.client.request("thread/items", { threadId, before: "99" })).rejects.toThrow(/no such page/);
});

test("a long thread reads the same from its checkpoint, without one and with a damaged one", async () => {
  const { owner, thread, threadId, folder } = await longThread();
  await owner.server.close();
  const { client } = await startOwner({}, owner.folders);
  const checkpoint = path.join(folder, "checkpoint");
  for (const spoil of [
    () => {},
    () => writeFileSync(checkpoint, readFileSync(checkpoint, "utf8").replaceAll("read_file", "lead_file")),
    () => rmSync(checkpoint),
  ]) {
    spoil();
    expect([...(await readWhole(client, threadId)).entries]).toEqual([...thread.state.entries]);
  }
  const { markdown } = await client.request("thread/export", { threadId });
  expect([markdown.match(/read_file input/g).length, markdown.match(/^sleep 600$/gm).length]).toEqual([1500, 1]);
});

test("a thread that opened from its checkpoint has its history, its store and its oldest edit", async () => {
  const { owner: first, threadId, turnId, folder } = await longThread();
  await first.server.close();
  appendFileSync(path.join(folder, "journal.jsonl"), '{"type":"note","text":"After the checkpoint"}\n{"type":"no');
  const owner = await startOwner({}, first.folders);
  const thread = await owner.open(threadId);
  expect([thread.state.changes.pendingFiles, thread.notices()[0]]).toEqual([1, expect.stringMatching(/damaged/)]);

  await owner.client.request("changes/restore", { threadId, turnId });
  expect(existsSync(path.join(owner.cwd, "made"))).toBe(false);
  await thread.send("And now?");
  const request = await owner.model.next();
  expect(JSON.stringify(request.body.input)).toMatch(/The first message.*Serving.*After the checkpoint.*And now/);
  expect((await owner.step(request, 'text(load("k"))')).lastOutput).toMatch(/7$/);
});
