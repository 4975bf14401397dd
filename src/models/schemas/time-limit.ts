import { type Context, createContext, Script } from "node:vm";
import { codeOf } from "../../base/errors.ts";

const TRIES = 5;

let runner: { script: Script; context: Context } | undefined;

/**
 * The result of synchronous work, or undefined if it takes more than `limitMs`. Only `vm` can interrupt such work, even
 * inside a regular expression. The work must have no effects, since it may be cut off anywhere and run again.
 */
export function withinTime<Result>(limitMs: number, work: () => Result): Result | undefined {
  const { script, context } = (runner ??= { script: new Script("work()"), context: createContext() });
  context.work = work;
  try {
    for (let tries = 0; tries < TRIES; tries++) {
      const before = process.cpuUsage();
      try {
        return script.runInContext(context, { timeout: limitMs }) as Result;
      } catch (error) {
        if (codeOf(error) !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
        // The timeout is wall-clock time, so try again if a busy machine gave the work little CPU time.
        if (process.cpuUsage(before).user / 1000 > limitMs / 2) break;
      }
    }
    return undefined;
  } finally {
    context.work = undefined;
  }
}
