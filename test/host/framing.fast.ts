import { PassThrough } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Budget } from "../../host/core/budget.ts";
import { Store } from "../../host/core/store.ts";
import { VERSION } from "../../src/base/version.ts";
import { connectJsonRpc } from "../../src/cells/wires/jsonrpc.ts";
import { HOST_LIMITS } from "../../src/protocol/host/limits.ts";
import { lineLink } from "../../src/protocol/host/link.ts";
import { chunkWrites, WriteAssembler } from "../../src/protocol/host/store.ts";
import { HOST_PROTOCOL } from "../../src/protocol/host/wire.ts";
import { openSession } from "./harness.ts";

const text = fc.string({ unit: "binary" });
const write = fc.record({ key: fc.constantFrom("a", "b", "c", ""), json: fc.option(text) });

test("messages survive any split of their bytes", () =>
  fc.assert(
    fc.asyncProperty(fc.array(text), fc.integer({ min: 1, max: 9 }), async (values, step) => {
      const sent = values.map((value) => JSON.stringify(value));
      const input = new PassThrough();
      const received: string[] = [];
      const ended = new Promise((resolve) =>
        lineLink(input, new PassThrough(), 1e4).listen((line) => received.push(line), resolve),
      );
      const bytes = Buffer.from(sent.map((line) => `${line}\n`).join(""));
      for (let at = 0; at < bytes.length; at += step) input.write(bytes.subarray(at, at + step));
      input.end();
      await ended;
      expect(received).toEqual(sent);
    }),
    { seed: 1 },
  ));

test("writes survive chunking, and no chunk splits a character", () =>
  fc.assert(
    fc.property(fc.array(write), fc.integer({ min: 2, max: 12 }), (writes, size) => {
      const assembler = new WriteAssembler();
      const chunks = [...chunkWrites(writes, size)];
      expect(chunks.flatMap((chunk) => chunk.writes).filter(({ json }) => json && !json.isWellFormed())).toEqual([]);
      expect(chunks.map((chunk) => assembler.add(chunk)).filter(Boolean)).toEqual([writes]);
    }),
    { seed: 1 },
  ));

test("a snapshot reads like a copy made at its start", () =>
  fc.assert(
    fc.property(fc.array(fc.array(write)), (commits) => {
      const [store, model] = [new Store(new Budget(1e9)), new Map()];
      const taken = commits.map((writes) => {
        const pair = { snapshot: store.snapshot(), copy: new Map(model) };
        store.commit(writes);
        for (const { key, json } of writes) {
          if (json === null) model.delete(key);
          else model.set(key, json);
        }
        return pair;
      });
      for (const { snapshot, copy } of taken)
        expect(new Map(snapshot.keys().map((key) => [key, snapshot.get(key)]))).toEqual(copy);
    }),
    { seed: 1 },
  ));

test("a replaced value counts against the host until the last snapshot that holds it is released", () => {
  const store = new Store(new Budget(250));
  const overwrite = () => store.commit([{ key: "k", json: "1".repeat(99) }]);
  overwrite();
  const readers = [store.snapshot(), store.snapshot()];
  overwrite();
  overwrite();
  store.snapshot();
  for (const reader of readers) {
    expect(overwrite).toThrow(/all of a host's stores/);
    reader.release();
  }
  expect(overwrite()).toHaveLength(1);
});

/** A host that opens a session properly, and answers a cell with whatever `misbehave` gives. */
function connectToMock(protocol: number, misbehave: (id: number) => string = () => "") {
  const [toHost, toClient] = [new PassThrough(), new PassThrough()];
  const host = lineLink(toHost, toClient, 1e6);
  const results = { initialize: { protocol, version: "9.9.9", capabilities: [] }, "session/open": { sessionId: "s" } };
  host.listen(
    (line) => {
      const { id, method } = JSON.parse(line);
      host.send(method in results ? JSON.stringify({ jsonrpc: "2.0", id, result: results[method] }) : misbehave(id));
    },
    () => {},
  );
  return connectJsonRpc(lineLink(toClient, toHost, 10_000), new AbortController().signal);
}

test("a host of another protocol is refused, with both versions named", async () => {
  await expect(connectToMock(HOST_PROTOCOL + 1)).rejects.toThrow(new RegExp(`${VERSION}.*9\\.9\\.9`));
});

test.each([
  ["text that is not JSON", () => "hello"],
  ["JSON that is not JSON-RPC", () => "null"],
  ["a message over the cap", () => "x".repeat(20_000)],
  ["a flood", () => '{"jsonrpc":"2.0","id":0,"method":"none"}\n'.repeat(HOST_LIMITS.peerQueuedMessages + 1).trim()],
  ["an outcome of the wrong shape", (id) => JSON.stringify({ jsonrpc: "2.0", id, result: { state: "completed" } })],
  [
    "an event of the wrong shape",
    () => JSON.stringify({ jsonrpc: "2.0", method: "session/events", params: { events: [1] } }),
  ],
])("a host that sends %s is dropped", async (_, misbehave) => {
  const session = await openSession(await connectToMock(HOST_PROTOCOL, misbehave));
  await expect(session.run("text(1)")).rejects.toMatchObject({ code: "host_lost" });
  expect(session.losses).toHaveLength(1);
});
