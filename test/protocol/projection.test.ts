import * as fc from "fast-check";
import { expect, test } from "vitest";
import { AppClient } from "../../src/protocol/app-client.ts";
import { ThreadProjection } from "../../src/protocol/projection.ts";
import { EMPTY_SNAPSHOT, fromSnapshot, reduce, toSnapshot } from "../../src/protocol/reducer.ts";

const id = fc.constantFrom("a", "b", "c");
const message = (itemId, text) => ({ turnId: null, item: { type: "agentMessage", id: itemId, text } });
const event = fc.oneof(
  id.map((itemId) => ({ method: "item/started", params: message(itemId, "") })),
  id.map((itemId) => ({ method: "item/completed", params: message(itemId, "whole") })),
  fc
    .tuple(id, fc.string())
    .map(([itemId, delta]) => ({ method: "item/agentMessage/delta", params: { itemId, delta } })),
  fc.tuple(id, id).map(([key, gone]) => ({ method: "store/changed", params: { written: [{ key }], removed: [gone] } })),
);
const step = fc.record({ event, copies: fc.constantFrom(1, 1, 1, 0, 2), answerNow: fc.boolean() });

test("through dropped events, repeated events and late snapshots, a client ends with the server's state", async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 40 }), event, async (steps, last) => {
      const server = fromSnapshot(EMPTY_SNAPSHOT);
      const answers = [];
      const client = new AppClient((request) =>
        answers.push({ id: request.id, result: { snapshot: toSnapshot(server) } }),
      );
      const answer = async () => {
        client.receive(answers.splice(0));
        await new Promise(setImmediate);
      };
      let seen;
      const listener = { reset: (state) => (seen = state), changed() {}, failed: (error) => expect.unreachable(error) };
      void new ThreadProjection(client, "thread", listener).refetch();

      for (const { event: next, copies, answerNow } of [...steps, { event: last, copies: 1, answerNow: false }]) {
        reduce(server, next);
        const numbered = { ...next, params: { ...next.params, threadId: "thread", seq: server.seq } };
        client.receive(Array.from({ length: copies }, () => numbered));
        if (answerNow) await answer();
      }
      while (answers.length > 0) await answer();
      expect(toSnapshot(seen)).toEqual(toSnapshot(server));
    }),
    { seed: 1 },
  );
});
