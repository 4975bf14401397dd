import * as z from "zod";
import type { ModelTool } from "../../../models/model.ts";
import type { ToolDeclaration } from "../../../tools/tool.ts";
import { providerSchema, withPortableChoices } from "./provider-schema.ts";
import { type Detail, type Shape, shapeOf } from "./shape.ts";
import { comment, oneLine } from "./text.ts";
import { keyOf, typeNameOf, TypeWriter } from "./typescript.ts";

/** For the prompt and for search results. */
export const BRIEF: Detail = { chars: 3000, textChars: 300, enumValues: 30, constraints: true };
/** For a tool that was asked for by name. */
export const FULL: Detail = { chars: 30_000, textChars: 4000, enumValues: 1000, constraints: true };
/** For our own tools. Their limits are not declared: ordinary calls stay within them, and each has its own error. */
const OURS: Detail = { ...FULL, constraints: false };

/** What a tool's shared types are named after, where its own name would fit only one of the tools that share them. */
const SUBJECTS = new Map([
  ["exec_command", "Command"],
  ["write_stdin", "Command"],
]);

const subjectOf = ({ name }: ToolDeclaration): string => SUBJECTS.get(name) ?? typeNameOf(name);

type Declared = Pick<ToolDeclaration, "name" | "description" | "input" | "bareField" | "grammar" | "outside">;

const shapes = { input: new WeakMap<z.ZodType, Shape>(), output: new WeakMap<z.ZodType, Shape>() };

/** For one of our own schemas. It is worked out once, since each of a thousand agents declares the same tools. */
function ourShape(schema: z.ZodType, io: "input" | "output"): Shape {
  const shape = shapes[io].get(schema) ?? shapeOf(z.toJSONSchema(schema, { io }), OURS);
  shapes[io].set(schema, shape);
  return shape;
}

function inputOf({ input, outside }: Declared, detail: Detail): Shape {
  return outside ? shapeOf(outside.inputSchema, detail) : ourShape(input, "input");
}

function descriptionOf({ description, outside }: Declared, detail: Detail): string {
  return outside ? oneLine(description, 2 * detail.textChars) : description;
}

/** For a model to call directly. An outside tool whose arguments some provider might refuse is left out. */
export function asModelTools(tools: readonly Declared[]): ModelTool[] {
  return tools.flatMap((tool) => {
    const { name, bareField, grammar, input, outside } = tool;
    const shape = inputOf(tool, BRIEF);
    const inputSchema = outside
      ? providerSchema(shape)
      : (providerSchema(withPortableChoices(shape)) ?? wholeSchema(input));
    const description = descriptionOf(tool, BRIEF);
    return inputSchema
      ? [{ name, description, inputSchema, ...(bareField && { freeformField: bareField, grammar }) }]
      : [];
  });
}

function wholeSchema(input: z.ZodType): Record<string, unknown> {
  const { $schema: _, ...schema } = z.toJSONSchema(input, { io: "input", target: "draft-7" });
  return schema;
}

/** What a declaration gives. `result` is for a model that knows the rest, and `input` for one that has no cells. */
type Parts = "all" | "result" | "input";

/** Declarations of methods of a cell's `tools`. */
export class ToolWriter {
  readonly #types = new TypeWriter();
  readonly #detail: Detail;

  constructor(detail: Detail) {
    this.#detail = detail;
  }

  method(tool: ToolDeclaration, parts: Parts = "all"): string {
    const { name, outside } = tool;
    const output = (): Shape =>
      outside ? shapeOf(outside.outputSchema, this.#detail) : ourShape(tool.output, "output");
    const parameter = tool.bareField ? `${tool.bareField}: string` : parts === "result" ? "args" : this.#args(tool);
    const result = parts === "input" ? "" : `: Promise<${this.#types.write(output(), `${subjectOf(tool)}Result`)}>`;
    const about = parts === "result" ? "" : descriptionOf(tool, this.#detail);
    const overload = parts === "input" ? "" : this.#overload(tool);
    return `${overload}${about && `${comment(about)}\n`}${keyOf(name)}(${parameter})${result};`;
  }

  /** The methods as an interface, after the types that they share. */
  block(methods: readonly string[]): string {
    return this.#types.shorten(`interface Tools {\n${methods.join("\n")}\n}`);
  }

  #overload({ name, outputWith }: ToolDeclaration): string {
    if (!outputWith) return "";
    const result = this.#types.write(ourShape(outputWith.output, "output"));
    return `${keyOf(name)}(args: { ${outputWith.flag}: true; [other: string]: unknown }): Promise<${result}>;\n`;
  }

  #args(tool: ToolDeclaration): string {
    const shape = inputOf(tool, this.#detail);
    const needed = shape.kind === "object" ? shape.fields.some(({ required }) => required) : shape.kind !== "unknown";
    return `args${needed ? "" : "?"}: ${this.#types.write(shape, `${subjectOf(tool)}Args`)}`;
  }
}
