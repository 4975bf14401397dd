import querystring from "node:querystring";
import { oneLine } from "./text.ts";

export interface Field {
  name: string;
  shape: Shape;
  required: boolean;
  about: string;
}

/** A simplified JSON Schema that allows at least what the original does. `unknown` is what it cannot express. */
export type Shape =
  | { kind: "unknown"; why?: string }
  | { kind: "string" | "number" | "integer" | "boolean" | "null" }
  | { kind: "literal"; value: string | number | boolean }
  | { kind: "array"; item: Shape }
  | { kind: "tuple"; items: Shape[]; required: number; rest: Shape | undefined }
  | { kind: "object"; fields: Field[]; rest: Shape | undefined }
  | { kind: "union"; members: Shape[]; omitted?: number }
  | { kind: "intersection"; members: Shape[] };

/** How much of a schema is kept. */
export interface Detail {
  /** For the whole type, roughly. */
  chars: number;
  /** For one description. */
  textChars: number;
  enumValues: number;
  /** Defaults, formats and ranges are added to descriptions. */
  constraints: boolean;
}

const UNKNOWN: Shape = { kind: "unknown" };
const CUT: Shape = { kind: "unknown", why: "left out" };
const NEVER: Shape = { kind: "union", members: [] };
/** Limits that are tried in turn until the type fits. Descriptions are dropped first, and the outer fields last. */
const FALLBACK_LIMITS = [
  { depth: 16, textChars: Infinity },
  { depth: 16, textChars: 80 },
  { depth: 5, textChars: 0 },
  { depth: 3, textChars: 0 },
  { depth: 1, textChars: 0 },
];
const MAX_VALUE_CHARS = 200;
/** `$ref`, `allOf` and unions can nest with no end while the type gets no deeper. */
const NESTING_PER_LEVEL = 4;
const NODE_CHARS = 8;
const CONSTRAINTS = ["default", "format", "pattern", "minimum", "maximum", "maxItems", "deprecated"];

type Node = Record<string, unknown>;

const nodeOf = (value: unknown): Node | undefined =>
  typeof value === "object" && value !== null && !Array.isArray(value) ? (value as Node) : undefined;
const listOf = (value: unknown): unknown[] | undefined => (Array.isArray(value) ? value : undefined);
const isPlain = (value: unknown): value is string | number | boolean =>
  typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);

function union(shapes: Shape[]): Shape {
  const members = shapes.flatMap((shape) => (shape.kind === "union" && !shape.omitted ? shape.members : [shape]));
  const open = members.find((shape) => shape.kind === "unknown" && shape.why === undefined);
  return open ?? (members.length === 1 && members[0] ? members[0] : { kind: "union", members });
}

function intersection(shapes: Shape[]): Shape {
  const members = shapes.filter(({ kind }) => kind !== "unknown");
  if (members.length < 2) return members[0] ?? shapes.find((shape) => shape !== UNKNOWN) ?? UNKNOWN;
  if (!members.every((shape) => shape.kind === "object")) return { kind: "intersection", members };
  const fields = new Map<string, Field>();
  for (const field of members.flatMap((member) => member.fields)) {
    const { shape = UNKNOWN, required = false, about = "" } = fields.get(field.name) ?? {};
    fields.set(field.name, {
      name: field.name,
      shape: intersection([shape, field.shape]),
      required: required || field.required,
      about: about || field.about,
    });
  }
  // A member that only says "an object" does not open the others.
  const rest = members.find((member) => member.rest && (member.rest !== UNKNOWN || member.fields.length > 0))?.rest;
  return { kind: "object", fields: [...fields.values()], rest: fields.size > 0 ? rest : (rest ?? UNKNOWN) };
}

/** One pass over a schema, which may be anything. Its work is bounded by `detail.chars`. */
function readSchema(root: unknown, detail: Detail, maxDepth: number): { shape: Shape; fits: boolean } {
  const entered = new Set<Node>();
  let left = detail.chars;
  const fits = (): boolean => left >= 0;
  const maxNesting = NESTING_PER_LEVEL * (maxDepth + 1);

  function read(schema: unknown, depth: number): Shape {
    left -= NODE_CHARS;
    const node = nodeOf(schema);
    if (!node) return schema === false ? NEVER : UNKNOWN;
    if (!fits() || entered.size > maxNesting) return CUT;
    entered.add(node);
    const choices = [node.anyOf, node.oneOf].map(listOf).filter((list) => list !== undefined);
    const shape = intersection([
      own(node, depth),
      referred(node.$ref, depth),
      ...each(listOf(node.allOf) ?? [], depth),
      ...choices.map((list) => (list.length > 0 ? union(each(list, depth)) : UNKNOWN)),
    ]);
    entered.delete(node);
    return node.nullable === true ? union([shape, { kind: "null" }]) : shape;
  }

  function each(schemas: unknown[], depth: number): Shape[] {
    const shapes: Shape[] = [];
    for (const schema of schemas) {
      if (!fits()) return [...shapes, CUT];
      shapes.push(read(schema, depth));
    }
    return shapes;
  }

  /** Only a pointer into the same schema is followed. */
  function resolve(ref: unknown): unknown {
    if (typeof ref !== "string" || !/^#(\/|$)/.test(ref)) return undefined;
    const keys = querystring
      .unescape(ref)
      .split("/")
      .slice(1)
      .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const child = (at: unknown, key: string): unknown =>
      Object.hasOwn(Object(at), key) ? (at as Node)[key] : undefined;
    return keys.reduce(child, root);
  }

  function referred(ref: unknown, depth: number): Shape {
    const target = resolve(ref);
    if (target === undefined) return UNKNOWN;
    if (!entered.has(target as Node)) return read(target, depth);
    const name = oneLine(String(ref).replace(/^.*[/#]/s, ""), 40);
    return { kind: "unknown", why: `recursive${name && `: ${name}`}` };
  }

  function own(node: Node, depth: number): Shape {
    const values = "const" in node ? [node.const] : listOf(node.enum);
    if (values?.every((value) => value === null || isPlain(value))) return literals(values);
    const implied = node.properties || listOf(node.required) ? "object" : (node.prefixItems ?? node.items) && "array";
    const types = new Set((listOf(node.type) ?? [node.type ?? implied]).slice(0, 8));
    return types.size === 0 ? UNKNOWN : union([...types].map((type) => typed(type, node, depth)));
  }

  function literals(values: (string | number | boolean | null)[]): Shape {
    const shown = values.slice(0, detail.enumValues).filter((value) => String(value).length <= MAX_VALUE_CHARS);
    left -= shown.join('" | "').length;
    const shapeOf = (value: (typeof values)[number]): Shape =>
      value === null ? { kind: "null" } : { kind: "literal", value };
    if (shown.length === values.length && fits()) return union(shown.map(shapeOf));
    const kinds = new Set<"string" | "null">(
      values.map((value) => (value === null ? "null" : (typeof value as "string"))),
    );
    const members = fits() ? shown.map(shapeOf) : [];
    const omitted = values.length - members.length;
    return { kind: "union", members: [...members, ...[...kinds].map((kind) => ({ kind }))], omitted };
  }

  function typed(type: unknown, node: Node, depth: number): Shape {
    switch (type) {
      case "string":
      case "number":
      case "integer":
      case "boolean":
      case "null":
        return { kind: type };
      case "array":
        return depth === 0 ? { kind: "array", item: CUT } : readArray(node, depth - 1);
      case "object":
        return depth === 0 ? { kind: "object", fields: [], rest: CUT } : readObject(node, depth - 1);
      default:
        return UNKNOWN;
    }
  }

  function readArray(node: Node, depth: number): Shape {
    const prefix = listOf(node.prefixItems) ?? listOf(node.items);
    if (!prefix) return { kind: "array", item: read(node.items, depth) };
    const items = each(prefix, depth);
    if (!fits()) return { kind: "array", item: CUT };
    const rest = prefix === node.items ? node.additionalItems : node.items;
    const closed = rest === false || node.maxItems === prefix.length;
    const required = typeof node.minItems === "number" ? node.minItems : 0;
    return { kind: "tuple", items, required, rest: closed ? undefined : read(rest, depth) };
  }

  function readObject(node: Node, depth: number): Shape {
    const properties = nodeOf(node.properties) ?? {};
    const required = new Set(listOf(node.required)?.filter((name) => typeof name === "string"));
    const fields: Field[] = [];
    for (const name of new Set([...Object.keys(properties), ...required])) {
      const schema = Object.hasOwn(properties, name) ? properties[name] : true;
      const about = describe(nodeOf(schema) ?? {});
      left -= name.length + about.length;
      if (!fits()) return { kind: "object", fields, rest: CUT };
      fields.push({ name, about, required: required.has(name), shape: read(schema, depth) });
    }
    const { additionalProperties: more, patternProperties } = node;
    if (patternProperties) return { kind: "object", fields, rest: UNKNOWN };
    // Most schemas leave `additionalProperties` out and mean no more, unless they name no field at all.
    const closed =
      more === false || (more === undefined && node.properties !== undefined) || (!more && fields.length > 0);
    return { kind: "object", fields, rest: closed ? undefined : read(more, depth) };
  }

  function describe(node: Node): string {
    const { textChars, constraints } = detail;
    if (textChars === 0) return "";
    const description = node.description ?? nodeOf(resolve(node.$ref))?.description;
    const facts = CONSTRAINTS.flatMap((name) => {
      const value = node[name];
      const says = constraints && isPlain(value) && Math.abs(Number(value)) !== Number.MAX_SAFE_INTEGER;
      return says ? [`@${name} ${oneLine(JSON.stringify(value), 80)}`] : [];
    });
    return [typeof description === "string" ? oneLine(description, textChars) : "", ...facts].join(" ").trim();
  }

  return { shape: read(root, maxDepth), fits: fits() };
}

export function shapeOf(schema: unknown, detail: Detail): Shape {
  let shape: Shape = UNKNOWN;
  for (const { depth, textChars } of FALLBACK_LIMITS) {
    const attempt = readSchema(schema, { ...detail, textChars: Math.min(textChars, detail.textChars) }, depth);
    shape = attempt.shape;
    if (attempt.fits) break;
  }
  return shape;
}
