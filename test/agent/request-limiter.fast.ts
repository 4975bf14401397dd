import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Budget } from "../../src/agent/budget.ts";
import { RequestLimiter } from "../../src/agent/context/request-limiter.ts";

const NEVER = new AbortController().signal;
const requestFor = (instructions = "") => ({ instructions, messages: [], tools: [], cacheKey: "key" });

/** A provider whose requests are held until the test answers, refuses or fails them. */
function setUp(setting: number) {
  const limiter = new RequestLimiter(() => setting);
  const open: { stream(): void; end(outcome: string): void }[] = [];
  const backingOff: (() => void)[] = [];
  const model = limiter.wrap({
    id: "model",
    async respond(request, onProgress, signal) {
      for (;;) {
        signal.throwIfAborted();
        const { promise, resolve: end } = Promise.withResolvers<string>();
        const held = { stream: () => onProgress({ type: "text", delta: "a" }), end };
        open.push(held);
        expect(open.length).toBeLessThanOrEqual(setting);
        const outcome = await promise;
        open.splice(open.indexOf(held), 1);
        if (outcome === "fail") throw new Error("Failed");
        if (outcome === "answer") return { content: [], stop: "finished" };
        onProgress({ type: "retry", cause: "429", delayMs: 0, isRateLimit: true });
        await new Promise<void>((resolve) => backingOff.push(resolve));
        await request.beforeRetry();
      }
    },
  } as any);
  const send = (instructions = "", signal = NEVER) =>
    model
      .respond(requestFor(instructions), () => {}, signal)
      .then(
        () => "answered",
        (error) => (signal.aborted ? "stopped" : error.message),
      );
  async function endAll(outcome: string) {
    for (const request of open) request.end(outcome);
    await setImmediate();
    for (const retry of backingOff.splice(0)) retry();
    await setImmediate();
  }
  return { limiter, open, backingOff, send, endAll };
}

test("a rate limit halves the requests in flight, and successes bring them back", async () => {
  const { open, send, endAll } = setUp(8);
  for (let sent = 0; sent < 60; sent++) void send();
  await setImmediate();
  const inFlight = [open.length];
  for (const outcome of ["limit", "limit", ...Array(7).fill("answer")]) {
    await endAll(outcome);
    inFlight.push(open.length);
  }
  expect(inFlight).toEqual([8, 4, 2, 3, 4, 5, 6, 7, 8, 8]);
});

test("of requests that share a long prefix, one goes first until its reply begins", async () => {
  const { open, send, endAll } = setUp(8);
  for (const prefix of "aaabb") void send(prefix.repeat(5000));
  await setImmediate();
  expect(open).toHaveLength(2);
  open[0].stream();
  await setImmediate();
  expect(open).toHaveLength(4);
  await endAll("fail");
  expect(open).toHaveLength(1);
});

test("whatever happens, the bound holds, every request ends and no slot is lost", async () => {
  const step = fc.tuple(
    fc.constantFrom("send", "send", "send", "answer", "limit", "fail", "retry", "stop"),
    fc.nat(20),
  );
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 6 }),
    fc.array(step, { size: "+1" }),
    async (setting, steps) => {
      const { limiter, open, backingOff, send, endAll } = setUp(setting);
      const callers = [new AbortController(), new AbortController(), new AbortController()];
      const outcomes: Promise<string>[] = [];
      for (const [action, at] of steps) {
        const before = new Set(open);
        if (action === "send") outcomes.push(send(String(at % 4).repeat(at % 2 ? 5000 : 1), callers[at % 3].signal));
        else if (action === "retry") backingOff.splice(at % backingOff.length, 1)[0]?.();
        else if (action === "stop") callers.splice(at % 3, 1, new AbortController())[0].abort();
        else open[at % open.length]?.end(action);
        await setImmediate();
        const isNew = open.some((request) => !before.has(request));
        expect(isNew ? open.length : 0).toBeLessThanOrEqual(limiter.bound);
      }
      while (open.length + backingOff.length > 0) await endAll("answer");
      for (const outcome of await Promise.all(outcomes)) expect(outcome).toMatch(/^(answered|stopped|Failed)$/);
      for (let sent = 0; sent < 10; sent++) void send();
      await setImmediate();
      expect(open).toHaveLength(limiter.bound);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a fan-out gives way to another request that waits for room in the budget", async () => {
  const budget = new Budget(
    () => ({ cost: 1, tokens: 100_000 }),
    async () => false,
  );
  const demand = { price: undefined, inputTokens: 1000, outputTokens: 90_000 };
  const running = await budget.reserve({ ...demand, sharedBy: 8 }, NEVER);
  const order: string[] = [];
  const reserve = async (name: string, sharedBy?: number) => {
    const { settle } = await budget.reserve({ ...demand, sharedBy }, NEVER);
    order.push(name);
    settle();
  };
  const both = Promise.all([reserve("own"), reserve("sibling", 8)]);
  await setImmediate();
  running.settle();
  await both;
  expect([running.outputCap, order]).toEqual([16_000, ["own", "sibling"]]);
});
