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

test("a shared job serves those who ask before it begins, and nobody who asks later", async () => {
  const queue = new Mutex();
  const [began, first] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  let runs = 0;
  const scan = async () => {
    const run = ++runs;
    began.resolve();
    await first.promise;
    return run;
  };
  const early = [queue.share("scan", scan), queue.share("scan", scan)];
  await began.promise;
  const late = [queue.share("scan", scan), queue.share("other", scan), queue.share("scan", scan)];
  first.resolve();
  expect(await Promise.all([...early, ...late])).toEqual([1, 1, 2, 3, 2]);
});
