import * as z from "zod";
import { ThreadGrant } from "../policy/grants.ts";
import { ThreadEvent } from "../protocol/app/events.ts";
import { Cut } from "../protocol/app/items.ts";
import { StoreKey, ThreadSummary } from "../protocol/app/thread.ts";
import { SeenFile } from "../tools/edits/seen-file.ts";
import { CHANGE_RECORDS, type ChangeRecord } from "./change-records.ts";
import { HISTORY_RECORDS, type HistoryRecord } from "./history-records.ts";
import { RESULT_RECORDS, type ResultRecord } from "./result-records.ts";

export const JOURNAL_VERSION = 2;

/** A journal's first line. Every version starts with `version`, so that an older release can refuse a newer file. */
export const JournalHeader = ThreadSummary.pick({ id: true, parentId: true, cwd: true, createdAt: true }).extend({
  version: z.int(),
  /** How often a rewind has replaced the file. An offset in it holds only while this stays the same. */
  rewinds: z.int().optional(),
});
export type JournalHeader = z.infer<typeof JournalHeader>;

/** Appended to an older journal before its first new record, so that the older release refuses it from then on. */
export const VersionLine = z.object({ version: z.number() });
export type VersionLine = z.infer<typeof VersionLine>;

/** A blob's name. The field must be called `hash`: that is how garbage collection and forks find a line's blobs. */
export const Hash = z.string().regex(/^[0-9a-f]{64}$/);

/** A longer stored value is a blob, so that the journal opens fast and the owner holds none of them in memory. */
export const MAX_INLINE_VALUE_LENGTH = 4096;

export const SavedValue = z.union([StoreKey.extend({ json: z.string() }), StoreKey.extend({ hash: Hash })]);
export type SavedValue = z.infer<typeof SavedValue>;

const SavedOutput = Cut.extend({ hash: Hash });
export type SavedOutput = z.infer<typeof SavedOutput>;

/** A line of the journal after its header. */
export const JournalRecord = z.discriminatedUnion("type", [
  /** `atMs` is set for the start and the end of a turn. */
  z.object({ type: z.literal("event"), event: ThreadEvent, atMs: z.number().optional() }),
  z.object({ type: z.literal("named"), name: z.string() }),
  z.object({ type: z.literal("archived"), archived: z.boolean() }),
  /** The person has been told of this many damaged lines. */
  z.object({ type: z.literal("damageTold"), lines: z.int() }),
  /** The conversation was rewound to here. `preview` lists the thread if that left it with no message. */
  z.object({ type: z.literal("rewound"), atMs: z.number(), preview: z.string(), usedGeneration: z.int() }),
  ...HISTORY_RECORDS,
  /** A result that was cut for the model, kept whole in a blob. */
  SavedOutput.extend({ type: z.literal("output") }),
  z.object({ type: z.literal("grant"), grant: ThreadGrant }),
  z.object({ type: z.literal("store"), written: z.array(SavedValue), removed: z.array(z.string()) }),
  /** What the thread knows of a file from now on. With no `file`, it knows nothing. */
  z.object({ type: z.literal("seen"), path: z.string(), file: SeenFile.optional() }),
  ...CHANGE_RECORDS,
  ...RESULT_RECORDS,
]);
export type JournalRecord = z.infer<typeof JournalRecord>;

export const HISTORY_TYPES = new Set<string>(HISTORY_RECORDS.map(({ shape }) => shape.type.value));
export const CHANGE_TYPES = new Set<string>(CHANGE_RECORDS.map(({ shape }) => shape.type.value));
export const RESULT_TYPES = new Set<string>(RESULT_RECORDS.map(({ shape }) => shape.type.value));

export const isHistoryRecord = (record: JournalRecord): record is HistoryRecord => HISTORY_TYPES.has(record.type);
export const isChangeRecord = (record: JournalRecord): record is ChangeRecord => CHANGE_TYPES.has(record.type);
export const isResultRecord = (record: JournalRecord): record is ResultRecord => RESULT_TYPES.has(record.type);
