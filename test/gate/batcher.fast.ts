import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ApprovalBatcher } from "../../src/gate/approvals/batcher.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** `questions` has the number of calls in each. */
function startBatcher() {
  const questions: number[] = [];
  let waiting = 0;
  const batcher = new ApprovalBatcher(() => {
    questions.push(waiting);
    waiting = 0;
  });
  const judge = (ms: number) => batcher.whileJudging(() => new Promise((resolve) => setTimeout(resolve, ms)));
  const ask = (judgedInMs = 0) =>
    void judge(judgedInMs).then(() => {
      waiting++;
      batcher.joined();
    });
  return { questions, judge, ask };
}

test("calls make one question though the cell computes between them, and a later one makes another", async () => {
  const { questions, ask } = startBatcher();
  for (const gapMs of [...Array(30).fill(90), 200, 200]) {
    ask();
    await vi.advanceTimersByTimeAsync(gapMs);
  }
  expect(questions).toEqual([31, 1]);
});

test("calls made together make one question, however long a slow machine takes to get through them", async () => {
  const { questions, ask } = startBatcher();
  for (let n = 0; n < 50; n++) ask(n * 900);
  await vi.runAllTimersAsync();
  expect(questions).toEqual([50]);
});

test("another call that takes long to judge holds a question back for only a second", async () => {
  const { questions, judge, ask } = startBatcher();
  void judge(60_000);
  ask();
  await vi.advanceTimersByTimeAsync(1001);
  expect(questions).toEqual([1]);
});
