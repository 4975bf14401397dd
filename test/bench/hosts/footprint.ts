// What a host costs to start and to keep. Each sample has a new host, on gRPC, and no other is running.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { BUNDLE_FLAGS } from "../../../host/bundles.ts";
import { type BenchOptions, ms, print, range, sizesFor, takeTurns, time, verdict } from "../table.ts";
import { check, checkAnew, codexBare, ours, oursBare, type StartSide } from "./sides.ts";
import { memoryMib } from "./usage.ts";

const SETTLE_MS = 500;

async function firstResult(start: StartSide) {
  const began = performance.now();
  await using host = await start();
  await checkAnew(await host.open());
  return performance.now() - began;
}

const bareNode = (...flags: string[]) =>
  once(spawn(process.execPath, [...flags, "--eval", ""], { stdio: "ignore", env: {} }), "exit");

async function idleMemory(start: StartSide) {
  await using host = await start();
  await checkAnew(await host.open());
  await sleep(SETTLE_MS);
  return memoryMib(host.pid);
}

async function waitingMemory(start: StartSide, cells: number) {
  await using host = await start();
  const [allWaiting, opened] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  let waiting = 0;
  async function gate(n: number) {
    if (++waiting === cells) allWaiting.resolve();
    return opened.promise.then(() => n);
  }
  const session = await host.open({ gate });
  const ended = Promise.all(range(cells, (n) => check(session, `text(await tools.gate(${n}))`, n)));
  await Promise.race([allWaiting.promise, ended]);
  await sleep(SETTLE_MS);
  const memory = memoryMib(host.pid);
  opened.resolve();
  await ended;
  return memory;
}

export async function benchFootprint({ seed, quick }: BenchOptions) {
  const sides = [ours, oursBare, codexBare];
  const cells = sizesFor(seed)(50);
  const mib = (value: number) => `${value.toFixed(0)} MiB`;
  const twoNodes = (flags: string[]) => () => time(() => bareNode().then(() => bareNode(...flags)));
  const starters = [twoNodes([]), twoNodes(BUNDLE_FLAGS.runner), ...sides.map((side) => () => firstResult(side))];

  print("Median", "ours", "ours on gRPC", "Codex");
  const [nodes, floor, ...starts] = await takeTurns(starters, quick ? 5 : 15, (start) => start());
  print("start to the first cell's result", ...starts.map(ms));
  print("two bare Node starts", ms(nodes));
  print("the second with a runner's flags", ms(floor));
  const idle = await takeTurns(sides, quick ? 1 : 3, idleMemory);
  print("memory, idle", ...idle.map(mib));
  const waiting = await takeTurns(sides, quick ? 1 : 3, (side) => waitingMemory(side, cells));
  print(`memory, ${cells} waiting cells`, ...waiting.map(mib));

  const worstOfOurs = (values: number[]) => Math.max(...values.slice(0, 2));
  const factor = worstOfOurs(starts) / nodes;
  verdict("a start within 1.5x of two bare Node starts", `${factor.toFixed(2)}x`, factor <= 1.5);
  verdict("at most 130 MiB idle", mib(worstOfOurs(idle)), worstOfOurs(idle) <= 130);
  verdict("at most 200 MiB with waiting cells", mib(worstOfOurs(waiting)), worstOfOurs(waiting) <= 200);
}
