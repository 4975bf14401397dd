import * as z from "zod";
import { ThreadGrant } from "../gate/grants.ts";
import { Message } from "../models/model.ts";
import { ThreadEvent } from "../protocol/events.ts";
import { StoreKey, ThreadSummary } from "../protocol/thread.ts";
import { CHANGE_RECORDS } from "./changes/records.ts";

export const JOURNAL_VERSION = 1;

/** A journal's first line. Every version starts with `version`, so that an older release can refuse a newer file. */
export const JournalHeader = ThreadSummary.pick({ id: true, cwd: true, createdAt: true }).extend({ version: z.int() });
export type JournalHeader = z.infer<typeof JournalHeader>;

/** A small value is in the record. A large one is a file, named by the SHA-256 of its JSON. */
export const SavedValue = z.union([
  StoreKey.extend({ json: z.string() }),
  StoreKey.extend({ file: z.string().regex(/^[0-9a-f]{64}$/) }),
]);
export type SavedValue = z.infer<typeof SavedValue>;

/** Every later line. */
export const JournalRecord = z.discriminatedUnion("type", [
  z.object({ type: z.literal("event"), event: ThreadEvent }),
  z.object({ type: z.literal("message"), message: Message }),
  /** Something to tell the model with its next request. */
  z.object({ type: z.literal("note"), text: z.string() }),
  z.object({ type: z.literal("notesGiven") }),
  z.object({ type: z.literal("grant"), grant: ThreadGrant }),
  z.object({ type: z.literal("store"), written: z.array(SavedValue), removed: z.array(z.string()) }),
  ...CHANGE_RECORDS,
]);
export type JournalRecord = z.infer<typeof JournalRecord>;
