import * as z from "zod";
import type { ModelTool } from "../models/model.ts";
import type { Tool } from "../tools/tool.ts";
import { blockComment, typeOf } from "./declarations.ts";
import type { OfferedTool } from "./host.ts";

/** What a caller has to send, as providers take it. */
export function inputSchemaOf(schema: z.ZodType): z.core.JSONSchema.JSONSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: "input", target: "draft-7" });
  return rest;
}

/** A set of tools, in the forms that cells and models are given. */
export class Catalog {
  readonly offered: readonly OfferedTool[];
  readonly #tools: ReadonlyMap<string, Tool>;
  readonly #forCells: readonly Tool[];

  /** `forCells` are never offered for a direct call, which keeps the prompt small. */
  constructor(tools: readonly Tool[], forCells: readonly Tool[] = []) {
    this.#forCells = forCells;
    // Providers cache on an exact prompt prefix, so the order must not depend on the caller or the locale.
    const sorted = [...tools, ...forCells].sort((a, b) => (a.name < b.name ? -1 : 1));
    this.#tools = new Map(sorted.map((tool) => [tool.name, tool]));
    this.offered = sorted.map(({ name, description }) => ({ name, description }));
  }

  find(name: string): Tool | undefined {
    return this.#tools.get(name);
  }

  /** For a model to call directly. */
  asModelTools(): ModelTool[] {
    const direct = [...this.#tools.values()].filter((tool) => !this.#forCells.includes(tool));
    return direct.map(({ name, description, input, bareField }) => ({
      name,
      description,
      inputSchema: inputSchemaOf(input),
      ...(bareField && { freeformField: bareField }),
    }));
  }

  /** The `tools` global of a cell, in TypeScript. */
  declaration(): string {
    const methods = Array.from(this.#tools.values(), ({ name, description, input, output, bareField, outside }) => {
      if (outside) return `  ${blockComment(description)}\n  ${name}(args?: any): Promise<any>;`;
      const schema = inputSchemaOf(input);
      const parameter = bareField
        ? `${bareField}: string`
        : `args${schema.required?.length ? "" : "?"}: ${typeOf(schema)}`;
      const result = typeOf(z.toJSONSchema(output, { target: "draft-7" }));
      return `  ${blockComment(description)}\n  ${name}(${parameter}): Promise<${result}>;`;
    });
    return `declare const tools: {\n${methods.join("\n")}\n};`;
  }
}
