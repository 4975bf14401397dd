import { LAST_VALUE } from "../../src/base/source/last-value-key.ts";
import { format } from "./format.ts";
import { isArray, Promise, RangeError } from "./intrinsics.ts";
import { isSilent, text } from "./output.ts";

/** Nobody asked for a last call's result, so its size must not be what slows the cell or takes it past a limit. */
const MAX_UNASKED_CHARS = 40_000;

function formatIfShort(value: unknown): string | undefined {
  let left = MAX_UNASKED_CHARS;
  const spend = (part: unknown): void => {
    left -= typeof part === "string" ? part.length + 1 : 1;
    if (left < 0) throw new RangeError("Too long.");
  };
  try {
    if (typeof value === "string") spend(value);
    return format(value, spend);
  } catch {
    return undefined;
  }
}

const isNothing = (value: unknown): boolean => value === undefined || value === null;

function saysNothing(value: unknown): boolean {
  return isNothing(value) || value instanceof Promise || (isArray(value) && value.length > 0 && value.every(isNothing));
}

/**
 * Prints what a cell returns, or the value of its last line. A line that may act, such as a call, is often there for its
 * effect alone, so its value is printed only where the cell would otherwise print nothing.
 */
export function printResult(result: unknown): void {
  if (result === undefined) return;
  if (typeof result !== "object" || result === null || !(LAST_VALUE in result)) return text(result);
  const { [LAST_VALUE]: value, mayAct } = result as { [LAST_VALUE]: unknown; mayAct: boolean };
  if (!mayAct) return text(value);
  if (!isSilent() || saysNothing(value)) return;
  text(formatIfShort(value) ?? "The last line's value is too long to print unasked. Print what you need with text().");
}
