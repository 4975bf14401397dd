// When a cell's calls ran, for its timeline.

import type { CallItem } from "../../src/protocol/app/items.ts";

/** A stretch of time, in milliseconds since 1970. */
export interface Period {
  start: number;
  end: number;
}

/** The part of the cell's time in which the call ran. A call that never started has none. */
export function periodOf({ status, startedAtMs, durationMs }: CallItem, cell: Period): Period | undefined {
  if (durationMs === null && status !== "inProgress") return undefined;
  const within = (time: number): number => Math.min(Math.max(time, cell.start), cell.end);
  return { start: within(startedAtMs), end: within(startedAtMs + (durationMs ?? Infinity)) };
}

export interface Concurrency {
  /** How long at least one of the calls ran. */
  busyMs: number;
  /** The most that ran at once. */
  peak: number;
  /** The peak within each equal slice of the cell's time. */
  slices: number[];
}

export function concurrencyOf(calls: readonly CallItem[], cell: Period, sliceCount: number): Concurrency {
  const periods = calls.map((call) => periodOf(call, cell)).filter((period) => period !== undefined);
  const starts = new Float64Array(periods.map(({ start }) => start)).sort();
  const ends = new Float64Array(periods.map(({ end }) => end)).sort();
  const sliceAt = (time: number): number =>
    Math.min(Math.floor(((time - cell.start) / (cell.end - cell.start || 1)) * sliceCount), sliceCount - 1);
  const slices = Array.from({ length: sliceCount }, () => 0);
  const raise = (from: number, to: number, level: number): void => {
    for (let slice = sliceAt(from); slice <= sliceAt(to); slice++) slices[slice] = Math.max(slices[slice] ?? 0, level);
  };

  let [busyMs, started, ended, before] = [0, 0, 0, cell.start];
  while (ended < ends.length) {
    const [start = Infinity, end = Infinity] = [starts[started], ends[ended]];
    const time = Math.min(start, end);
    // Calls that meet within a millisecond did not overlap, and one that took no time still leaves a mark.
    if (time > before && started > ended) {
      busyMs += time - before;
      raise(before, time, started - ended);
    }
    raise(time, time, 1);
    before = time;
    if (start <= end) started++;
    else ended++;
  }
  return { busyMs, peak: Math.max(...slices), slices };
}
