import * as z from "zod";
import { ThreadId } from "../protocol/ids.ts";
import { Version } from "./change-records.ts";

/** A file as an agent left it. `isShared`: a command of another agent ran at the same time, and may have changed it. */
const LeftFile = z.object({ path: z.string(), version: Version, isShared: z.boolean() });
export type LeftFile = z.infer<typeof LeftFile>;

/** What a call that was paid for gave. Equal calls have one `key`. `holder` is the item of the cell that has it. */
const SavedResult = z.object({
  type: z.literal("result"),
  /** For an agent's result, the agent's. */
  id: z.string(),
  key: z.string(),
  holder: z.string(),
  json: z.string(),
  files: z.array(LeftFile),
});
export type SavedResult = z.infer<typeof SavedResult>;

/** The journal's records from which finished work is reused. Those of all of a thread's agents are in its own journal. */
export const RESULT_RECORDS = [
  z.object({ type: z.literal("agentBegun"), key: z.string(), id: ThreadId }),
  SavedResult,
  /** Another cell has the result now. With null, it no longer holds and nobody gets it. */
  z.object({ type: z.literal("resultMoved"), id: z.string(), holder: z.string().nullable() }),
  /** The cell has completed, so its results have served their purpose. */
  z.object({ type: z.literal("resultsUsed"), holder: z.string() }),
] as const;
export type ResultRecord = z.infer<(typeof RESULT_RECORDS)[number]>;
