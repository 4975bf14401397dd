import { setImmediate } from "node:timers/promises";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Budget, UNPRICED_TOKENS } from "../../src/agent/budget.ts";
import { budgeted } from "../../src/agent/context/budgeted.ts";
import { sdkModel } from "../../src/models/sdk-model.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";

const signal = new AbortController().signal;
const FLAT = [{ above: 0, input: 10, output: 10, cacheRead: 1, cacheWrite: 10 }];
const demand = { price: FLAT, inputTokens: 1000, outputTokens: 1000 };
const used = (inputTokens, outputTokens = 0) => ({ inputTokens, cachedInputTokens: 0, outputTokens });

const share = fc.integer({ min: 0, max: 100 }).map((percent) => percent / 100);
const rate = fc.integer({ min: 1, max: 10_000 }).map((cents) => cents / 100);
const rates = fc.record({ input: rate, output: rate, cacheRead: rate, cacheWrite: rate });
const anyTry = fc.record({
  outcome: fc.constantFrom("finished", "finished", "length", "refused", "broken", "malformed", "fatal"),
  input: share,
  output: share,
  cached: share,
  written: share,
  ticks: fc.nat(3),
});
const anySpender = fc.record({
  price: fc.option(
    fc.tuple(rates, rates, fc.integer({ min: 1, max: 20_000 })).map(([low, high, above]) => [
      { ...low, above: 0 },
      { ...high, above },
    ]),
    { nil: undefined },
  ),
  maxOutputTokens: fc.option(fc.integer({ min: 100, max: 64_000 }), { nil: undefined }),
  sizes: fc.array(fc.integer({ min: 1, max: 20_000 }), { minLength: 1, maxLength: 6 }),
  tries: fc.array(anyTry, { minLength: 1, maxLength: 8 }),
});

/** A provider that keeps its own books, behind our real retry loop. It may count up to a token for each byte. */
function providerOf({ price, maxOutputTokens, tries }, bill) {
  let count = 0;
  async function* reply({ prompt, maxOutputTokens: cap }) {
    const { outcome, ticks, ...shares } = tries[count++ % tries.length];
    for (let tick = 0; tick < ticks; tick++) await setImmediate();
    if (outcome === "refused" || outcome === "fatal") throw new Error(outcome);
    const limit = cap ?? maxOutputTokens ?? 128_000;
    const bytes = prompt[0].content[0].text.length;
    // A reply that breaks off has no figures, so the truth here is the usual four bytes a token.
    const isBroken = outcome === "broken";
    const total = Math.max(1, Math.floor(isBroken ? bytes / 4 : bytes * shares.input));
    const output = isBroken ? 1 : outcome === "length" ? limit : Math.floor(limit * shares.output);
    const cacheRead = isBroken ? 0 : Math.floor(total * shares.cached);
    const cacheWrite = isBroken ? 0 : Math.floor((total - cacheRead) * shares.written);
    const tier = price?.[total > price[1].above ? 1 : 0];
    const plain = total - cacheRead - cacheWrite;
    bill.tokens += total + output;
    // Without figures the tier cannot be known either, so such a reply is billed at the cheaper one.
    if (isBroken && tier) bill.cost += Math.min(...price.map((each) => total * each.input + each.output)) / 1e6;
    else if (tier)
      bill.cost +=
        (plain * tier.input + cacheRead * tier.cacheRead + cacheWrite * tier.cacheWrite + output * tier.output) / 1e6;
    yield { type: "text-delta", id: "0", delta: "Hi" };
    if (isBroken) throw new Error(outcome);
    const usage = { inputTokens: { total, cacheRead, cacheWrite }, outputTokens: { total: output } };
    const raw = outcome === "malformed" ? "MALFORMED_FUNCTION_CALL" : undefined;
    yield { type: "finish", finishReason: { unified: outcome === "length" ? "length" : "stop", raw }, usage };
  }
  return sdkModel(
    {
      id: "test/model",
      known: { window: 1e6, price, maxOutputTokens },
      window: async () => 1e6,
      dialect: { sdk: { doStream: async (options) => ({ stream: ReadableStream.from(reply(options)) }) } },
      diagnose: ({ message }) => ({
        code: "model_failed",
        cause: message,
        remedy: "",
        retries: message === "fatal" ? 0 : 2,
      }),
    },
    { firstRetryMs: 0, longestRetryMs: 1, stallMs: 60_000 },
  );
}

test("whatever the prices, sizes and failures, those who share a budget never spend past it", async () => {
  const limits = fc.record({ cost: rate.map((each) => each / 20), tokens: fc.oneof(fc.constant(0), fc.nat(300_000)) });
  const seen = { stopped: 0, finished: 0, extended: 0 };
  await fc.assert(
    fc.asyncProperty(
      limits,
      fc.array(anySpender, { minLength: 1, maxLength: 4 }),
      fc.nat(2),
      async (limit, spenders, yeses) => {
        const [bill, allowed] = [{ cost: 0, tokens: 0 }, { ...limit }];
        const expectWithin = () => {
          expect(bill.cost).toBeLessThanOrEqual(allowed.cost + 1e-9);
          expect(bill.tokens).toBeLessThanOrEqual(allowed.tokens || Infinity);
        };
        const budget = new Budget(
          () => limit,
          async ({ more }) => {
            expectWithin();
            if (yeses-- <= 0) return false;
            const measure = more.startsWith("$") ? "cost" : "tokens";
            allowed[measure] += limit[measure];
            seen.extended++;
            return true;
          },
        );
        const spend = async (spender) => {
          const model = budgeted(providerOf(spender, bill), budget, () => {});
          for (const size of spender.sizes) {
            const messages = [{ role: "user", content: [{ type: "text", text: "x".repeat(size) }] }];
            await model
              .respond({ instructions: "", messages, tools: [], cacheKey: "" }, () => {}, signal)
              .then(
                () => seen.finished++,
                (error) => {
                  if (error.code === "over_budget") seen.stopped++;
                  else if (error.code !== "model_failed") throw error;
                },
              );
          }
        };
        await Promise.all(spenders.map(spend));
        expectWithin();
      },
    ),
    { seed: 13, numRuns: 300 },
  );
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(50);
});

test("a reply that ends in a fault is charged its provider's figures, on each try", async () => {
  const tries = [{ outcome: "malformed", input: 1, output: 1, cached: 0, written: 0, ticks: 0 }];
  const [bill, reported] = [{ cost: 0, tokens: 0 }, []];
  const budget = new Budget(
    () => ({ cost: 1, tokens: 10_000 }),
    async () => false,
  );
  const provider = providerOf({ price: undefined, maxOutputTokens: 6000, tries }, bill);
  const model = budgeted(provider, budget, (spent) => reported.push(spent.inputTokens + spent.outputTokens));
  const messages = [{ role: "user", content: [{ type: "text", text: "Go" }] }];
  const reply = model.respond({ instructions: "", messages, tools: [], cacheKey: "" }, () => {}, signal);
  await expect(reply).rejects.toMatchObject({ code: "over_budget" });
  expect(reported).toEqual([6002, bill.tokens - 6002]);
});

test("a request that does not fit waits for those in flight, and alone is capped", async () => {
  const budget = new Budget(
    () => ({ cost: 20, tokens: 3500 }),
    async () => false,
  );
  const first = await budget.reserve(demand, signal);
  expect(first.outputCap).toBeUndefined();
  const stop = new AbortController();
  const [stopped, second] = [budget.reserve(demand, stop.signal), budget.reserve(demand, signal)];
  expect(await Promise.race([second, setImmediate("waits")])).toBe("waits");
  stop.abort(new Error("Stopped"));
  await expect(stopped).rejects.toThrow("Stopped");
  first.settle(used(1000, 900));
  expect((await second).outputCap).toBe(600);
});

test("by default only models that have no price, or are free, are limited in tokens", async () => {
  const budget = new Budget(
    () => ({ cost: 1000, tokens: 0 }),
    async () => false,
  );
  (await budget.reserve(demand, signal)).settle(used(UNPRICED_TOKENS));
  const free = { ...demand, price: [{ above: 0, input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }] };
  (await budget.reserve(free, signal)).settle(used(UNPRICED_TOKENS));
  await budget.reserve(demand, signal).then((reservation) => reservation.settle());
  await expect(budget.reserve({ ...demand, price: undefined }, signal)).rejects.toThrow(/budget of 20,000,000 tokens/);
});

test("a model that repeats a call for the same result is told, and then stopped", async () => {
  const owner = await startMemoryOwner();
  const turn = await (await owner.newThread()).send("Go");
  let request = await owner.step(await owner.model.next(), "text(1)");
  expect(request.sent).not.toContain("same call");
  // A cycle of two calls is no way round.
  for (const source of ["text(2)", "text(1)", "text(2)", "text(1)", "text(2)", "text(1)", "text(2)", "text(1)"])
    request = await owner.step(request, source);
  expect(request.sent).toContain("same call to exec 2 times, and got the same result");
  request.exec("text(2)");
  expect((await turn.outcome).error.message).toMatch(/same call 5 times, with the same result/);
});

test("the spacing and order of its arguments do not make a call new", async () => {
  const owner = await startMemoryOwner();
  await (await owner.newThread()).send("Go");
  owner.write("a", "text");
  (await owner.model.next()).call("read_file", '{"path":"a","start_line":1}');
  (await owner.model.next()).call("read_file", '{ "start_line": 1, "path": "a" }');
  expect((await owner.model.next()).sent).toContain("same call to read_file 2 times");
});

test("a call whose result changes, or that follows new work, is no repeat", async () => {
  const owner = await startMemoryOwner();
  await (await owner.newThread()).send("Go");
  let request = await owner.model.next();
  for (let n = 0; n < 6; n++) request = await owner.step(request, 'store("n", (load("n") ?? 0) + 1); text(load("n"))');
  for (let n = 0; n < 6; n++) request = await owner.step(await owner.step(request, `text(${n})`), 'text("tests pass")');
  expect(request.sent).not.toContain("same call");
});
