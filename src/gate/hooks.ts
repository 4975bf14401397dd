import type { Action, ToolAction } from "../protocol/app/approvals.ts";
import type { CallOrigin } from "../tools/tool.ts";

/** A call, as a hook sees it. */
export interface HookedCall {
  origin: CallOrigin;
  /** Absent for a call that touches no file or program. */
  action: ToolAction | undefined;
  /** False while the call still has a question to ask. */
  isAllowed: boolean;
  /** Puts a question about this call to the person, whatever the approval policy. Gives whether they said yes. */
  ask(action: Action, why: string, signal: AbortSignal): Promise<boolean>;
  /** Pauses the model's wait for this call while `job` waits for the answer to another call's question. */
  whileAsking<Result>(job: () => Promise<Result>): Promise<Result>;
}

/** Lets other parts act before and after every call. A hook can delay or stop a call, and never allow one. */
export interface CallHook {
  /**
   * Runs once a call is allowed, just before its effect. If the call has to ask, it also runs before the question, so
   * that nobody is asked about a call that it would stop. Throw to stop the call. Return undefined if there is
   * nothing to wait for: after a promise, policy is checked again.
   */
  before?(call: HookedCall, signal: AbortSignal): Promise<void> | undefined;
  /** Runs when a call that was allowed has returned or thrown. */
  after?(call: HookedCall): void;
}

/** Gives whether any hook took time. */
export async function runBefore(hooks: readonly CallHook[], call: HookedCall, signal: AbortSignal): Promise<boolean> {
  let hasWaited = false;
  for (const hook of hooks) {
    const waiting = hook.before?.(call, signal);
    if (!waiting) continue;
    hasWaited = true;
    await waiting;
  }
  return hasWaited;
}
