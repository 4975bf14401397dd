import * as z from "zod";
import { ToolsTold } from "../cells/catalog/outside/told.ts";
import { Message } from "../models/model.ts";

/**
 * What a thread's model has been told of its instructions and tools. It is journalled, so that the prompt's prefix is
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

/** The journal's records that make up the model's history. */
export const HISTORY_RECORDS = [
  z.object({ type: z.literal("message"), message: Message }),
  /** Something to tell the model with its next request. It replaces a note with the same `topic` that still waits. */
  z.object({ type: z.literal("note"), text: z.string(), topic: z.string().optional() }),
  /** `aboutReply`: the notes respond to the last reply of the model. */
  z.object({ type: z.literal("notesGiven"), aboutReply: z.literal(true).optional() }),
  z.object({ type: z.literal("told"), told: Told }),
  /** These take the place of every earlier message. */
  z.object({ type: z.literal("compacted"), messages: z.array(Message) }),
] as const;
export type HistoryRecord = z.infer<(typeof HISTORY_RECORDS)[number]>;
