import { expect, test } from "vitest";
import { playRandomHistories } from "./random-history.ts";

test("after any history, no version of the person's is lost, and undoing all of it leaves just their changes", async () => {
  expect(await playRandomHistories(40, 2)).toBeGreaterThan(100);
}, 600_000);
