import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Limiter } from "../../src/base/limiter.ts";

test("a caller with a thousand jobs waiting lets another's go next", async () => {
  const limiter = new Limiter(1);
  const [greedy, modest] = [new AbortController(), new AbortController()];
  const order: string[] = [];
  const run = (name: string, { signal }: AbortController) => limiter.run(async () => order.push(name), signal);
  await Promise.all([...Array.from({ length: 1000 }, () => run("greedy", greedy)), run("modest", modest)]);
  expect(order.indexOf("modest")).toBe(2);
});

test("whatever is queued and aborted, the limit holds, each caller's order is kept, and every slot comes back", async () => {
  const steps = fc.array(fc.record({ caller: fc.nat(3), aborts: fc.nat(9).map((roll) => roll === 0) }), {
    size: "medium",
  });
  const property = fc.asyncProperty(fc.integer({ min: 1, max: 4 }), steps, async (slots, jobs) => {
    const limiter = new Limiter(slots);
    const callers = Array.from({ length: 4 }, () => ({ stop: new AbortController(), ran: [] as number[] }));
    let [running, most] = [0, 0];
    const outcomes = jobs.map(({ caller, aborts }, index) => {
      const { stop, ran } = callers[caller];
      const outcome = limiter.run(async () => {
        ran.push(index);
        most = Math.max(most, ++running);
        await Promise.resolve();
        running--;
      }, stop.signal);
      if (aborts) stop.abort();
      return outcome.then(
        () => true,
        () => stop.signal.aborted,
      );
    });
    expect(await Promise.all(outcomes)).not.toContain(false);
    expect(most).toBeLessThanOrEqual(slots);
    for (const { ran } of callers) expect(ran).toEqual(ran.toSorted((a, b) => a - b));
    for (let taken = 0; taken < slots; taken++) {
      expect(limiter.isFull).toBe(false);
      void limiter.run(() => new Promise(() => {}), new AbortController().signal);
    }
    expect(limiter.isFull).toBe(true);
  });
  await fc.assert(property, { seed: 7 });
});
