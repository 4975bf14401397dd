import * as fc from "fast-check";
import { expect, test } from "vitest";
import { AppClient } from "../../src/protocol/app/client.ts";
import { ThreadProjection } from "../../src/protocol/app/projection.ts";
import { EMPTY_SNAPSHOT, fromSnapshot, reduce, toSnapshot } from "../../src/protocol/app/reducer.ts";
import { Backlog } from "../../src/server/backlog.ts";
import { ClientConnection } from "../../src/server/connection.ts";

const threadId = crypto.randomUUID();
const tick = () => new Promise(setImmediate);

/** One thread behind real connections and a real backlog. */
function startServer() {
  const connections = new Set<ClientConnection>();
  let state;
  let thread;
  const load = (snapshot) => {
    const own = (state = fromSnapshot(snapshot));
    thread = { isWriter: true, snapshot: () => toSnapshot(own) };
  };
  load(EMPTY_SNAPSHOT);
  const backlog = new Backlog(() => thread);
  const handlers = {
    initialize: (_, client) => (client.capabilities = {}),
    "thread/sync": (params, client) => backlog.sync(params, client),
    "thread/resume": (_, client) =>
      client.subscriptions.add(threadId) && { snapshot: thread.snapshot(), readOnly: null },
  };
  return {
    snapshot: () => thread.snapshot(),
    connect(send) {
      const connection = new ClientConnection(
        { send },
        {
          handlers,
          log: console,
          threadsInUseChanged() {},
          closed: () => connections.delete(connection),
        },
      );
      connections.add(connection);
      connection.receive({ id: "hello", method: "initialize", params: { clientInfo: { name: "test", version: "1" } } });
      return connection;
    },
    emit(event) {
      reduce(state, event);
      const events = [{ ...event, params: { ...event.params, threadId, seq: state.seq } }];
      backlog.record(events);
      for (const connection of connections) connection.publish(events);
    },
    /** Another load, in which the same numbers stand for other events. */
    reload(seq: number) {
      load({ ...thread.snapshot(), seq, draft: `load ${seq} after ${state.seq}` });
      for (const connection of connections)
        connection.announce({ method: "thread/writer/changed", params: { threadId } });
    },
  };
}

/** A projection on a link that delivers only when told to. */
function startClient(server) {
  let [connection, inFlight, state] = [undefined, [], undefined];
  const seen = { snapshots: 0, events: [] };
  const client = new AppClient((request) => connection.receive(request));
  const projection = new ThreadProjection(client, threadId, {
    reset: (fresh) => ((state = fresh), seen.snapshots++),
    changed: (_, events) => seen.events.push(...events.map(({ params }) => params.seq)),
    failed: (error) => expect.unreachable(String(error)),
  });
  const link = {
    seen,
    snapshot: () => toSnapshot(state),
    disconnect() {
      connection?.close();
      inFlight = [];
    },
    reconnect() {
      link.disconnect();
      connection = server.connect((messages) => inFlight.push(...messages));
      void projection.catchUp();
    },
    /** Each numbered event arrives as many times as `copies` says. */
    deliver(count = Infinity, copies = [1]) {
      const batch = inFlight.splice(0, count);
      client.receive(
        batch.flatMap((each, index) => Array(each.params?.seq ? copies[index % copies.length] : 1).fill(each)),
      );
    },
    async settle() {
      for (await tick(); inFlight.length > 0; await tick()) link.deliver();
    },
  };
  link.reconnect();
  return link;
}

const id = fc.constantFrom("a", "b", "c");
const message = (method, itemId, text) => ({
  method,
  params: { turnId: null, item: { type: "agentMessage", id: itemId, text } },
});
const delta = (itemId, text) => ({ method: "item/agentMessage/delta", params: { itemId, delta: text } });
const LARGE = "x".repeat(150_000);
const event = fc.oneof(
  id.map((itemId) => message("item/started", itemId, "")),
  fc.tuple(id, fc.constantFrom("whole", LARGE)).map(([itemId, text]) => message("item/completed", itemId, text)),
  fc.tuple(id, fc.string()).map(([itemId, text]) => delta(itemId, text)),
  fc.string().map((text) => ({ method: "cell/draft", params: { delta: text } })),
  fc.tuple(id, id).map(([key, gone]) => ({ method: "store/changed", params: { written: [{ key }], removed: [gone] } })),
);
const who = fc.nat(2);
const copies = fc.array(fc.constantFrom(1, 1, 0, 2), { minLength: 1 });
const step = fc.oneof(
  { weight: 8, arbitrary: fc.record({ emit: event }) },
  { weight: 8, arbitrary: fc.record({ deliver: who, count: fc.nat(6), copies }) },
  { weight: 2, arbitrary: fc.record({ reconnect: who }) },
  { weight: 1, arbitrary: fc.record({ disconnect: who }) },
  { weight: 1, arbitrary: fc.record({ reload: fc.nat(10) }) },
);

test("through drops, duplicates, reconnects and reloads, every client ends with the server's state", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 80, size: "max" }), event, async (steps, last) => {
      const server = startServer();
      const clients = [startClient(server), startClient(server), startClient(server)];
      const away = new Set<number>();
      for (const next of steps) {
        await tick();
        if ("emit" in next) server.emit(next.emit);
        else if ("reload" in next) server.reload(next.reload);
        else if ("deliver" in next) clients[next.deliver].deliver(next.count, next.copies);
        else if ("disconnect" in next) clients[away.add(next.disconnect) && next.disconnect].disconnect();
        else {
          away.delete(next.reconnect);
          clients[next.reconnect].reconnect();
        }
      }
      for (const index of away) clients[index].reconnect();
      // Only a later event can show that one was dropped.
      server.emit(last);
      for (const client of clients) {
        await client.settle();
        expect(client.snapshot()).toEqual(server.snapshot());
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("a client that returns gets exactly what it missed, or a snapshot after too much or after a reload", async () => {
  const server = startServer();
  const client = startClient(server);
  await client.settle();
  async function whileAway(happen) {
    client.disconnect();
    happen();
    client.reconnect();
    await client.settle();
    expect(client.snapshot()).toEqual(server.snapshot());
    return client.seen;
  }
  const say = (...texts) => texts.forEach((text) => server.emit(message("item/completed", "a", text)));

  expect(await whileAway(() => say("one", "two"))).toEqual({ snapshots: 1, events: [1, 2] });
  expect(await whileAway(() => say("three"))).toEqual({ snapshots: 1, events: [1, 2, 3] });
  expect(await whileAway(() => say(LARGE, LARGE))).toEqual({ snapshots: 2, events: [1, 2, 3] });
  expect(await whileAway(() => server.reload(5))).toEqual({ snapshots: 3, events: [1, 2, 3] });
});
