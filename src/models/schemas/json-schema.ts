import type { OutputUnit, Schema } from "@cfworker/json-schema";
import { CodeModeError, invalid, messageOf, parseInput } from "../../base/errors.ts";
import { clip, formatNumber } from "../../base/text.ts";
import { Keywords } from "./keywords.ts";
import { withinTime } from "./time-limit.ts";

const MAX_LENGTH = 64_000;
const MAX_DEPTH = 64;
/** A short schema can take years to check, through a pattern that backtracks or references that multiply. */
const MAX_CHECK_MS = 120;
const MAX_PROBLEMS = 8;
const MAX_CACHED = 32;

/** A JSON Schema that is known to be well formed. */
export interface JsonSchema {
  readonly json: Readonly<Record<string, unknown>>;
  /** `json` as text. */
  readonly text: string;
  /** The first few ways in which a JSON value does not fit, or none. Throws if checking takes too long. */
  problemsIn(value: unknown): string[];
}

export function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((part) => isDeeperThan(levels - 1, part));
}

/** Describes only the innermost errors. The validator also reports each enclosing keyword, just before its cause. */
function describe(errors: readonly OutputUnit[]): string[] {
  const causes = errors.filter(({ keyword, keywordLocation }, at) => {
    const next = errors[at + 1];
    return keyword !== "false" && !next?.keywordLocation.startsWith(`${keywordLocation}/`);
  });
  const lines = (causes.length > 0 ? causes : errors).slice(0, MAX_PROBLEMS).map(({ instanceLocation, error }) => {
    return clip(`At ${instanceLocation.slice(1) || "the top"}: ${error}`, 300);
  });
  return [...new Set(lines)];
}

async function compile(text: string): Promise<JsonSchema> {
  const { dereference, validate } = await import("./validator-library.ts");
  const json = JSON.parse(text) as Schema;
  parseInput(Keywords, json, "schema");
  const bounded = <Result>(work: () => Result): Result => {
    let result;
    try {
      result = withinTime(MAX_CHECK_MS, work);
    } catch (error) {
      const isCycle = error instanceof RangeError;
      throw invalid(`Invalid schema. ${isCycle ? "A $ref leads back to itself." : messageOf(error).split("\n")[0]}`);
    }
    if (result !== undefined) return result;
    throw new CodeModeError("limit_exceeded", "The schema takes too long to check. Simplify its patterns and $refs.");
  };
  const lookup = bounded(() => dereference(json));
  for (const part of Object.values(lookup)) {
    if (typeof part === "object" && part.$ref && lookup[part.__absolute_ref__ ?? ""] === undefined)
      throw invalid(
        `Invalid schema. The $ref ${clip(part.$ref, 100)} names nothing in it, and no file or URL is read.`,
      );
  }
  const problemsIn = (value: unknown): string[] =>
    describe(bounded(() => validate(value, json, { shortCircuit: false }, lookup)).errors);
  // A trial run finds most $refs that loop or multiply, before a model request is paid for.
  problemsIn(null);
  return { json, text, problemsIn };
}

/** A cell that starts many agents or model calls may pass the same schema thousands of times. */
const compiled = new Map<string, Promise<JsonSchema>>();

/** Rejects with `invalid_input` or `limit_exceeded`, saying what is wrong with the schema. */
export async function compileSchema(schema: unknown): Promise<JsonSchema> {
  if (typeof schema !== "object" || schema === null || Array.isArray(schema))
    throw invalid('Invalid schema. Give a JSON Schema object, such as {type: "string"}.');
  const text = isDeeperThan(MAX_DEPTH, schema) ? undefined : JSON.stringify(schema);
  if (text === undefined || text.length > MAX_LENGTH) {
    const limits = `${formatNumber(MAX_LENGTH)} characters and ${MAX_DEPTH} levels`;
    throw new CodeModeError("limit_exceeded", `A schema can have at most ${limits}. Use a smaller one.`);
  }
  const known = compiled.get(text);
  if (known) return known;
  if (compiled.size === MAX_CACHED) compiled.clear();
  const result = compile(text);
  compiled.set(text, result);
  return result;
}
