import * as z from "zod";
import { attempt, CodeModeError, messageOf, parseInput } from "../base/errors.ts";
import { parseExactJson, rawJson } from "../base/exact-json.ts";

/** How many levels of strings within strings are read: the arguments, a list in them, its item, and a number there. */
const MAX_DEPTH = 4;
const WRONG_KIND = new Set(["invalid_type", "invalid_union", "invalid_value"]);

type Holder = Record<PropertyKey, unknown>;
type Parse = (json: string) => unknown;

/** An outside tool may take a 64-bit id, which has to reach it with every digit. */
const keepingIntegers: Parse = (json) => parseExactJson(json, rawJson);

/** Replaces the string at this path with the number, boolean, array or object that it spells, and says if it did. */
function decodeAt(holder: unknown, [key = "", ...rest]: readonly PropertyKey[], parse: Parse = JSON.parse): boolean {
  if (typeof holder !== "object" || holder === null || !Object.hasOwn(holder, key)) return false;
  const value = (holder as Holder)[key];
  if (rest.length > 0) return decodeAt(value, rest, parse);
  const decoded = typeof value === "string" ? attempt(() => parse(value)) : undefined;
  if (decoded === undefined || decoded === null || typeof decoded === "string") return false;
  (holder as Holder)[key] = decoded;
  return true;
}

const JsonSchema = z.object({
  type: z.union([z.string().transform((type) => [type]), z.array(z.string())]).optional(),
  anyOf: z.array(z.unknown()).optional(),
  oneOf: z.array(z.unknown()).optional(),
  properties: z.record(z.string(), z.unknown()).optional(),
  items: z.unknown().optional(),
});

/** Whether a JSON Schema names its types, and a string is not among them. */
function refusesStrings(schema: unknown): boolean {
  const { type, anyOf, oneOf } = JsonSchema.safeParse(schema).data ?? {};
  return type ? !type.includes("string") : ((anyOf ?? oneOf)?.every(refusesStrings) ?? false);
}

/** An outside tool checks its own arguments, so its schema serves only to find the strings that it would refuse. */
function decodeBy(schema: unknown, holder: Holder, key: string): void {
  if (typeof holder[key] === "string" && refusesStrings(schema)) decodeAt(holder, [key], keepingIntegers);
  const value = holder[key];
  if (typeof value !== "object" || value === null) return;
  const { properties, items } = JsonSchema.safeParse(schema).data ?? {};
  for (const name of Object.keys(value)) {
    const part = Array.isArray(value) ? items : properties?.[name];
    if (part) decodeBy(part, value as Holder, name);
  }
}

/**
 * Reads a tool call's arguments. A call with none, or with blank ones, has the empty object. Many models and servers
 * send every value as a string, so a string is read as JSON where the schema takes none.
 */
export function parseArguments<Input>(
  tool: string,
  schema: z.ZodType<Input>,
  json: string | undefined,
  outsideSchema?: unknown,
): Input {
  const root: { input?: unknown } = {};
  try {
    root.input = (outsideSchema ? keepingIntegers : JSON.parse)(json?.trim() || "{}");
  } catch (error) {
    throw new CodeModeError("invalid_input", `The arguments of ${tool} are not JSON: ${messageOf(error)}`);
  }
  if (outsideSchema) decodeBy(outsideSchema, root, "input");
  for (let depth = 0; depth < MAX_DEPTH; depth++) {
    const result = schema.safeParse(root.input);
    if (result.success) return result.data;
    const misfits = result.error.issues.filter(({ code }) => WRONG_KIND.has(code));
    if (!misfits.map(({ path }) => decodeAt(root, ["input", ...path])).includes(true)) break;
  }
  return parseInput(schema, root.input, `arguments for ${tool}`);
}
