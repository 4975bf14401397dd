import * as z from "zod";

/** The outside tools in a thread's first request. They are sent unchanged from then on, for the provider's cache. */
export const DeclaredTools = z.object({
  /** Declarations or an index, for the description of `exec`. */
  forCells: z.string(),
  /** For a model with no cells: the tools that it can call by name, and the text for those that it cannot. */
  direct: z.array(
    z.object({ name: z.string(), description: z.string(), inputSchema: z.record(z.string(), z.unknown()) }),
  ),
  indirect: z.string(),
});
export type DeclaredTools = z.infer<typeof DeclaredTools>;

/** What the model knows of one server, from the first request or a later note. */
export const KnownServer = z.object({
  server: z.string(),
  /** A digest of its tools' names. */
  names: z.string(),
  /** Where its tools were declared in full: each one's name, and a digest of its declaration. */
  declared: z.array(z.tuple([z.string(), z.string()])).optional(),
  away: z.boolean().optional(),
});
export type KnownServer = z.infer<typeof KnownServer>;

/** What a thread's model has been told about outside tools. The journal keeps it. */
export const ToolsTold = z
  .object({
    tools: DeclaredTools,
    servers: z.array(KnownServer),
    /** Set once a note has announced tools that `tools` lacks. */
    toolsAdded: z.boolean(),
    /** Those of our `isUndeclared` tools that this thread needs. */
    alsoDeclared: z.array(z.string()),
  })
  .partial();
export type ToolsTold = z.infer<typeof ToolsTold>;
