import { expect, test, vi } from "vitest";
import { retryWhileHeld, retryWhileHeldSync } from "../../src/os/held-files.ts";

/** A change that fails with each of these codes, and then works. */
const failing = (...codes: string[]) =>
  vi.fn<() => void>(() => {
    const code = codes.shift();
    if (code) throw Object.assign(new Error(code), { code });
  });

const RETRIES = [retryWhileHeld, async (change, instead) => retryWhileHeldSync(change, instead)];

test.for(RETRIES)("a file that is let go needs no other way (%#)", async (retry) => {
  const [change, instead] = [failing("EPERM", "EBUSY"), failing()];
  await Promise.try(retry, change, instead);
  expect([change.mock.calls.length, instead.mock.calls.length]).toEqual([3, 0]);
});

test("any other failure is not tried again", async () => {
  const [change, instead] = [failing("ENOSPC"), failing()];
  await expect(retryWhileHeld(change, instead)).rejects.toThrow("ENOSPC");
  expect([change.mock.calls.length, instead.mock.calls.length]).toEqual([1, 0]);
});
