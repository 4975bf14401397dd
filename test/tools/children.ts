import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { expect } from "vitest";

/** A zombie has ended; it only waits for a parent to notice. */
export function isRunning(pid) {
  try {
    return !execFileSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).trim().startsWith("Z");
  } catch (error) {
    if (error.status !== 1) throw error;
    return false;
  }
}
export const eventually = (check) => expect.poll(check, { timeout: 10_000 });

/** Starts children that are hard to end: a plain one, one deaf to SIGTERM, and an orphan in a group of its own. */
export const CHILDREN = `sleep 60 & echo $! > started; (trap '' TERM; exec sleep 60) & echo $! >> started
  (set -m; sleep 60 & echo $! >> started); echo $$ >> started; mv started pids`;

export async function childrenOf(folder) {
  await eventually(() => existsSync(folder.at("pids"))).toBe(true);
  return readFileSync(folder.at("pids"), "utf8").trim().split("\n");
}
