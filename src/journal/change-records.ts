import * as z from "zod";
import { NotCovered, Origin } from "../protocol/app/changes.ts";
import { CellId, ItemId, TurnId } from "../protocol/ids.ts";

const hash = z.string().regex(/^[0-9a-f]{64}$/);

/** A path's state as the journal has it. The workspace's copies have the content of each hash. */
export const Version = z.discriminatedUnion("type", [
  z.object({ type: z.literal("absent") }),
  z.object({ type: z.literal("file"), hash, mode: z.int().optional() }),
  z.object({ type: z.literal("link"), hash }),
  /** Unsaved text in the editor. `onDisk` is the hash of the file meanwhile. */
  z.object({ type: z.literal("buffer"), hash, onDisk: hash.optional() }),
  z.object({ type: z.literal("folder"), mode: z.int() }),
  /** What a command left, if no copy could be made of it. */
  z.object({ type: z.literal("uncopied") }),
]);
export type Version = z.infer<typeof Version>;

const Lines = z.object({ added: z.int(), removed: z.int() });

const EditedFile = z.object({
  path: z.string(),
  before: Version,
  after: Version,
  /** The folders that were made for it. */
  folders: z.array(z.string()),
  /** The folders that went with it, where making them again for this file would not do. */
  removed: z.array(z.object({ path: z.string(), mode: z.int() })).optional(),
  /** The other half of a move. */
  partner: z.string().optional(),
  lines: Lines.optional(),
  /** In a step that several agents' commands share: those commands that are taken to have changed this file. */
  by: z.array(ItemId).optional(),
});
export type EditedFile = z.infer<typeof EditedFile>;

/** Names one step's change to one file. */
const StepRef = z.object({ id: ItemId, path: z.string() });
export type StepRef = z.infer<typeof StepRef>;

/** Where git's HEAD was in the repositories that hold a change's files: the commit, by a folder in each. */
const Heads = z.record(z.string(), z.string());
export type Heads = z.infer<typeof Heads>;

/**
 * Saved before an edit tool, an undo or a redo writes its first file. `settles` names the steps that an undo or redo
 * reverses. A large undo is several records with one `undoId`.
 */
const EditBegun = z.object({
  type: z.literal("editBegun"),
  id: ItemId,
  turnId: TurnId.nullable(),
  cellId: CellId.nullable(),
  agents: Origin.shape.agents,
  heads: Heads.optional(),
  files: z.array(EditedFile),
  settles: z
    .object({ steps: z.array(StepRef), as: z.enum(["undone", "redone"]), undoId: ItemId.optional() })
    .optional(),
});
export type EditBegun = z.infer<typeof EditBegun>;

/** What changed while these commands ran. A large step is several records with one `id`. */
export const CommandStep = z.object({
  type: z.literal("commandStep"),
  id: ItemId,
  origins: z.array(Origin),
  /** It may be anybody's work. */
  unattributed: z.boolean(),
  heads: Heads,
  files: z.array(EditedFile),
  notCovered: z.array(NotCovered),
});
export type CommandStep = z.infer<typeof CommandStep>;

/** The calls that changed one file of a step. */
export function originsOf({ by }: EditedFile, { origins }: CommandStep): Origin[] {
  return by ? origins.filter(({ itemId }) => by.includes(itemId)) : origins;
}

/** `sparing` is `before` with the lines that somebody else changed left as they are, if that differs. */
const Part = z.object({ id: ItemId, before: Version, sparing: Version.optional(), after: Version, lines: Lines });
export type Part = z.infer<typeof Part>;

/** For review, these parts replace a file's steps, so that one hunk can be kept or undone as a step of its own. */
const StepsSplit = z.object({
  type: z.literal("stepsSplit"),
  path: z.string(),
  steps: z.array(ItemId),
  parts: z.array(Part),
});
export type StepsSplit = z.infer<typeof StepsSplit>;

export const CHANGE_RECORDS = [
  EditBegun,
  z.object({ type: z.literal("editEnded"), id: ItemId, unwritten: z.array(z.string()) }),
  CommandStep,
  StepsSplit,
  z.object({ type: z.literal("editsKept"), steps: z.array(StepRef) }),
  /** The person has turned down what was left of this undo's redo. */
  z.object({ type: z.literal("redoDropped"), undoId: ItemId }),
  /** Only in version 1: the editor formatted the step's file as it saved it, which gave the hash `savedAs`. */
  z.object({ type: z.literal("editSaved"), step: StepRef, savedAs: hash }),
] as const;
export type ChangeRecord = z.infer<(typeof CHANGE_RECORDS)[number]>;
