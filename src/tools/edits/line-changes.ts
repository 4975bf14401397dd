// A write does not say which text it was made from. Its lines can tell whether that came before a change.

import * as z from "zod";
import { sha256 } from "../../os/digest.ts";
import { LINE_END } from "./file-edit.ts";

/** Comparing longer texts line by line would hold up the editor. */
export const MAX_COMPARED_LENGTH = 1_000_000;
const SAMPLE_LINES = 8;

/** Short digests of a few of the lines that a change added and removed. Both are empty if the lines are not known. */
export const LineChange = z.object({ added: z.array(z.string()), removed: z.array(z.string()) });
export type LineChange = z.infer<typeof LineChange>;

const linesOf = (text: string): string[] => text.replace(/(?:\r\n|\r|\n)$/, "").split(LINE_END);
const digestOf = (line: string): string => sha256(line).slice(0, 8);

/** The lines of `one` that are left once each has been paired with an equal line of `other`. */
function surplus(one: readonly string[], other: readonly string[]): string[] {
  const unpaired = new Map<string, number>();
  for (const line of other) unpaired.set(line, (unpaired.get(line) ?? 0) + 1);
  return one.filter((line) => {
    const count = unpaired.get(line) ?? 0;
    if (count > 0) unpaired.set(line, count - 1);
    return count === 0;
  });
}

/** The number of lines that one text has and the other lacks. */
export function linesApart(one: string, other: string): number {
  const [ones, others] = [linesOf(one), linesOf(other)];
  return surplus(ones, others).length + surplus(others, ones).length;
}

/** A line such as `}` comes and goes with any change, so lines that `other` does not have at all are preferred. */
function sampleOfSurplus(one: readonly string[], other: readonly string[]): string[] {
  const [extra, known] = [[...new Set(surplus(one, other))], new Set(other)];
  const telling = extra.filter((line) => !known.has(line));
  return (telling.length > 0 ? telling : extra).slice(0, SAMPLE_LINES).map(digestOf);
}

export function changeBetween(before: string | undefined, after: string): LineChange {
  if (before === undefined || Math.max(before.length, after.length) > MAX_COMPARED_LENGTH)
    return { added: [], removed: [] };
  const [old, fresh] = [linesOf(before), linesOf(after)];
  return { added: sampleOfSurplus(fresh, old), removed: sampleOfSurplus(old, fresh) };
}

/** `most` is as a text from before the change would. `some` may as well be new work on those lines. */
export type Undoing = "none" | "some" | "most" | "unknown";

/** Gives a function that tells how much of an earlier change is taken back if `content` replaces `now`. */
export function undoingBy(now: string, content: string): (change: LineChange) => Undoing {
  if (Math.max(now.length, content.length) > MAX_COMPARED_LENGTH) return () => "unknown";
  const [old, fresh] = [linesOf(now), linesOf(content)];
  const dropped = surplus(old, fresh);
  const [gone, brought] = [new Set(dropped.map(digestOf)), new Set(surplus(fresh, old).map(digestOf))];
  const isRewrite = 2 * (old.length - dropped.length) < Math.min(old.length, fresh.length);
  return ({ added, removed }) => {
    const total = added.length + removed.length;
    if (total === 0) return "unknown";
    const back = removed.filter((line) => brought.has(line)).length;
    const undone = back + added.filter((line) => gone.has(line)).length;
    if (undone === 0) return "none";
    return 2 * undone > total && (back > 0 || !isRewrite) ? "most" : "some";
  };
}
