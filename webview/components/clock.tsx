import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatElapsed } from "../../src/base/text.ts";

/** The current time, updated at this interval. With null it is never updated. */
export function useNow(intervalMs: number | null): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (intervalMs === null) return undefined;
    const timer = setInterval(() => setNow(Date.now()), intervalMs);
    return () => clearInterval(timer);
  }, [intervalMs]);
  return now;
}

/** The elapsed time in whole seconds. It is hidden for the first second, so that quick work does not flicker. */
export function Stopwatch({ since }: { since: number }): VNode | null {
  const elapsedMs = useNow(500) - since;
  return elapsedMs < 1000 ? null : <span>{formatElapsed(elapsedMs)}</span>;
}
