import * as fc from "fast-check";
import { expect, test } from "vitest";
import { pagingProperty } from "./random-pages.ts";

test("a client that joins at any point and pages back has the whole thread, in order", async () => {
  await expect(fc.assert(pagingProperty(), { seed: 1, numRuns: 100, endOnFailure: true })).resolves.toBeUndefined();
}, 300_000);
