import { expect, test } from "vitest";
import { launchBrowser } from "../e2e/support/browser.ts";
import { walk } from "./walk/walk.ts";

test.for([2, 3])(
  "a long walk with seed %i shows only the owner's state, sends nothing twice and loses no draft",
  { timeout: 900_000 },
  async (seed) => {
    await using browser = await launchBrowser();
    const { requests, neverPressed } = await walk(browser, seed, 200);
    expect(requests).toBeGreaterThan(20);
    expect(neverPressed).toEqual([]);
  },
);
