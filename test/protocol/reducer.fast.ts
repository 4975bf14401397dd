import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ThreadEvent } from "../../src/protocol/app/events.ts";
import {
  activeTurn,
  EMPTY_SNAPSHOT,
  fromSnapshot,
  prepend,
  reduce,
  toSnapshot,
} from "../../src/protocol/app/reducer.ts";
import { Snapshot } from "../../src/protocol/app/thread.ts";
import { NO_USAGE } from "../../src/protocol/app/usage.ts";

const event = (method: string, params: object) => ThreadEvent.parse({ method, params });
const text = (words: string) => [{ type: "text", text: words }];
const running = { cellId: "1", status: "inProgress", error: null, startedAtMs: 0, durationMs: null };

/** For each type of item that streams: its fields when it holds `words`, and the event that adds to them. */
const STREAMED = {
  agentMessage: { fields: (words) => ({ text: words }), method: "item/agentMessage/delta" },
  reasoning: { fields: (words) => ({ summary: [words], content: [] }), method: "item/reasoning/summaryTextDelta" },
  commandExecution: {
    fields: (words) => ({ ...running, command: "ls", cwd: "/", aggregatedOutput: words, exitCode: null }),
    method: "item/commandExecution/outputDelta",
  },
  cell: {
    fields: (words) => ({
      ...running,
      generation: 1,
      author: "model",
      source: "",
      output: Array.from(words).flatMap(text),
    }),
    method: "item/cell/outputDelta",
  },
};
const TYPES = Object.keys(STREAMED);

const item = (type: string, id: string, words = "") => ({ type, id, ...STREAMED[type].fields(words) });
const itemEvent = (stage: string, type: string, id: string, words = "", turnId: string | null = "t") =>
  event(`item/${stage}`, { turnId, item: item(type, id, words) });
const delta = (type: string, itemId: string, words: string) =>
  event(STREAMED[type].method, { turnId: "t", itemId, delta: words, output: text(words) });
const turnStarted = (id: string) => event("turn/started", { turn: { id, status: "inProgress", error: null } });
const turnCompleted = (id: string) => event("turn/completed", { turn: { id, status: "completed", error: null } });
const draft = (words: string | null) => event("cell/draft", { delta: words });
const usage = (turnId: string, requests: number) =>
  event("thread/usage/updated", {
    turnId,
    turn: { ...NO_USAGE, requests },
    thread: { total: { ...NO_USAGE, requests }, context: null },
  });
const asked = (requestId: string) =>
  event("approval/requested", {
    approval: {
      requestId,
      cellId: null,
      calls: [{ itemId: "a", action: { kind: "read", path: "/a" } }],
      reason: "",
      always: [],
    },
  });
const resolved = (requestId: string) => event("serverRequest/resolved", { requestId });
const processStarted = (sessionId: number) =>
  event("process/started", { process: { sessionId, command: "ls", startedAtMs: 0 } });
const processEnded = (sessionId: number) => event("process/ended", { sessionId });
const stored = (key: string, removed: string) =>
  event("store/changed", { written: [{ key, bytes: 1, cellId: "1" }], removed: [removed] });

function replay(events: ThreadEvent[], from: object = {}) {
  const state = fromSnapshot({ ...EMPTY_SNAPSHOT, ...from });
  for (const each of events) reduce(state, each);
  return state;
}
const entriesAfter = (events: ThreadEvent[], from?: object) => toSnapshot(replay(events, from)).entries;

// Few ids, so that events often meet the same item, turn, approval or key.
const id = fc.constantFrom("a", "b", "c");
const type = fc.constantFrom(...TYPES);
const words = fc.string({ minLength: 1, maxLength: 4 });
const number = fc.integer({ min: 1, max: 3 });
const anyDelta = fc.tuple(type, id, words).map((args) => delta(...args));
const anyEvent = fc.oneof(
  {
    weight: 5,
    arbitrary: fc
      .tuple(fc.constantFrom("started", "updated", "completed"), type, id, words)
      .map((args) => itemEvent(...args)),
  },
  { weight: 5, arbitrary: anyDelta },
  ...[turnStarted, turnCompleted, asked, resolved].map((make) => id.map(make)),
  ...[processStarted, processEnded].map((make) => number.map(make)),
  fc.option(words).map(draft),
  fc.tuple(id, number).map((args) => usage(...args)),
  fc.tuple(id, id).map((args) => stored(...args)),
  fc.boolean().map((plan) => event("thread/options/changed", { options: { plan } })),
  words.map((explanation) => event("turn/plan/updated", { turnId: "t", explanation, plan: [] })),
  number.map((generation) => event("session/changed", { session: { ...EMPTY_SNAPSHOT.session, generation } })),
  number.map((revision) => event("changes/updated", { changes: { ...EMPTY_SNAPSHOT.changes, revision } })),
);
const events = fc.array(anyEvent, { maxLength: 40, size: "max" });

test("a snapshot sent at any point, plus the later events, equals the whole replay", async () => {
  const property = fc.property(events, events, (earlier, later) => {
    const state = replay(earlier);
    const snapshot = toSnapshot(state);
    const sent = Snapshot.parse(JSON.parse(JSON.stringify(snapshot)));
    for (const each of later) reduce(state, each);

    expect(toSnapshot(replay(later, sent))).toEqual(toSnapshot(state));
    expect(state.seq).toBe(earlier.length + later.length);
    // Views compare values by identity, so later events must replace them and never change them in place.
    expect(snapshot).toEqual(sent);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test("deltas after an item's end change nothing but the event number", async () => {
  const property = fc.property(events, type, fc.array(anyDelta), (earlier, last, late) => {
    const ends = ["a", "b", "c"].map((each) => itemEvent("completed", last, each, "whole"));
    const ended = toSnapshot(replay([...earlier, ...ends]));
    expect(toSnapshot(replay(late, ended))).toEqual({ ...ended, seq: ended.seq + late.length });
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test.each(TYPES)("an open %s grows by its own deltas alone, and keeps its place when it ends", (own) => {
  const others = TYPES.filter((each) => each !== own).map((each) => delta(each, "a", "!"));
  const open = [
    itemEvent("started", own, "a"),
    itemEvent("started", own, "b"),
    delta(own, "a", "x"),
    ...others,
    delta(own, "unknown", "!"),
    delta(own, "a", "y"),
  ];
  const second = { turnId: "t", item: item(own, "b"), done: false };
  expect(entriesAfter(open)).toEqual([{ turnId: "t", item: item(own, "a", "xy"), done: false }, second]);
  expect(entriesAfter([...open, itemEvent("completed", own, "a", "z")])).toEqual([
    { turnId: "t", item: item(own, "a", "z"), done: true },
    second,
  ]);
});

test("a cell's draft lasts until the model's cell starts or the turn ends, whatever is run by hand", () => {
  const written = [turnStarted("t"), draft("text("), draft("1)")];
  const endings = [
    itemEvent("started", "cell", "a", "", null),
    itemEvent("started", "cell", "a"),
    turnCompleted("t"),
    draft(null),
  ];
  expect(endings.map((last) => replay([...written, last]).draft)).toEqual(["text(1)", null, null, null]);
});

test("usage goes to its turn and to the thread, and only an unfinished turn is active", () => {
  const state = replay([turnStarted("a"), turnCompleted("a"), turnStarted("b"), usage("b", 2), usage("unknown", 3)]);
  expect([activeTurn(state), state.usage.total, state.turns.size]).toMatchObject([
    { id: "b", usage: { requests: 2 } },
    { requests: 3 },
    2,
  ]);
  expect(activeTurn(replay([turnCompleted("b")], toSnapshot(state)))).toBeUndefined();
});

test("approvals, processes and store keys are listed until they end", () => {
  const state = replay([
    asked("a"),
    asked("b"),
    resolved("a"),
    processStarted(1),
    processStarted(2),
    processEnded(1),
    stored("a", "c"),
    stored("b", "a"),
  ]);
  expect(toSnapshot(state)).toMatchObject({
    approvals: [{ requestId: "b" }],
    processes: [{ sessionId: 2 }],
    storeKeys: [{ key: "b" }],
  });
});

test("an update to a call on a page that is not loaded is ignored, and a new message is not", () => {
  const late = [itemEvent("completed", "commandExecution", "old"), itemEvent("completed", "agentMessage", "new")];
  const ids = (earlier: string | null) => entriesAfter(late, { earlier }).map((entry) => entry.item.id);
  expect([ids("page 1"), ids(null)]).toEqual([["new"], ["old", "new"]]);
});

test("an open cell from an earlier page stays first, with its newest output, until its own page is loaded", () => {
  const entry = (name: string, output = ""): any => ({ turnId: "t", item: item("cell", name, output), done: false });
  const state = replay([itemEvent("updated", "cell", "open", "new")], {
    entries: [{ ...entry("open"), ahead: true }, entry("third")],
    earlier: "page 2",
  });
  prepend(state, { turns: [], entries: [entry("second")], earlier: "page 1" });
  expect(toSnapshot(state).entries).toEqual([
    { ...entry("open", "new"), ahead: true },
    entry("second"),
    entry("third"),
  ]);

  prepend(state, { turns: [], entries: [entry("first"), entry("open", "old")], earlier: null });
  expect(toSnapshot(state).entries).toEqual([entry("first"), entry("open", "new"), entry("second"), entry("third")]);
  expect(state.earlier).toBeNull();
});
