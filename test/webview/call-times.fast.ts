import * as fc from "fast-check";
import { expect, test } from "vitest";
import { concurrencyOf } from "../../webview/state/call-times.ts";

const cell = { start: 1000, end: 1100 };
const call = (start: number, durationMs: number | null, status = "completed"): any => ({
  status,
  startedAtMs: cell.start + start,
  durationMs,
});

test("the time in tools and the most calls at once are what a count of every millisecond gives", async () => {
  const periods = fc.array(fc.tuple(fc.nat(49), fc.nat(50)), { minLength: 1 });
  const property = fc.property(periods, (some) => {
    const levels = Array.from(
      { length: 100 },
      (_, ms) => some.filter(([at, took]) => at <= ms && ms < at + took).length,
    );
    expect(
      concurrencyOf(
        some.map(([at, took]) => call(at, took)),
        cell,
        10,
      ),
    ).toMatchObject({
      busyMs: levels.filter(Boolean).length,
      peak: Math.max(1, ...levels),
    });
  });
  await fc.assert(property, { seed: 1 });
});

test("a running call reaches to the present, and a denied one takes no time", () => {
  const calls = [call(0, null, "declined"), call(30, 10), call(35, 1), call(80, null, "inProgress")];
  expect(concurrencyOf(calls, cell, 4)).toEqual({ busyMs: 30, peak: 2, slices: [0, 2, 0, 1] });
});
