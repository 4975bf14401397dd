import * as z from "zod";
import { CodeModeError } from "../../base/errors.ts";
import { count, isAscii } from "../../base/text.ts";
import { SystemText, toolArguments } from "../arguments.ts";
import { hasLineNumbers } from "../files/line-range.ts";
import { nameOf } from "../paths.ts";
import type { Tool } from "../tool.ts";
import { firstLineEnd } from "./file-edit.ts";
import { type Span, spansInAnyForm, respellerFor, splitsLetter } from "./patch/accents.ts";
import { LineIndex } from "./patch/line-index.ts";
import { Lines } from "./patch/lines.ts";
import { nearestMatch } from "./patch/nearest.ts";
import { planEdits } from "./plan.ts";

const Input = toolArguments({
  path: SystemText.min(1),
  old_string: z.string().min(1, "Must not be empty. Use write_file to create a file"),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});
type Input = z.infer<typeof Input>;
const Output = z.object({ path: z.string(), replaced: z.number(), note: z.string().optional() });
type Output = z.infer<typeof Output>;

/** Each search starts `step` after the last hit. */
function spansOf(text: string, wanted: string, step: number): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + step))
    spans.push([at, at + wanted.length]);
  return spans;
}

/** `text` with every line ending as LF, and the offsets in the result of those that were CRLF. */
function withPlainEnds(text: string, loneReturns: boolean): { plain: string; shortened: number[] } {
  const shortened = Array.from(text.matchAll(/\r\n/g), ({ index }, earlier) => index - earlier);
  return { plain: text.replaceAll(loneReturns ? /\r\n?/g : /\r\n/g, "\n"), shortened };
}

/** Where `wanted` is in `text`, whichever line endings either has. Overlapping places count unless `all` are replaced. */
function findSpans(text: string, wanted: string, all: boolean): Span[] {
  // A line that was split off a CRLF file at its LF ends in CR. Match that literally.
  const halfEnded = wanted.endsWith("\r") && text.includes(wanted);
  if (halfEnded || !/[\r\n]/.test(wanted)) return spansOf(text, wanted, all ? wanted.length : 1);
  const loneReturns = firstLineEnd(text) === "\r";
  const needle = withPlainEnds(wanted, loneReturns).plain;
  const { plain, shortened } = withPlainEnds(text, loneReturns);
  let lost = 0;
  const offsetOf = (position: number): number => {
    while ((shortened[lost] ?? Infinity) < position) lost++;
    return position + lost;
  };
  // The offsets of overlapping matches come out wrong, but those matches are only counted.
  const spans = spansOf(plain, needle, all ? needle.length : 1);
  return spans.map(([from, to]) => [offsetOf(from), offsetOf(to)]);
}

/** The line endings inside what is replaced are used again in order, so that a mixed file keeps its own. */
function withEndsOf(old: string, fresh: string, fallback: string): string {
  const ends = old.match(/\r?\n/g) ?? [];
  let used = 0;
  return fresh.replace(/\r?\n/g, () => ends[used++] ?? fallback);
}

/** Where `wanted` is as it was given, or else with its accents in another form, and how many such places are left out. */
function locate(text: string, wanted: string, all: boolean): { spans: Span[]; lookAlikes: number } {
  const find = (within: string, sought: string): Span[] =>
    findSpans(within, sought, all).filter(([, to]) => !splitsLetter(within, to));
  const exact = find(text, wanted);
  if (isAscii(wanted) || (exact.length > 0 && !all)) return { spans: exact, lookAlikes: 0 };
  if (exact.length === 0) return { spans: spansInAnyForm(text, wanted, find), lookAlikes: 0 };
  return { spans: exact, lookAlikes: find(text.normalize("NFD"), wanted.normalize("NFD")).length - exact.length };
}

function replace(text: string, input: Input): Omit<Output, "path"> & { text: string } {
  const { path, old_string, new_string, replace_all } = input;
  const { spans, lookAlikes } = locate(text, old_string, replace_all ?? false);
  if (spans.length === 0) {
    const wanted = old_string.replace(/\r?\n$/, "").split(/\r?\n/);
    const nearest = nearestMatch(new LineIndex(new Lines(text), wanted), wanted);
    const isNumbered = hasLineNumbers(old_string) && !hasLineNumbers(text);
    const hint = isNumbered ? " Leave out the number and tab that read_file put before each line." : "";
    throw new CodeModeError("tool_failed", `old_string is not in ${path}.${hint}\n${nearest}`);
  }
  if (spans.length > 1 && !replace_all) {
    const message = `old_string is in ${path} ${spans.length} times. Give more of the text around it, or set replace_all.`;
    throw new CodeModeError("tool_failed", message);
  }
  const lineEnd = firstLineEnd(text);
  let [result, at] = ["", 0];
  for (const [from, to] of spans) {
    const old = text.slice(from, to);
    result += text.slice(at, from) + withEndsOf(old, respellerFor(old, old_string)(new_string), lineEnd);
    at = to;
  }
  const note = `Left ${count(lookAlikes, "look-alike")} of old_string, with accents in another Unicode form. Call again to replace those too.`;
  return { text: result + text.slice(at), replaced: spans.length, ...(lookAlikes > 0 && { note }) };
}

export const editFile: Tool<Input, Output> = {
  name: "edit_file",
  description: "Replaces exact text in a file. old_string must occur once, unless replace_all is set.",
  input: Input,
  output: Output,
  plan(input, context) {
    let outcome: Omit<Output, "path"> = { replaced: 0 };
    function change(before: string): string {
      const { text, ...rest } = replace(before, input);
      outcome = rest;
      return text;
    }
    return planEdits(
      {
        edits: [{ kind: "update", path: input.path, change }],
        subject: input.path,
        result: ([edited]) => ({ path: nameOf(context, edited?.path ?? input.path), ...outcome }),
      },
      context,
    );
  },
  format: ({ path, replaced, note }) => `Made ${count(replaced, "replacement")} in ${path}${note ? `\n${note}` : ""}`,
};
