import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect } from "vitest";
import { ThreadView } from "../../src/journal/view.ts";
import { EMPTY_SNAPSHOT, fromSnapshot, prepend, reduce, toSnapshot } from "../../src/protocol/app/reducer.ts";
import { scratchFolders } from "../support/owner.ts";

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

/** The property that a client which joins at any point and pages back has the whole thread, in order. */
export function pagingProperty() {
  const { root } = scratchFolders();
  const step = fc.record({ move: fc.constantFrom(...MOVES), pick: fc.nat(60) });
  const moves = fc.array(step, { minLength: 200, maxLength: 300 });
  return fc.asyncProperty(moves, fc.double({ min: 0, max: 1, noNaN: true }), async (steps, joinsAt) => {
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
}
