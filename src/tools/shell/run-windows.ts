import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunCommand } from "./command.ts";
import { WINDOWS_SYSTEM } from "./shells.ts";

/** How long output may trail the exit, when a background child keeps the pipes open. */
const DRAIN_MS = 250;

/** Node puts the shell in a job object, which ends it with the owner. */
export const runWindows: RunCommand = async ({ shell, args, cwd, env }, onOutput, signal) => {
  const child = spawn(shell, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"], windowsHide: true });
  const pipes = [child.stdout, child.stderr] as Socket[];
  for (const pipe of pipes) pipe.setEncoding("utf8").on("data", onOutput);
  const closed = new Promise((resolve) => child.on("close", resolve));
  const stop = (): void => {
    const taskkill = join(WINDOWS_SYSTEM, "taskkill.exe");
    execFile(taskkill, ["/pid", String(child.pid), "/t", "/f"], { windowsHide: true }, () => child.kill());
  };
  signal.addEventListener("abort", stop);
  try {
    await once(child, "exit");
  } finally {
    signal.removeEventListener("abort", stop);
  }
  await Promise.race([closed, sleep(DRAIN_MS)]);
  for (const pipe of pipes) pipe.off("data", onOutput).resume().unref();
  signal.throwIfAborted();
  return child.exitCode ?? 1;
};
