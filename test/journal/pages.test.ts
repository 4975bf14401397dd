import assert from "node:assert/strict";
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { newListing } from "../../src/journal/state/listing.ts";
import { ThreadView } from "../../src/journal/view.ts";
import { EMPTY_SNAPSHOT, fromSnapshot, prepend, reduce, toSnapshot } from "../../src/protocol/app/reducer.ts";
import { scratchFolders, startOwner } from "../support/owner.ts";
import { readWhole } from "./support.ts";

const HEADER: any = { version: 1, id: "00000000-0000-4000-8000-000000000000", cwd: "/", createdAt: 0 };
const TIMES = { status: "inProgress", error: null, startedAtMs: 0, durationMs: null };
const MOVES = ["turn", "say", "say", "cell", "cell", "calls", "calls", "end", "end", "end", "amend"] as const;

/** Events as a thread makes them: cells and calls stay open for any time, and old ones change. */
function* eventsOf(moves: { move: (typeof MOVES)[number]; pick: number }[]): Generator<any> {
  const [open, done]: any[][] = [[], []];
  let [serial, turnId] = [0, null];
  const start = (item) => ({ method: "item/started", params: open[open.push({ turnId, item }) - 1] });
  const end = (params) => ({ method: "item/completed", params: done[done.push(params) - 1] });
  for (const { move, pick } of moves) {
    const id = String(++serial);
    if (move === "turn") {
      if (turnId)
        yield { method: "turn/completed", params: { turn: { id: turnId, status: "completed", error: null } } };
      yield { method: "turn/started", params: { turn: { id: (turnId = id), status: "inProgress", error: null } } };
    }
    if (move === "say" || move === "turn") {
      yield start({ type: "agentMessage", id, text: "" });
      yield { method: "item/completed", params: open.pop() };
    } else if (move === "cell") {
      yield start({ type: "cell", id, cellId: id, generation: 1, author: "model", source: "", output: [], ...TIMES });
    } else if (move === "calls") {
      const cells = open.filter(({ item }) => item.type === "cell");
      const cellId = cells[pick % cells.length]?.item.cellId ?? null;
      for (let n = 0; n < pick; n++) {
        yield start({ type: "toolCall", id: `${id}.${n}`, cellId, tool: "t", subject: "", readOnly: true, ...TIMES });
        if (n > 0) yield end(open.pop());
      }
    } else if (move === "end" && open.length > 0) {
      yield end(open.splice(pick % open.length, 1)[0]);
    } else if (move === "amend" && done.length > 0) {
      const old = done[(pick * 31) % done.length];
      yield end({ ...old, item: { ...old.item, durationMs: serial } });
    }
  }
}

/** As a view shows them: each cell with its calls, wherever they came. */
const grouped = (state) =>
  Map.groupBy([...state.entries.values()] as any[], ({ item }) => item.cellId ?? item.id)
    .values()
    .toArray();

test("a client that joins at any point and pages back has the whole thread, in order", async () => {
  const { root } = scratchFolders();
  const step = fc.record({ move: fc.constantFrom(...MOVES), pick: fc.nat(60) });
  const moves = fc.array(step, { minLength: 200, maxLength: 300 });
  const property = fc.asyncProperty(moves, fc.double({ min: 0, max: 1, noNaN: true }), async (steps, joinsAt) => {
    const data = new ThreadView(HEADER.id, root, HEADER);
    const [events, whole] = [[...eventsOf(steps)], fromSnapshot(EMPTY_SNAPSHOT)];
    let journal = `${JSON.stringify(HEADER)}\n`;
    let client = fromSnapshot(EMPTY_SNAPSHOT);
    for (const [n, event] of events.entries()) {
      if (n === Math.floor(events.length * Math.sqrt(joinsAt))) client = fromSnapshot(toSnapshot(data.state));
      data.apply({ type: "event", event }, () => journal.length);
      journal += `${JSON.stringify({ type: "event", event })}\n`;
      for (const state of [whole, client]) reduce(state, event);
    }
    writeFileSync(path.join(root, "journal.jsonl"), journal);
    const open = [...whole.entries.values()].filter(({ done }) => !done);
    expect(open.filter(({ item }) => !data.state.entries.has(item.id))).toEqual([]);

    for (const state of [client, fromSnapshot(toSnapshot((await ThreadView.open(HEADER.id, root)).state))]) {
      while (state.earlier !== null) prepend(state, await data.page(state.earlier));
      assert.deepEqual(grouped(state), grouped(whole));
      expect(state.turns).toEqual(whole.turns);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 25, endOnFailure: true });
});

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
