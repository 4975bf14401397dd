import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Calls } from "../../host/core/calls.ts";

const [MAX_OPEN, ASSURED] = [4, 2];

test("a call waits only while its session is full and its own cell has its share, and a cell's calls keep their order", () => {
  const step = fc.tuple(fc.constantFrom("add", "add", "answer", "cancel"), fc.nat(2));
  const property = fc.property(fc.array(step, { minLength: 40, maxLength: 80 }), (steps) => {
    const newCell = () => ({ made: 0, open: [] as number[], lastSequence: 0, addText: async () => {}, settle() {} });
    const cells = [newCell(), newCell(), newCell()];
    const total = () => cells.reduce((sum, { open }) => sum + open.length, 0);
    const sent = cells.map(() => 0);
    const calls = new Calls<any>(MAX_OPEN, ASSURED, {
      called({ id, cellId, sequence }) {
        const { open } = cells[Number(cellId)];
        expect([total() < MAX_OPEN || open.length < ASSURED, sequence]).toEqual([true, ++sent[Number(cellId)]]);
        open.push(id);
      },
      callCancelled() {},
    });
    for (const [action, at] of steps) {
      const cell = cells[at];
      if (action === "add") calls.add(cell, { cellId: `${at}`, sequence: ++cell.made, tool: {}, inputJson: undefined });
      else if (action === "answer") calls.answer(cell.open.shift() ?? 0, { json: "1" });
      else {
        [cells[at], sent[at]] = [newCell(), 0];
        calls.cancel(cell);
      }
      const waiting = cells.filter(({ made, lastSequence }) => lastSequence < made);
      expect(waiting.filter(({ open }) => total() < MAX_OPEN || open.length < ASSURED)).toEqual([]);
    }
  });
  void fc.assert(property, { seed: 1, numRuns: 30 });
});
