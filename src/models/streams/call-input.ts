import * as z from "zod";
import { parseJson } from "../../base/errors.ts";

const Text = z.string();

/**
 * A call's arguments as the JSON of an object, also if the model quoted all of it, or sent only the text of `bareField`.
 * What starts as an object is never taken for that text, since it may be broken JSON.
 */
export function inputJsonOf(input: string, bareField: string | undefined): string {
  const text = parseJson(Text, input) ?? input;
  if (text.trim() === "") return "{}";
  if (/^\s*(?:\{|\[\s*\{)/.test(text)) return text.trim();
  return bareField === undefined ? input.trim() : JSON.stringify({ [bareField]: text });
}
