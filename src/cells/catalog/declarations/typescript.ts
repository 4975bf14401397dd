import { digest } from "../../../os/digest.ts";
import type { Field, Shape } from "./shape.ts";
import { comment, literal } from "./text.ts";

/** A type this long is worth a name once it appears twice. */
const MIN_NAMED_CHARS = 50;
const MAX_NAME_CHARS = 40;

/** `read_file` as `ReadFile`. */
export function typeNameOf(name: string): string {
  return (name.match(/[A-Za-z\d]+/g) ?? []).map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");
}

export function keyOf(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) && name !== "new" ? name : literal(name);
}

/** Writes shapes as TypeScript on one line each. */
export class TypeWriter {
  /** Each with the place where it first came. */
  readonly #longTypes = new Map<string, string>();

  /** `place` names the type, and starts the names of those within it, where they are repeated. */
  write(shape: Shape, place = "Type"): string {
    const write = (inner: Shape): string => this.write(inner, shape.kind === "array" ? `${place}Item` : place);
    const tight = (inner: Shape): string => ("members" in inner ? `(${write(inner)})` : write(inner));
    switch (shape.kind) {
      case "unknown":
        return shape.why ? `unknown ${comment(shape.why)}` : "unknown";
      case "integer":
        return "number";
      case "literal":
        return literal(shape.value);
      case "array":
        return `${tight(shape.item)}[]`;
      case "tuple": {
        const items = shape.items.map((item, at) => (at < shape.required ? write(item) : `${tight(item)}?`));
        return `[${[...items, ...(shape.rest ? [`...${tight(shape.rest)}[]`] : [])].join(", ")}]`;
      }
      case "union": {
        const members = [...new Set(shape.members.map(write))].join(" | ") || "never";
        return shape.omitted ? `${members} ${comment(`${shape.omitted} values left out`)}` : members;
      }
      case "intersection":
        return shape.members.map(tight).join(" & ");
      case "object":
        return this.#object(shape.fields, shape.rest, place);
      default:
        return shape.kind;
    }
  }

  /** Gives a name to each type that `source` repeats, and declares those first. */
  shorten(source: string): string {
    let text = source;
    const byPlace = Map.groupBy(this.#longTypes.values(), (place) => place);
    for (const [type, place] of [...this.#longTypes].sort(([a], [b]) => b.length - a.length)) {
      const around = text.split(type);
      if (around.length <= 2) continue;
      // A model sees several blocks, in which one name must never mean two things. So a place starts with its tool.
      const isEnough = /^[A-Z]/.test(place) && place.length <= MAX_NAME_CHARS && byPlace.get(place)?.length === 1;
      const name = isEnough ? place : `${place.replace(/^\d/, "_$&").slice(0, MAX_NAME_CHARS)}_${digest(type, 5)}`;
      text = `type ${name} = ${type};\n${around.join(name)}`;
    }
    return text;
  }

  #object(fields: Field[], rest: Shape | undefined, place: string): string {
    if (fields.length === 0) return rest ? `Record<string, ${this.write(rest, `${place}Value`)}>` : "{}";
    const members = fields.map(
      ({ name, shape, required, about }) =>
        `${about && `${comment(about)} `}${keyOf(name)}${required ? "" : "?"}: ${this.write(shape, place + typeNameOf(name))}`,
    );
    // An index signature has to fit the named fields too.
    if (rest) members.push(`[more: string]: ${rest.kind === "unknown" ? this.write(rest) : "unknown"}`);
    const type = `{ ${members.join("; ")} }`;
    if (type.length >= MIN_NAMED_CHARS && !this.#longTypes.has(type)) this.#longTypes.set(type, place);
    return type;
  }
}
