import * as fc from "fast-check";
import { expect, test } from "vitest";
import { comesToRest } from "./random-moves.ts";

test("whatever is done to a thread, in any order, it comes to rest with nothing open and no effect made twice", async () => {
  await expect(fc.assert(comesToRest(), { seed: 1, numRuns: 3, endOnFailure: true })).resolves.toBeUndefined();
}, 120_000);
