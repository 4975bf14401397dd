import type { core } from "zod";

type Schema = core.JSONSchema._JSONSchema;

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;

function docComment(text: string | undefined): string {
  return text ? `/** ${text.replaceAll("*/", "*\\/").replaceAll(/\s*\n\s*/g, " ")} */ ` : "";
}

/** Keeps the lines, for a description that shows a format. */
export function blockComment(text: string): string {
  return `/** ${text.replaceAll("*/", "*\\/")}${text.includes("\n") ? "\n" : " "}*/`;
}

/** A JSON Schema as a TypeScript type on one line. What has no plain counterpart becomes `unknown`. */
export function typeOf(schema: Schema | undefined): string {
  if (schema === false) return "never";
  if (schema === true || schema === undefined) return "unknown";
  if ("const" in schema) return JSON.stringify(schema.const);
  if (schema.enum) return union(schema.enum.map((value) => JSON.stringify(value)));
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return union(choices.map(typeOf));
  return union([schema.type].flat().map((type) => namedType(type, schema)));
}

function union(members: string[]): string {
  return [...new Set(members)].join(" | ") || "never";
}

function namedType(type: string | undefined, schema: core.JSONSchema.JSONSchema): string {
  switch (type) {
    case "string":
    case "number":
    case "boolean":
    case "null":
      return type;
    case "integer":
      return "number";
    case "array":
      return `Array<${Array.isArray(schema.items) ? union(schema.items.map(typeOf)) : typeOf(schema.items)}>`;
    case "object":
      return objectType(schema);
    default:
      return "unknown";
  }
}

function objectType({ properties = {}, required = [], additionalProperties }: core.JSONSchema.JSONSchema): string {
  const fields = Object.entries(properties).map(([name, field]) => {
    const comment = typeof field === "object" ? docComment(field.description) : "";
    const key = IDENTIFIER.test(name) ? name : JSON.stringify(name);
    return `${comment}${key}${required.includes(name) ? "" : "?"}: ${typeOf(field)}`;
  });
  if (fields.length > 0) return `{ ${fields.join("; ")} }`;
  return additionalProperties === false ? "{}" : `Record<string, ${typeOf(additionalProperties)}>`;
}
