import type { Shape } from "./shape.ts";

type Schema = Record<string, unknown>;

/** Anthropic's rule for a property's name, which is the strictest. */
const PROPERTY_NAME = /^[\w.-]{1,64}$/;

function all(shapes: Shape[]): Schema[] | undefined {
  const schemas = shapes.map(schemaOf);
  return schemas.every((schema) => schema !== undefined) ? schemas : undefined;
}

function unionSchema(members: Shape[]): Schema | undefined {
  const values = members.map((member) => (member.kind === "literal" ? member.value : undefined));
  if (values.length === 0) return undefined;
  if (values.every((value) => typeof value === "string")) {
    // Gemini refuses an enum that holds the empty string.
    return { type: "string", ...(!values.includes("") && { enum: [...new Set(values)] }) };
  }
  const anyOf = all(members);
  return anyOf?.length === 1 ? anyOf[0] : anyOf && { anyOf };
}

/** Drops null from an optional field, since the model can simply leave the field out. */
function withoutNull(shape: Shape): Shape {
  return shape.kind === "union" ? { ...shape, members: shape.members.filter(({ kind }) => kind !== "null") } : shape;
}

function objectSchema({ fields }: Extract<Shape, { kind: "object" }>): Schema | undefined {
  const schemas = all(fields.map(({ shape, required }) => (required ? shape : withoutNull(shape))));
  if (!schemas || !fields.every(({ name }) => PROPERTY_NAME.test(name))) return undefined;
  const properties = fields.map(({ name, about }, at) => [
    name,
    { ...schemas[at], ...(about && { description: about }) },
  ]);
  const required = fields.filter((field) => field.required).map(({ name }) => name);
  return { type: "object", properties: Object.fromEntries(properties), ...(required.length > 0 && { required }) };
}

function schemaOf(shape: Shape): Schema | undefined {
  switch (shape.kind) {
    case "unknown":
    case "tuple":
    case "intersection":
      return undefined;
    case "literal":
      // Gemini's enums hold only strings.
      return typeof shape.value === "string" ? unionSchema([shape]) : undefined;
    case "union":
      return shape.omitted ? undefined : unionSchema(shape.members);
    case "array": {
      const items = schemaOf(shape.item);
      return items && { type: "array", items };
    }
    case "object":
      return shape.rest || shape.fields.length === 0 ? undefined : objectSchema(shape);
    default:
      return { type: shape.kind };
  }
}

/**
 * A tool's arguments in the small part of JSON Schema that every provider takes, or undefined if that cannot say them.
 * One schema that a provider refuses would fail every request of the thread.
 */
export function providerSchema(shape: Shape): Schema | undefined {
  return shape.kind === "object" && !shape.rest ? objectSchema(shape) : undefined;
}

/** The arguments, less each alternative that a provider could not be told of, such as a map beside a list. */
export function withPortableChoices(shape: Shape): Shape {
  if (shape.kind === "union")
    return { ...shape, members: shape.members.filter((each) => each.kind === "null" || schemaOf(each)) };
  if (shape.kind !== "object") return shape;
  return { ...shape, fields: shape.fields.map((field) => ({ ...field, shape: withPortableChoices(field.shape) })) };
}
