import { Countdown } from "../../base/countdown.ts";
import type { CallMonitor } from "./call-monitor.ts";

/** A wait that begins after the person has asked for the model's attention still lets a quick call end. */
const GRACE_MS = 1000;

export interface WaitLimits {
  /** The longest wait. Time in which a call waits for an answer does not count. */
  limitMs: number;
  /** For a cell: the longest that it may go with no call open. */
  idleMs?: number | undefined;
  /** Whether a command that has gone quiet ends the wait. */
  endsWhenQuiet: boolean;
  /** Aborts when the person wants the model to stop waiting. */
  wake: AbortSignal;
}

/** Decides when the model has waited long enough for a cell or a direct call. `timeUp` may be called more than once. */
export function startWaitTimeout(calls: CallMonitor, limits: WaitLimits, timeUp: () => void): Disposable {
  const { limitMs, idleMs, endsWhenQuiet, wake } = limits;
  const limit = new Countdown(limitMs, timeUp);
  const idle = idleMs === undefined ? undefined : new Countdown(idleMs, timeUp);
  const grace = wake.aborted ? setTimeout(timeUp, GRACE_MS) : undefined;
  wake.addEventListener("abort", timeUp);
  calls.onChange = () => {
    if (calls.isAsking) limit.pause();
    else limit.run();
    if (calls.hasOpen) idle?.reset();
    else idle?.run();
    if (endsWhenQuiet && calls.hasQuiet) timeUp();
  };
  calls.onChange();
  return {
    [Symbol.dispose]() {
      calls.onChange = undefined;
      wake.removeEventListener("abort", timeUp);
      clearTimeout(grace);
      idle?.pause();
      limit.pause();
    },
  };
}
