import { diffLines } from "diff";

const DIFF_TIMEOUT_MS = 40;

/** Replaces the characters from `start` up to but not including `end`. */
export interface TextEdit {
  start: number;
  end: number;
  text: string;
}

/** Edits of only the lines that differ, so that the person's cursor, folds and breakpoints stay in place. */
export function editsBetween(before: string, after: string): TextEdit[] {
  const parts = diffLines(before, after, { timeout: DIFF_TIMEOUT_MS });
  if (!parts) return [spanBetween(before, after)];
  const edits: TextEdit[] = [];
  let start = 0;
  for (const { value, added, removed } of parts) {
    if (added) edits.push({ start, end: start, text: value });
    if (removed) edits.push({ start, end: start + value.length, text: "" });
    if (!added) start += value.length;
  }
  return edits;
}

/** One edit, from the start of the first line that differs to the end of the last. */
function spanBetween(before: string, after: string): TextEdit {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head > 0 && before[head - 1] !== "\n") head--;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  while (tail > 0 && before[before.length - 1 - tail] !== "\n") tail--;
  return { start: head, end: before.length - tail, text: after.slice(head, after.length - tail) };
}

/** Moves edits of `before` to their places in `now`. Undefined if one touches the lines that were typed in between. */
export function rebaseEdits(edits: TextEdit[], before: string, now: string): TextEdit[] | undefined {
  if (now === before) return edits;
  const typed = spanBetween(before, now);
  if (edits.some(({ start, end }) => start <= typed.end && end >= typed.start)) return undefined;
  const shift = now.length - before.length;
  return edits.map((edit) =>
    edit.end < typed.start ? edit : { ...edit, start: edit.start + shift, end: edit.end + shift },
  );
}
