import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { plainLauncher } from "../../../src/sandbox/launch/plain-launcher.ts";
import { launcherContract } from "./contract.ts";
import { BIN_DIR, start } from "./support.ts";

launcherContract(() => {
  const cwd = mkdtempSync(join(tmpdir(), "code-mode-shell-"));
  return { cwd, launcher: plainLauncher(BIN_DIR), [Symbol.asyncDispose]: () => rm(cwd, { recursive: true }) };
});

test("without the terminal library, a terminal is refused and pipes still work", async () => {
  const launcher = plainLauncher(import.meta.dirname);
  await expect(start(launcher, "true", { tty: true })).rejects.toThrow(/without tty/);
  expect(await (await start(launcher, "true")).exited).toBe(0);
});
