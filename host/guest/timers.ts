import { MAX_TIMER_MS } from "../../src/base/timers.ts";
import { tell } from "./bridge.ts";
import { apply, table, TypeError } from "./intrinsics.ts";

interface Timer {
  callback: (...args: unknown[]) => unknown;
  args: unknown[];
  delayMs: number;
  repeats: boolean;
}

const timers = table<Timer>();
let [lastId, pending] = [0, 0];

function set(callback: unknown, delay: unknown, args: unknown[], repeats: boolean): number {
  if (typeof callback !== "function") throw new TypeError("A timer's first argument must be a function.");
  const wanted = +(delay as number);
  const delayMs = wanted > MAX_TIMER_MS ? MAX_TIMER_MS : wanted > 0 ? wanted : 0;
  tell("setTimer", ++lastId, delayMs);
  timers[lastId] = { callback: callback as Timer["callback"], args, delayMs, repeats };
  pending++;
  return lastId;
}

function remove(id: number): void {
  delete timers[id];
  pending--;
}

export const setTimeout = (callback: unknown, delay?: unknown, ...args: unknown[]): number =>
  set(callback, delay, args, false);

export const setInterval = (callback: unknown, delay?: unknown, ...args: unknown[]): number =>
  set(callback, delay, args, true);

export function clearTimer(handle: unknown): void {
  const id = +(handle as number);
  if (!timers[id]) return;
  remove(id);
  tell("clearTimer", id);
}

/** Throws what the callback throws. */
export function fireTimer(id: number): void {
  const timer = timers[id];
  if (!timer) return;
  // An interval is set again from here, so that its ticks cannot pile up behind a busy cell.
  if (timer.repeats) tell("setTimer", id, timer.delayMs);
  else remove(id);
  apply(timer.callback, undefined, timer.args);
}

export function hasTimers(): boolean {
  return pending > 0;
}
