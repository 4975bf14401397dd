import type { Action, ToolAction } from "../protocol/app/approvals.ts";
import type { CallOrigin } from "../tools/tool.ts";

/** A call, as an interceptor sees it. */
export interface InterceptedCall {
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

/** Lets other parts act before and after every call. An interceptor can delay or stop a call, and never allow one. */
export interface Interceptor {
  /**
   * Runs once a call is allowed, just before its effect. If the call has to ask, it also runs before the question, so
   * that nobody is asked about a call that it would stop. Throw to stop the call. Return undefined if there is
   * nothing to wait for: after a promise, policy is checked again.
   */
  before?(call: InterceptedCall, signal: AbortSignal): Promise<void> | undefined;
  /** Runs when a call that was allowed has returned or thrown. */
  after?(call: InterceptedCall): void;
}

/** Gives whether any interceptor took time. */
export async function runBefore(
  interceptors: readonly Interceptor[],
  call: InterceptedCall,
  signal: AbortSignal,
): Promise<boolean> {
  let hasWaited = false;
  for (const interceptor of interceptors) {
    const waiting = interceptor.before?.(call, signal);
    if (!waiting) continue;
    hasWaited = true;
    await waiting;
  }
  return hasWaited;
}
