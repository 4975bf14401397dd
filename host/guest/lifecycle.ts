import { ask, tell } from "./bridge.ts";
import { hasOpenCalls, reportUnawaitedCalls } from "./calls.ts";
import { format } from "./format.ts";
import { Error, String } from "./intrinsics.ts";
import { printResult } from "./result.ts";
import { sendWrites } from "./store.ts";
import { hasTimers } from "./timers.ts";

const STUCK =
  "The cell can never go on: it awaits a promise that nothing will settle, with no tool call or timer pending. " +
  "Check that every new Promise calls resolve or reject.";

let ended = false;

function end(description?: string, stack = ""): void {
  if (ended) return;
  sendWrites();
  tell("end", description, stack);
  // Set last, because a cell that is about to overflow its stack may throw above, and must be able to end later.
  ended = true;
}

export function fail(thrown: unknown): void {
  let description = "The cell threw a value that cannot be shown.";
  let stack = "";
  try {
    description = thrown instanceof Error ? String(thrown) : `Uncaught ${format(thrown)}`;
    if (thrown instanceof Error) {
      stack = `${thrown.stack}`;
      const causes = thrown instanceof AggregateError ? thrown.errors.slice(0, 5) : [thrown.cause];
      for (const cause of causes) if (cause !== undefined) description += `\nCaused by: ${format(cause)}`;
    }
  } catch {
    // Reading the thrown value ran the cell's own code, which threw. Report what is known so far.
  }
  end(description, stack);
}

export async function run(cell: () => Promise<unknown>): Promise<void> {
  try {
    printResult(await cell());
    reportUnawaitedCalls();
    end();
  } catch (thrown) {
    fail(thrown);
  }
}

/** Never returns, and so cannot be caught: the runner disposes of the isolate while it waits. */
export function exit(): void {
  end();
  ask("park");
}

export function endIfStuck(): void {
  if (!hasOpenCalls() && !hasTimers()) end(STUCK);
}
