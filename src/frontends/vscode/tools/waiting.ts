import { setTimeout } from "node:timers/promises";
import { abortable } from "../../../base/abortable.ts";
import { CodeModeError } from "../../../base/errors.ts";

/** The longest that one request to a language service may take. A large project loads inside the first. */
export const REQUEST_TIMEOUT_MS = 60_000;

export async function pause(ms: number, signal: AbortSignal): Promise<void> {
  if (ms > 0) await abortable(setTimeout(ms), signal);
}

/** Polls until the condition holds. Returns false if the time ran out first. */
export async function until(
  holds: () => boolean | Promise<boolean>,
  ms: number,
  signal: AbortSignal,
): Promise<boolean> {
  const deadline = performance.now() + ms;
  while (!(await holds())) {
    if (performance.now() > deadline) return false;
    await pause(20, signal);
  }
  return true;
}

/** Stops waiting at the timeout or on abort. The request itself runs on, since VS Code cannot cancel it. */
export async function withTimeout<Answer>(request: PromiseLike<Answer>, signal: AbortSignal): Promise<Answer> {
  const late = Promise.withResolvers<never>();
  const message = `The language service gave no answer in ${REQUEST_TIMEOUT_MS / 1000} s. Call again, or use search.`;
  const timer = globalThis.setTimeout(() => late.reject(new CodeModeError("overloaded", message)), REQUEST_TIMEOUT_MS);
  try {
    return await abortable(Promise.race([request, late.promise]), signal);
  } finally {
    clearTimeout(timer);
  }
}
