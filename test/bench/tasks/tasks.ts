// Requests and tokens for whole tasks, in code mode and with direct tools. See docs/performance.md.
import assert from "node:assert/strict";
import type { Usage } from "../../../src/protocol/app/usage.ts";
import { startMockModel } from "../../support/mock-model.ts";
import { REPOSITORY_TASKS } from "./repository.ts";
import { type Mode, type Run, runTask } from "./run.ts";
import { play } from "./scripted.ts";
import { SERVICE_TASKS } from "./services.ts";
import type { Task } from "./task.ts";

export const TASKS = [...REPOSITORY_TASKS, ...SERVICE_TASKS];
export const MODES = ["codeMode", "direct"] as const;

/** In input tokens, at a common ratio of prices: a cached one costs a tenth, and an output one five times as much. */
const costOf = ({ inputTokens, cachedInputTokens, outputTokens }: Usage) =>
  inputTokens - 0.9 * cachedInputTokens + 5 * outputTokens;
const tokensOf = ({ inputTokens, outputTokens }: Usage) => inputTokens + outputTokens;

function print(name: string, mode: string, ...columns: (string | number)[]) {
  const cells = columns.map((column) => column.toLocaleString("en").padStart(10));
  console.log(`${name.padEnd(33)}${mode.padEnd(9)}${cells.join("")}`.trimEnd());
}

/** Prints the table, and gives a line for each run that failed. */
export async function compare(tasks: Task[], run: (task: Task, mode: Mode) => Promise<Run>) {
  const failures: string[] = [];
  print("Task", "mode", "checker", "requests", "input", "cached", "output", "tokens", "cost");
  // One mode at a time, since a local server keeps only the last prompt in its cache.
  const inCodeMode = new Map<Task, Run>();
  for (const task of tasks) inCodeMode.set(task, await run(task, "codeMode"));
  for (const [task, codeMode] of inCodeMode) {
    const runs = { codeMode, direct: await run(task, "direct") };
    const comparable = !runs.codeMode.failure && !runs.direct.failure;
    const ratios = [tokensOf, costOf].map((of) => `${(of(runs.codeMode.usage) / of(runs.direct.usage)).toFixed(2)}x`);
    for (const mode of MODES) {
      const { usage, failure } = runs[mode];
      const cached = `${Math.round((100 * usage.cachedInputTokens) / (usage.inputTokens || 1))}%`;
      const figures = [failure ? "FAILED" : "passed", usage.requests, usage.inputTokens, cached, usage.outputTokens];
      if (mode === "direct") print("", mode, ...figures);
      else print(task.name, mode, ...figures, ...(comparable ? ratios : []));
      if (failure) failures.push(`${task.name}, ${mode}: ${failure}`);
    }
  }
  console.log("\nThe last two columns are code mode over direct tools. See docs/performance.md.");
  return failures;
}

export async function runScripted(task: Task, mode: Mode) {
  await using model = await startMockModel();
  void play(model, task[mode]);
  return await runTask(task, mode, { model: "openai/gpt-5.5", baseUrl: model.url, apiKey: "mock" });
}

export async function benchTasks() {
  console.log("\nWhole tasks, with scripted trajectories and no live model\n");
  assert.deepEqual(await compare(TASKS, runScripted), []);
}
