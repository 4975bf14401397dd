import * as z from "zod";
import { attempt } from "../../base/errors.ts";

const Type = z.enum(["object", "array", "string", "number", "integer", "boolean", "null"]);
const Count = z.int().min(0);
const Pattern = z.string().refine((text) => attempt(() => new RegExp(text, "u")), "Not a regular expression");
const Part: z.ZodType = z.lazy(() => z.preprocess((part) => (typeof part === "boolean" ? {} : part), Keywords));
const Parts = z.array(Part).min(1);
const NamedParts = z.record(z.string(), Part);
const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : [value]);
const each = (schema: z.ZodType, names: string): Record<string, z.ZodType> =>
  Object.fromEntries(names.split(" ").map((name) => [name, schema.optional()]));

const KNOWN = {
  ...each(z.preprocess(asList, z.array(Type).min(1)), "type"),
  ...each(z.array(z.unknown()).min(1), "enum"),
  ...each(z.array(z.string()), "required"),
  ...each(z.unknown(), "const default examples dependencies dependentRequired"),
  ...each(z.string(), "$ref $schema $id $comment title description format"),
  ...each(z.number(), "minimum maximum exclusiveMinimum exclusiveMaximum"),
  ...each(z.number().positive(), "multipleOf"),
  ...each(z.boolean(), "uniqueItems"),
  ...each(Count, "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains"),
  ...each(Pattern, "pattern"),
  ...each(Part, "additionalProperties unevaluatedProperties additionalItems unevaluatedItems"),
  ...each(Part, "propertyNames contains not if then else"),
  ...each(z.preprocess(asList, z.array(Part)), "items"),
  ...each(Parts, "allOf anyOf oneOf prefixItems"),
  ...each(NamedParts, "properties $defs definitions dependentSchemas"),
  ...each(z.record(Pattern, Part), "patternProperties"),
};

/**
 * Refuses the mistakes that a validator would pass over. The commonest is a sketch such as `{name: "string"}`, which by
 * the standard is a schema that every value fits.
 */
export const Keywords = z.looseObject(KNOWN, 'Expected a schema, such as {type: "string"}').refine((schema) => {
  const names = Object.keys(schema).filter((name) => !/^(?:title|description)$|^x-/.test(name));
  return names.length === 0 || names.some((name) => Object.hasOwn(KNOWN, name));
}, 'It has no JSON Schema keyword. Write an object as {type: "object", properties: {…}, required: […]}');
