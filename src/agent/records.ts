import * as z from "zod";
import { ThreadGrant } from "../gate/grants.ts";
import { ThreadEvent } from "../protocol/events.ts";
import { Cut } from "../protocol/items.ts";
import { StoreKey, ThreadSummary } from "../protocol/thread.ts";
import { CHANGE_RECORDS } from "./changes/records.ts";
import { HISTORY_RECORDS } from "./context/records.ts";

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

const SavedOutput = Cut.extend({ hash: z.string().regex(/^[0-9a-f]{64}$/) });
export type SavedOutput = z.infer<typeof SavedOutput>;

/** Every later line. */
export const JournalRecord = z.discriminatedUnion("type", [
  z.object({ type: z.literal("event"), event: ThreadEvent }),
  ...HISTORY_RECORDS,
  /** A result that was cut for the model, kept whole in the file that `hash` names. */
  SavedOutput.extend({ type: z.literal("output") }),
  z.object({ type: z.literal("grant"), grant: ThreadGrant }),
  z.object({ type: z.literal("store"), written: z.array(SavedValue), removed: z.array(z.string()) }),
  ...CHANGE_RECORDS,
]);
export type JournalRecord = z.infer<typeof JournalRecord>;
