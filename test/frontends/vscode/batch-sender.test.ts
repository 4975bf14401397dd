import { expect, test, vi } from "vitest";
import { batchSender } from "../../../src/frontends/vscode/batch-sender.ts";

test("what is sent while a batch is on its way follows in order, in batches of a bounded size", async () => {
  const arrived = Promise.withResolvers<void>();
  const batches: number[][] = [];
  const send = batchSender<number>((batch) => {
    batches.push(batch);
    return arrived.promise;
  });
  const numbers = Array.from({ length: 1501 }, (_, n) => n);
  const sent = Promise.all(numbers.map((n) => send([n])));
  expect(batches).toEqual([[0]]);
  arrived.resolve();
  await sent;
  expect(batches.map(({ length }) => length)).toEqual([1, 1000, 500]);
  expect(batches.flat()).toEqual(numbers);
});

test("a batch that fails does not stop the next", async () => {
  const deliver = vi.fn<(batch: string[]) => Promise<void>>().mockRejectedValueOnce(new Error("gone"));
  const send = batchSender<string>(deliver);
  await expect(send(["first"])).rejects.toThrow("gone");
  await send(["second"]);
  expect(deliver).toHaveBeenLastCalledWith(["second"]);
});
