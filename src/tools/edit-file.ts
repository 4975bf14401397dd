import * as z from "zod";
import { CodeModeError } from "../protocol/errors.ts";
import { SystemText, toolArguments } from "./arguments.ts";
import { firstLineEnd, LINE_END } from "./edits/file-edit.ts";
import { planEdits } from "./edits/plan.ts";
import { nearestMatch } from "./patch/nearest.ts";
import { displayPath } from "./paths.ts";
import type { Tool } from "./tool.ts";

const Input = toolArguments({
  path: SystemText.min(1),
  old_string: z.string().min(1, "Must not be empty. Use write_file to create a file"),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});
type Input = z.infer<typeof Input>;
const Output = z.object({ path: z.string(), replaced: z.number() });

type Span = [from: number, to: number];

/** Each search starts `step` after the last hit. */
function spansOf(text: string, wanted: string, step: number): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + step))
    spans.push([at, at + wanted.length]);
  return spans;
}

/** Where `wanted` is in `text`, whichever line endings either has. Overlapping places count unless `all` are replaced. */
function findSpans(text: string, wanted: string, all: boolean): Span[] {
  const otherEnds = firstLineEnd(text) === "\r" ? /\r\n?/g : /\r\n/g;
  // Text that was split at its line feeds ends in the first half of a line ending.
  const halfEnded = wanted.endsWith("\r") && text.includes(wanted);
  const plain = (each: string): string => (halfEnded ? each : each.replace(otherEnds, "\n"));
  const needle = plain(wanted);
  const spans = spansOf(plain(text), needle, all ? needle.length : 1);
  // Only one place is ever replaced without `all`, so more are only counted.
  if (halfEnded || (!all && spans.length > 1)) return spans;
  let [inPlain, inText] = [0, 0];
  const offsetOf = (position: number): number => {
    for (; inPlain < position; inPlain++) inText += text.startsWith("\r\n", inText) ? 2 : 1;
    return inText;
  };
  return spans.map(([from, to]) => [offsetOf(from), offsetOf(to)]);
}

/** The line endings inside what is replaced are used again in order, so that a mixed file keeps its own. */
function withEndsOf(old: string, fresh: string, fallback: string): string {
  const ends = old.match(/\r?\n/g) ?? [];
  let used = 0;
  return fresh.replace(/\r?\n/g, () => ends[used++] ?? fallback);
}

function replace(text: string, { path, old_string, new_string, replace_all }: Input): { text: string; count: number } {
  const spans = findSpans(text, old_string, replace_all ?? false);
  if (spans.length === 0) {
    const nearest = nearestMatch(text.split(LINE_END), old_string.replace(/\r?\n$/, "").split(/\r?\n/));
    throw new CodeModeError("tool_failed", `old_string is not in ${path}.\n${nearest}`);
  }
  if (spans.length > 1 && !replace_all) {
    const message = `old_string is in ${path} ${spans.length} times. Give more of the text around it, or set replace_all.`;
    throw new CodeModeError("tool_failed", message);
  }
  const lineEnd = firstLineEnd(text);
  let [result, at] = ["", 0];
  for (const [from, to] of spans) {
    result += text.slice(at, from) + withEndsOf(text.slice(from, to), new_string, lineEnd);
    at = to;
  }
  return { text: result + text.slice(at), count: spans.length };
}

export const editFile: Tool<Input, z.infer<typeof Output>> = {
  name: "edit_file",
  description: "Replaces exact text in a file. old_string must occur once, unless replace_all is set.",
  input: Input,
  output: Output,
  plan(input, context) {
    let replaced = 0;
    function change(before: string): string {
      const { text, count } = replace(before, input);
      replaced = count;
      return text;
    }
    return planEdits(
      {
        edits: [{ kind: "update", path: input.path, change }],
        subject: input.path,
        result: ([edited]) => ({ path: displayPath(context.cwd, edited?.path ?? input.path), replaced }),
      },
      context,
    );
  },
  format: ({ path, replaced }) => `Made ${replaced} ${replaced === 1 ? "replacement" : "replacements"} in ${path}`,
};
