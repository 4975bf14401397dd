import * as fc from "fast-check";
import { expect, test } from "vitest";
import { EMPTY_SNAPSHOT, fromSnapshot, reduce } from "../../src/protocol/app/reducer.ts";
import { Timeline } from "../../webview/state/timeline.ts";

const Turn = fc.record({
  status: fc.constantFrom("completed", "failed", "interrupted"),
  steps: fc.array(fc.constantFrom("message", "direct call", "nested call", "overtaken message"), { maxLength: 6 }),
});

function eventsOf({ status, steps }, turnIndex: number): any[] {
  const turnId = `turn ${turnIndex}`;
  const event = (method: string, params: object) => ({ method, params: { turnId, ...params } });
  const work = steps.flatMap((step, index) => {
    const id = `${turnId} step ${index}`;
    if (step === "message") {
      const item = { type: "agentMessage", id, text: "" };
      return [event("item/started", { item }), event("item/agentMessage/delta", { itemId: id, delta: id })];
    }
    if (step === "overtaken message") {
      const item = { type: "userMessage", id, steering: "queued" };
      return [
        event("item/started", { item }),
        event("item/completed", { item: { type: "notice", id: `before ${id}` } }),
        event("item/started", { item }),
        event("item/completed", { item: { ...item, steering: "applied" } }),
      ];
    }
    const item = { type: "toolCall", id, tool: "read_file", cellId: step === "nested call" ? "1" : null };
    return [
      event("item/started", { item: { ...item, status: "inProgress" } }),
      event("item/completed", { item: { ...item, status: index % 2 ? "failed" : "completed" } }),
    ];
  });
  return [
    event("turn/started", { turn: { id: turnId, status: "inProgress" } }),
    event("item/completed", { item: { type: "userMessage", id: `${turnId} ask`, content: [{ text: turnId }] } }),
    ...work,
    event("turn/completed", { turn: { id: turnId, status } }),
  ];
}

const shown = (timeline: Timeline) => ({
  rows: timeline.rows.value.map((row) => ("entry" in row ? row.entry.value : row.endedTurn)),
  calls: timeline.callsOf("1" as any).summary.value,
  past: timeline.rows.value.map((row) => "entry" in row && row.position < timeline.lastMessageAt.value),
  lastTurnId: timeline.lastTurnId.value,
});

test("a thread looks the same whether it was watched live, in batches of any size, or reopened", async () => {
  const property = fc.property(
    fc.array(Turn, { maxLength: 5 }),
    fc.integer({ min: 1, max: 20 }),
    (turns, batchSize) => {
      const state = fromSnapshot(EMPTY_SNAPSHOT);
      const live = Timeline.of(state);
      const events = turns.flatMap(eventsOf);
      while (events.length > 0) {
        const batch = events.splice(0, batchSize);
        for (const event of batch) reduce(state, event);
        live.apply(state, batch);
      }
      expect(shown(live)).toEqual(shown(Timeline.of(state)));
      const nested = turns.flatMap(({ steps }) => steps).filter((step) => step === "nested call").length;
      expect([shown(live).calls.all.length, shown(live).rows.length]).toEqual([
        nested,
        state.entries.size - nested + turns.length,
      ]);
    },
  );
  await fc.assert(property, { seed: 1 });
});
