import * as fc from "fast-check";
import { expect, test } from "vitest";
import { History } from "../../src/journal/state/history.ts";

const callId = fc.constantFrom("a", "b", "c");
const step = fc.oneof(
  fc.constant((history) => history.add({ role: "user", content: [] })),
  fc.constant((history) => history.note("news")),
  fc.constant((history) => history.giveNotes()),
  callId.map((id) => (history) => history.add({ role: "tool", callId: id, name: "t", content: [], isError: false })),
  fc.uniqueArray(callId).map((ids) => (history) => {
    const content = ids.map((id) => ({ type: "toolCall", id, name: "t", inputJson: "{}" }));
    history.add({ role: "assistant", model: "m", content });
  }),
);

test("whatever records survive, each call is followed by exactly one result before anyone else speaks", async () => {
  await fc.assert(
    fc.property(fc.array(step, { maxLength: 30 }), (steps) => {
      const history = new History();
      for (const apply of steps) apply(history);
      history.add({ role: "user", content: [] });

      let [calls, results]: string[][] = [[], []];
      for (const message of history.messages) {
        if (message.role === "tool") {
          results.push(message.callId);
          continue;
        }
        expect(results.toSorted()).toEqual(calls.toSorted());
        calls = message.content.flatMap((part) => (part.type === "toolCall" ? [part.id] : []));
        results = [];
      }
    }),
    { seed: 1 },
  );
});
