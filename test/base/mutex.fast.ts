import { expect, test } from "vitest";
import { Mutex } from "../../src/base/mutex.ts";

test("a job starts when the one before it has ended, even by failing", async () => {
  const queue = new Mutex();
  const [began, first] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const started: string[] = [];
  const failing = queue.run(() => {
    started.push("first");
    began.resolve();
    return first.promise;
  });
  const next = queue.run(() => started.push("second"));
  await began.promise;
  expect([started, queue.isFree]).toEqual([["first"], false]);

  first.reject(new Error("broken"));
  await expect(failing).rejects.toThrow("broken");
  await queue.settled();
  expect([await next, queue.isFree]).toEqual([2, true]);
});
