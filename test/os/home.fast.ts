import { homedir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { codeModeHome } from "../../src/os/home.ts";

test.each([
  ["", path.join(homedir(), ".code-mode")],
  ["~/my threads", path.join(homedir(), "my threads")],
  ["~other", path.resolve("~other")],
])("CODE_MODE_HOME=%j is %s", (given, folder) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("CODE_MODE_HOME", given);
  expect(codeModeHome()).toBe(folder);
});
