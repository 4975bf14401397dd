import { identifierOf } from "../../src/protocol/host/names.ts";

export interface ToolDefinition {
  name: string;
  description: string;
  signature?: string | undefined;
}

/** The tools offered to one or more cells. A wire may use a richer `Tool`, and gets it back with each call. */
export class Catalog<Tool extends ToolDefinition = ToolDefinition> {
  /** In request order. Of two tools whose names make the same identifier, only the first is here. */
  readonly tools: readonly Tool[];
  /** The tools' identifiers, joined by commas. */
  readonly names: string;

  constructor(tools: readonly Tool[]) {
    const byName = new Map<string, Tool>();
    for (const tool of tools) {
      const name = identifierOf(tool.name);
      if (!byName.has(name)) byName.set(name, tool);
    }
    this.tools = [...byName.values()];
    this.names = [...byName.keys()].join();
  }

  /** `ALL_TOOLS`, as JSON. */
  describe(): string {
    return JSON.stringify(
      this.tools.map(({ name, description, signature }) => ({ name: identifierOf(name), description, signature })),
    );
  }
}
