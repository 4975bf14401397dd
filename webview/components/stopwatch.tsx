import type { VNode } from "preact";
import { duration } from "../format.ts";
import { useNow } from "./use-now.ts";

/** The time since something began, in whole seconds. The first passes unseen, so that quick work does not flicker. */
export function Stopwatch({ since }: { since: number }): VNode | null {
  const seconds = Math.floor((useNow(500) - since) / 1000);
  if (seconds < 1) return null;
  return <span>{seconds < 60 ? `${seconds} s` : duration(seconds * 1000)}</span>;
}
