import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { startMockModel } from "../../support/mock-model.ts";
import { play } from "./scripted.ts";
import { MODES, runScripted, TASKS } from "./tasks.ts";

test.each(TASKS)(
  "$name: both scripts pass the checker, and a model that only says so does not",
  async (task) => {
    for (const mode of MODES) {
      const { failure, usage } = await runScripted(task, mode);
      expect(failure).toBeUndefined();
      expect(usage.cachedInputTokens).toBeGreaterThan(0);
    }
    const idle = await runScripted({ ...task, servers: [], direct: async () => "Done." }, "direct");
    expect([idle.usage.requests, idle.failure]).toEqual([1, expect.any(String)]);
  },
  120_000,
);

test("the live command takes its model from the key that is present, and reports a failed task", async () => {
  await using model = await startMockModel();
  const task = TASKS.find(({ name }) => name.includes("audit"));
  const played = play(model, task.codeMode).then(() => play(model, async () => "None."));
  const args = [path.join(import.meta.dirname, "live.ts"), "--base-url", model.url, "--task", "audit"];
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, OPENAI_API_KEY: "from-the-environment" };
  const { code, stdout } = await promisify(execFile)(process.execPath, args, { env }).catch((error) => error);
  expect(stdout).toMatch(/codeMode +passed +2 .*\n +direct +FAILED +1 /);
  expect([code, model.requests[0].headers.authorization]).toEqual([1, "Bearer from-the-environment"]);
  await played;
}, 120_000);
