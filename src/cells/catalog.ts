import * as z from "zod";
import type { ModelTool } from "../models/model.ts";
import type { Tool } from "../tools/tool.ts";
import { docComment, typeOf } from "./declarations.ts";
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

  constructor(tools: readonly Tool[]) {
    // Providers cache on an exact prompt prefix, so the order must not depend on the caller or the locale.
    const sorted = tools.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    this.#tools = new Map(sorted.map((tool) => [tool.name, tool]));
    this.offered = sorted.map(({ name, description }) => ({ name, description }));
  }

  find(name: string): Tool | undefined {
    return this.#tools.get(name);
  }

  /** For a model to call directly. */
  asModelTools(): ModelTool[] {
    return Array.from(this.#tools.values(), ({ name, description, input }) => ({
      name,
      description,
      inputSchema: inputSchemaOf(input),
    }));
  }

  /** The `tools` global of a cell, in TypeScript. */
  declaration(): string {
    const methods = Array.from(this.#tools.values(), ({ name, description, input, output }) => {
      const schema = inputSchemaOf(input);
      const parameter = `args${schema.required?.length ? "" : "?"}: ${typeOf(schema)}`;
      const result = typeOf(z.toJSONSchema(output, { target: "draft-7" }));
      return `  ${docComment(description).trimEnd()}\n  ${name}(${parameter}): Promise<${result}>;`;
    });
    return `declare const tools: {\n${methods.join("\n")}\n};`;
  }
}
