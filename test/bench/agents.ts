// Child agents with a model that answers at once: beside Codex's `spawn_agent`, and at ten times the number.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import type { MockRequest } from "../support/mock-model.ts";
import { codex, ours, type Side, startThread } from "./app-servers.ts";
import { memoryMib } from "./hosts/usage.ts";
import { type BenchOptions, ms, print, printMean, range, takeTurns, time, verdict } from "./table.ts";

/** Our default number of agents at work, which Codex is given too. */
const AT_WORK = 32;

/** The prompts are built in the cell, so that no request of the parent holds one. */
const ourCell = (count: number) =>
  `const all = await Promise.all(Array.from({ length: ${count} }, (_, n) => tools.agent({ prompt: "Task #" + n })));
  text("answers " + new Set(all).size)`;

/** Codex refuses an agent past its limit, and counts one until it is closed. */
const codexCell = (count: number) =>
  `const all = [];
  let next = 0;
  await Promise.all(Array.from({ length: ${AT_WORK} }, async () => {
    while (next < ${count}) {
      const { agent_id } = await tools.multi_agent_v1__spawn_agent({ message: "Task #" + next++ });
      let status;
      while (!status) status = (await tools.multi_agent_v1__wait_agent({ targets: [agent_id] })).status[agent_id];
      all.push(status.completed);
      await tools.multi_agent_v1__close_agent({ target: agent_id });
    }
  }));
  text("answers " + new Set(all).size)`;

const taskIn = ({ body }: MockRequest) => /Task #(\d+)/.exec(JSON.stringify(body.input))?.[1];

type Work = (request: MockRequest, task: string) => void;

const answer: Work = (request, task) => request.say(`Answer ${task}`);
const patchOf = (task: string) => `*** Begin Patch\n*** Update File: f${task}.txt\n@@\n-old\n+new\n*** End Patch`;
const WORK: Record<string, Work> = {
  answer,
  "patch a file": (request, task) =>
    request.lastOutput ? answer(request, task) : request.call("apply_patch", patchOf(task)),
  "patch it in a cell": (request, task) =>
    request.lastOutput
      ? answer(request, task)
      : request.exec(`await tools.apply_patch(${JSON.stringify(patchOf(task))})`),
};

async function startFor(side: Side, work: Work) {
  const servesAgent = (request: MockRequest) => {
    const task = taskIn(request);
    if (task) work(request, task);
    return task !== undefined;
  };
  const thread = await startThread(side, { servesAgent });
  await thread.turn('text("warm")');
  return thread;
}

async function fanOut(thread: Awaited<ReturnType<typeof startFor>>, source: string, count: number) {
  assert.match((await thread.turn(source))[0], new RegExp(`answers ${count}\\b`));
}

async function againstCodex({ seed, quick }: BenchOptions) {
  const count = 200 + ((seed - 1) % 7);
  const ratios: number[] = [];
  print(`${count} agents that each`, "ours", "Codex", "ratio");
  for (const [name, work] of Object.entries(WORK)) {
    const [own, theirs] = await takeTurns([ours, codex], quick ? 1 : 3, async (side) => {
      await using thread = await startFor(side, work);
      range(count, (n) => writeFileSync(thread.file(n), "old\n"));
      const taken = await time(() => fanOut(thread, (side === ours ? ourCell : codexCell)(count), count));
      if (work !== answer) range(count, (n) => assert.equal(readFileSync(thread.file(n), "utf8"), "new\n"));
      return taken;
    });
    ratios.push(theirs / own);
    print(name, ms(own), ms(theirs), (theirs / own).toFixed(2));
  }
  printMean("against spawn_agent", ratios, 4);
}

/** The model holds its answers until as many requests wait as may, and memory is read at that moment. */
async function measure(count: number, concurrency: number) {
  const held: (() => void)[] = [];
  let waitingMib: number | undefined;
  const side: Side = (...args) => [...ours(...args), "--concurrency", `${concurrency}`, "--max-cost", "100000"];
  await using thread = await startFor(side, (request, task) => {
    // The first goes alone, until its answer has begun.
    if (waitingMib !== undefined || thread.requests.filter(taskIn).length === 1) return answer(request, task);
    if (held.push(() => answer(request, task)) < concurrency) return;
    waitingMib = memoryMib(thread.pid);
    for (const release of held) release();
  });
  const idleMib = memoryMib(thread.pid);
  const taken = await time(() => fanOut(thread, ourCell(count), count));
  return { taken, addedMib: waitingMib! - idleMib, parentTokens: thread.requests.at(-1)!.tokens };
}

export async function benchAgents(options: BenchOptions) {
  await againstCodex(options);
  print("\nAgents, requests at a time", "time", "added MiB", "each", "parent tokens");
  const rows = [];
  for (const [count, concurrency] of [
    [100, 8],
    [1000, 8],
    // Here every agent has begun, and none waits as a row alone.
    [1000, 256],
  ]) {
    const { taken, addedMib, parentTokens } = await measure(count, concurrency);
    print(`${count}, ${concurrency}`, ms(taken), addedMib.toFixed(1), (addedMib / count).toFixed(3), `${parentTokens}`);
    rows.push({ taken, addedMib, parentTokens, each: addedMib / count });
  }
  const [few, many] = rows;
  for (const measured of ["taken", "addedMib"] as const) {
    const growth = many[measured] / few[measured];
    const what = measured === "taken" ? "time" : "memory";
    verdict(`ten times the agents take at most ten times the ${what}`, `${growth.toFixed(1)}x`, growth <= 10);
  }
  const each = Math.max(...rows.slice(1).map((row) => row.each));
  verdict("under 2 MB for each of 1,000 waiting agents", `${each.toFixed(2)} MiB`, each * 1024 ** 2 < 2e6);
  const grown = many.parentTokens - few.parentTokens;
  verdict("the parent's context grows only by what it prints", `${grown} tokens more for 900 more agents`, grown < 10);
}
