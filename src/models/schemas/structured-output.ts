// Which schemas can be sent to a provider's structured output. The answer is checked against the schema either way.

import type { JsonSchema } from "./json-schema.ts";

type Part = Readonly<Record<string, unknown>>;

/** The schemas of objects, at any depth. */
function objectsIn(part: unknown): Part[] {
  if (typeof part !== "object" || part === null) return [];
  const { type, properties, ...rest } = part as Part;
  const inner = [...Object.values(properties ?? {}), ...Object.values(rest)].flatMap(objectsIn);
  return properties !== undefined || [type].flat().includes("object") ? [part as Part, ...inner] : inner;
}

/** Providers allow only the properties that a schema names, so a map would always come back empty, yet be valid. */
export function namesEveryProperty({ json }: JsonSchema): boolean {
  return objectsIn(json).every(
    ({ properties, additionalProperties, patternProperties }) =>
      Object.keys(properties ?? {}).length > 0 && !additionalProperties && !patternProperties,
  );
}

/** OpenAI's strict mode refuses a schema with an optional or an unnamed property. */
export function isStrict({ json }: JsonSchema): boolean {
  return objectsIn(json).every(
    ({ properties, required, additionalProperties }) =>
      additionalProperties === false &&
      Object.keys(properties ?? {}).every((name) => Array.isArray(required) && required.includes(name)),
  );
}
