import * as z from "zod";
import { ToolsTold } from "../cells/catalog/outside/told.ts";

/**
 * What a thread's model has been told of its instructions and tools. It is journaled, so that the prompt's prefix is
 * the same after a reload. A record replaces the fields that it has, and a compaction clears them all.
 */
export const Told = ToolsTold.extend({
  /** The part of the system prompt that comes from files and the client. */
  prefix: z.object({ text: z.string(), trusted: z.boolean() }).optional(),
  /** All that is in force, by the prefix or by a note. */
  sections: z.array(z.object({ key: z.string(), digest: z.string() })).optional(),
  /** The folders and rule files that the work has reached. */
  reached: z.array(z.string()).optional(),
  plan: z.boolean().optional(),
});
export type Told = z.infer<typeof Told>;
