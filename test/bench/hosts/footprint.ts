// What a host costs to start and to keep. Each sample has a new host, and no other is running.
import { setTimeout as sleep } from "node:timers/promises";
import { type BenchOptions, ms, print, range, sizesFor, takeTurns } from "../table.ts";
import { check, checkAnew, codexBare, ours, oursBare, type StartSide } from "./sides.ts";
import { memoryMib } from "./usage.ts";

const SETTLE_MS = 500;

async function firstResult(start: StartSide) {
  const began = performance.now();
  await using host = await start();
  await checkAnew(await host.open());
  return performance.now() - began;
}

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

  print("Median", "ours", "ours on gRPC", "Codex");
  const starts = await takeTurns(sides, quick ? 5 : 15, firstResult);
  print("start to the first cell's result", ...starts.map(ms));
  const idle = await takeTurns(sides, quick ? 1 : 3, idleMemory);
  print("memory, idle", ...idle.map(mib));
  const waiting = await takeTurns(sides, quick ? 1 : 3, (side) => waitingMemory(side, cells));
  print(`memory, ${cells} waiting cells`, ...waiting.map(mib));
}
