import * as z from "zod";
import { CellId, ItemId, TurnId } from "../protocol/ids.ts";

const hash = z.string().regex(/^[0-9a-f]{64}$/);

/** A path's state as the journal has it. Its content is the blob of that hash. */
export const Version = z.discriminatedUnion("type", [
  z.object({ type: z.literal("absent") }),
  z.object({ type: z.literal("file"), hash, mode: z.int().optional() }),
  z.object({ type: z.literal("link"), hash }),
  z.object({ type: z.literal("buffer"), hash }),
]);
export type Version = z.infer<typeof Version>;

const EditedFile = z.object({
  path: z.string(),
  before: Version,
  after: Version,
  folders: z.array(z.string()),
  partner: z.string().optional(),
  lines: z.object({ added: z.int(), removed: z.int() }).optional(),
});
export type EditedFile = z.infer<typeof EditedFile>;

/** Names one edit's change to one file. */
const StepRef = z.object({ id: ItemId, path: z.string() });
export type StepRef = z.infer<typeof StepRef>;

/**
 * Saved before the first file is written. An undo or redo adds no steps: `settles` names the earlier ones that it
 * reverses.
 */
const EditBegun = z.object({
  type: z.literal("editBegun"),
  id: ItemId,
  turnId: TurnId.nullable(),
  cellId: CellId.nullable(),
  files: z.array(EditedFile),
  settles: z.object({ steps: z.array(StepRef), as: z.enum(["undone", "redone"]) }).optional(),
});
export type EditBegun = z.infer<typeof EditBegun>;

export const CHANGE_RECORDS = [
  EditBegun,
  z.object({ type: z.literal("editEnded"), id: ItemId, unwritten: z.array(z.string()) }),
  z.object({ type: z.literal("editsKept"), steps: z.array(StepRef) }),
  /** The editor saved an edited file, perhaps formatting it. `savedAs` is the SHA-256 of what it wrote. */
  z.object({ type: z.literal("editSaved"), step: StepRef, savedAs: hash }),
] as const;
export type ChangeRecord = z.infer<(typeof CHANGE_RECORDS)[number]>;
