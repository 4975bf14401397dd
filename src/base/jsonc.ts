import { parse, type ParseError, printParseErrorCode } from "jsonc-parser";
import { invalid } from "./errors.ts";

/** Reads JSON with comments. An error never quotes the text, which may hold secrets. */
export function parseJsonc(text: string, source: string): unknown {
  const errors: ParseError[] = [];
  let value: unknown;
  try {
    value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  } catch {
    // The parser reports every fault in `errors`, unless it runs out of stack.
    throw invalid(`${source} is nested too deeply. Correct it.`);
  }
  const [first] = errors;
  if (!first) return value === undefined ? {} : value;
  const line = text.slice(0, first.offset).split("\n").length;
  const what = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
  throw invalid(`${source} is not valid JSON: ${what.toLowerCase()} on line ${line}. Correct it.`);
}
