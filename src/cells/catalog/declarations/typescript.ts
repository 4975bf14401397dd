import { digest } from "../../../os/digest.ts";
import type { Field, Shape } from "./shape.ts";
import { comment, literal } from "./text.ts";

/** A type this long is worth a name once it appears twice. */
const MIN_NAMED_CHARS = 50;

export function keyOf(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) && name !== "new" ? name : literal(name);
}

/** Writes shapes as TypeScript on one line each. */
export class TypeWriter {
  readonly #longTypes = new Set<string>();

  write(shape: Shape): string {
    const write = (inner: Shape): string => this.write(inner);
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
        return this.#object(shape.fields, shape.rest);
      default:
        return shape.kind;
    }
  }

  /** Gives a name to each type that `source` repeats, and declares those first. */
  shorten(source: string): string {
    let text = source;
    for (const type of [...this.#longTypes].sort((a, b) => b.length - a.length)) {
      const around = text.split(type);
      // A model sees several blocks, in which one name must never mean two things.
      const name = `T${digest(type, 5)}`;
      if (around.length > 2) text = `type ${name} = ${type};\n${around.join(name)}`;
    }
    return text;
  }

  #object(fields: Field[], rest: Shape | undefined): string {
    if (fields.length === 0) return rest ? `Record<string, ${this.write(rest)}>` : "{}";
    const members = fields.map(
      ({ name, shape, required, about }) =>
        `${about && `${comment(about)} `}${keyOf(name)}${required ? "" : "?"}: ${this.write(shape)}`,
    );
    // An index signature has to fit the named fields too.
    if (rest) members.push(`[more: string]: ${rest.kind === "unknown" ? this.write(rest) : "unknown"}`);
    const type = `{ ${members.join("; ")} }`;
    if (type.length >= MIN_NAMED_CHARS) this.#longTypes.add(type);
    return type;
  }
}
