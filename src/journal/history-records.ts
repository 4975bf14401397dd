import * as z from "zod";
import { Message } from "../models/model.ts";
import { Told } from "./told.ts";

/** The journal's records that make up the model's history. */
export const HISTORY_RECORDS = [
  z.object({ type: z.literal("message"), message: Message }),
  /** Something to tell the model with its next request. */
  z.object({ type: z.literal("note"), text: z.string() }),
  z.object({ type: z.literal("notesGiven") }),
  z.object({ type: z.literal("told"), told: Told }),
  /** These take the place of every earlier message. */
  z.object({ type: z.literal("compacted"), messages: z.array(Message) }),
] as const;
export type HistoryRecord = z.infer<(typeof HISTORY_RECORDS)[number]>;
