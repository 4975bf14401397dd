import { setImmediate } from "node:timers/promises";
import type { ToolDeclaration } from "../../../tools/tool.ts";
import { FULL, ToolWriter } from "./tools.ts";

const GLOBALS = `type ContentBlock = { type: string; [more: string]: unknown };
type Settled<Value, Index> = { index: Index } & PromiseSettledResult<Value>;

declare const tools: Tools;
declare const ALL_TOOLS: { name: string; description: string }[];
/** Prints values on one line, objects as JSON. */
declare function text(...values: unknown[]): void;
/** Adds an image to the output, from a data: URL or an MCP block. */
declare function image(
  value: string | { image_url: string; detail?: string } | ContentBlock,
  detail?: "auto" | "low" | "high" | "original",
): void;
declare function audio(value: string | { audio_url: string } | ContentBlock): void;
declare function generatedImage(value: { image_url: string; output_hint?: string }): void;
/** Adds MCP content blocks to the output. */
declare function content(blocks: ContentBlock | Iterable<ContentBlock>): void;
/** Sends a message now, apart from the output. */
declare function notify(...values: unknown[]): void;
/** Hands over the output so far. The cell runs on. */
declare function yield_control(): void;
/** Ends the cell without an error. */
declare function exit(): never;
declare const store: {
  /** Keeps a JSON value for later cells of this thread. */
  (key: string, value: unknown): void;
  keys(): string[];
  delete(key: string): boolean;
};
declare function load(key: string): any;
/** Gives each promise's outcome as it settles. */
declare function as_settled<Value, Key>(promises: Map<Key, Value>): AsyncIterable<Settled<Awaited<Value>, Key>>;
declare function as_settled<Value>(promises: Iterable<Value>): AsyncIterable<Settled<Awaited<Value>, number>>;
declare function stream_settled<Value, Key>(
  promises: Map<Key, Value>,
  take: (outcome: Settled<Awaited<Value>, Key>) => unknown,
): Promise<void>;
declare function stream_settled<Value>(
  promises: Iterable<Value>,
  take: (outcome: Settled<Awaited<Value>, number>) => unknown,
): Promise<void>;`;

/** A cell's globals and tools, for an editor. Timers, `console`, `URL` and their like come from its web library. */
export async function declarationFile(tools: readonly ToolDeclaration[]): Promise<string> {
  const methods: string[] = [];
  for (const tool of tools) {
    methods.push(new ToolWriter(FULL).method(tool));
    // Thousands of outside tools would hold the event loop for too long.
    if (methods.length % 100 === 0) await setImmediate();
  }
  return `${GLOBALS}\n\ninterface Tools {\n${methods.join("\n")}\n}\n`;
}
