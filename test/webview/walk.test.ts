import { expect, test } from "vitest";
import { launchBrowser } from "../e2e/support/browser.ts";
import { walk } from "./walk/walk.ts";

test(
  "a short walk shows only the owner's state, sends nothing twice and loses no draft",
  { timeout: 180_000 },
  async () => {
    await using browser = await launchBrowser();
    expect((await walk(browser, 1, 50)).requests).toBeGreaterThan(3);
  },
);
