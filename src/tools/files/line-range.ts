import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";

export const LINE_RANGE = {
  start_line: z.int().min(1).optional().describe("From 1."),
  end_line: z.int().min(1).optional().describe("Inclusive."),
};
type LineRange = z.infer<z.ZodObject<typeof LINE_RANGE>>;

/** The offset `count` lines after `from`, or the end of the text. */
function skipLines(text: string, from: number, count: number): { at: number; skipped: number } {
  let [at, skipped] = [from, 0];
  for (; skipped < count && at < text.length; skipped++) at = text.indexOf("\n", at) + 1 || text.length;
  return { at, skipped };
}

export function selectLines(text: string, name: string, { start_line: first = 1, end_line: last }: LineRange): string {
  if (last !== undefined && last < first) {
    throw new CodeModeError("invalid_input", `end_line ${last} is before start_line ${first}.`);
  }
  const { at, skipped } = skipLines(text, 0, first - 1);
  if (first > 1 && at === text.length) {
    throw new CodeModeError("invalid_input", `start_line ${first} is past the end of ${name}, at line ${skipped}.`);
  }
  return text.slice(at, last === undefined ? undefined : skipLines(text, at, last - first + 1).at);
}

/** Puts each line's number and a tab before it, as `cat -n` does. */
export function numberLines(text: string, first = 1): string {
  let number = first;
  return text.replace(/[^\n]*\n|[^\n]+/g, (line) => `${number++}\t${line}`);
}

/** Whether most of the text's first lines start as `numberLines` makes them. */
export function hasLineNumbers(text: string): boolean {
  const lines = text.split("\n", 100).filter((line) => line !== "");
  return 2 * lines.filter((line) => /^\d+\t/.test(line)).length > lines.length;
}
