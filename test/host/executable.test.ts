import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { type BundleName, BUNDLE_FLAGS, RUNNER_FLAG } from "../../host/bundles.ts";
import { HOST_BINARY } from "../support/remote-host.ts";

const ARGUMENT = { supervisor: "--version", runner: RUNNER_FLAG };

function refusesCache(bundle: BundleName, flags: string[]) {
  const args = [`--node-options=${[...flags, "--warnings"].join(" ")}`, ARGUMENT[bundle]];
  return spawnSync(HOST_BINARY, args, { encoding: "utf8" }).stderr.includes("refused its code cache");
}

test("each bundle's code cache fits the flags that it is started with, and not the other's", () => {
  const { supervisor, runner } = BUNDLE_FLAGS;
  expect([refusesCache("supervisor", supervisor), refusesCache("runner", runner)]).toEqual([false, false]);
  expect(refusesCache("runner", supervisor)).toBe(true);
});

test("the environment cannot give the host flags", () => {
  const env = { ...process.env, NODE_OPTIONS: "--no-such-flag" };
  expect(spawnSync(HOST_BINARY, ["--version"], { env }).status).toBe(0);
});
