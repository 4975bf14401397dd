import * as z from "zod";
import type { ModelTool } from "../models/model.ts";
import { type Catalog, inputSchemaOf } from "./catalog.ts";

export const ExecInput = z.object({ source: z.string().describe("JavaScript source.") });

export const WaitInput = z.object({
  cell_id: z.coerce.string().describe("The id in `Script running with cell ID …`."),
  yield_time_ms: z.int().min(0).nullish().describe("Return after this long. Leave it out to wait for the end."),
  max_tokens: z.int().min(0).nullish().describe("The most output to return."),
  terminate: z.boolean().nullish().describe("Stop the cell instead of waiting."),
});

const EXEC_DESCRIPTION = `Runs a JavaScript program, a cell, that calls tools and prints what you need to see. Send raw source.
A cell has fresh globals and top-level await. It has no Node.js, imports or network: every effect goes through \`tools\`. A failed or denied call throws an Error. Await every call; work that is not awaited is dropped when the cell ends.
You get the result when the cell ends, however long that takes, so never poll. To get control back sooner, call yield_control() or start the source with the line // @exec: {"yield_time_ms": 1000}; the cell runs on, and \`wait\` reads the rest.

\`\`\`ts
/** Prints a value, objects as JSON. Only what is printed reaches you, and long output is cut in the middle. */
declare function text(value: unknown): void;
/** Shows you an image from a data: URL. */
declare function image(url: string | { image_url: string }): void;
/** Keeps a JSON value for later cells of this thread. It is saved when the cell ends, even by a throw. store.keys() and store.delete(key) exist too. */
declare function store(key: string, value: unknown): void;
declare function load(key: string): any;
declare function yield_control(): void;
/** Ends the cell now, successfully. */
declare function exit(): never;
declare function setTimeout(callback: () => void, ms: number): number;`;

const WAIT_DESCRIPTION = "Waits for a running cell, and returns the output that you have not seen yet.";

/** `exec` and `wait`, as the model is told of them. */
export function declareCodeTools(catalog: Catalog): ModelTool[] {
  return [
    {
      name: "exec",
      description: `${EXEC_DESCRIPTION}\n${catalog.declaration()}\n\`\`\``,
      inputSchema: inputSchemaOf(ExecInput),
      freeformField: "source",
    },
    { name: "wait", description: WAIT_DESCRIPTION, inputSchema: inputSchemaOf(WaitInput) },
  ];
}
