import * as z from "zod";
import { CellId, ItemId, ThreadId, TurnId } from "../ids.ts";

/** What one call does to one file, in Codex's shape. Paths are absolute. */
export const FileChange = z.object({
  path: z.string(),
  kind: z.discriminatedUnion("type", [
    z.object({ type: z.literal("add") }),
    z.object({ type: z.literal("delete") }),
    z.object({ type: z.literal("update"), move_path: z.string().nullable() }),
  ]),
  /** Unified hunks with no file header, and with secrets masked. */
  diff: z.string(),
  /** `diff` is not all of it: the change is large, or the file is binary or private. */
  partial: z.boolean(),
  added: z.int(),
  removed: z.int(),
});
export type FileChange = z.infer<typeof FileChange>;

/** An edit that was cut short with only some of its files written, and is neither kept nor undone yet. */
export const InterruptedEdit = z.object({ itemId: ItemId, written: z.int(), total: z.int() });
export type InterruptedEdit = z.infer<typeof InterruptedEdit>;

export const ChangeState = z.object({
  /** Rises with every edit, keep and undo, so that a view knows when to list its review again. */
  revision: z.int(),
  /** The files with changes that are neither kept nor undone. */
  pendingFiles: z.int(),
  interrupted: z.array(InterruptedEdit),
});
export type ChangeState = z.infer<typeof ChangeState>;

/** Whose edits a review covers. */
export const ReviewScope = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thread") }),
  z.object({ type: z.literal("turn"), turnId: TurnId }),
  z.object({ type: z.literal("cell"), cellId: CellId }),
  z.object({ type: z.literal("item"), itemId: ItemId }),
]);
export type ReviewScope = z.infer<typeof ReviewScope>;

/** The net change to one file. While some of its edits are pending, it stands for those alone. */
export const ReviewFile = z.object({
  path: z.string(),
  kind: z.enum(["add", "delete", "update"]),
  /** A move is a `delete` and an `add` that name each other. They are kept and undone together. */
  partner: z.string().nullable(),
  status: z.enum(["pending", "kept", "undone"]),
  /** The newest edit that the row stands for. A diff made before it does not show all of the row. */
  lastEdit: ItemId,
  /** Something else has changed the file since, or between the edits, so undoing it is a conflict. */
  outOfDate: z.boolean(),
  /** The change is in the editor's buffer, and not on disk. */
  unsaved: z.boolean(),
  /** Summed over its edits. */
  added: z.int(),
  removed: z.int(),
});
export type ReviewFile = z.infer<typeof ReviewFile>;

/** One side of a diff. A symbolic link is the text of its target. */
export const FileSide = z.discriminatedUnion("type", [
  z.object({ type: z.literal("absent") }),
  z.object({ type: z.literal("binary") }),
  z.object({ type: z.literal("large") }),
  z.object({ type: z.literal("text"), text: z.string() }),
]);
export type FileSide = z.infer<typeof FileSide>;

export const UndoResult = z.object({
  /** For `changes/redo`. Null if nothing was undone. */
  undoId: ItemId.nullable(),
  done: z.array(z.string()),
  /** Left as they are, because something else has changed them. `force` overwrites them. */
  conflicts: z.array(z.string()),
});
export type UndoResult = z.infer<typeof UndoResult>;

const threadId = ThreadId;
const selection = { threadId, scope: ReviewScope, paths: z.array(z.string()).optional() };
const force = z.boolean().optional();

/** The requests of the app protocol that review a thread's edits. */
export const CHANGE_METHODS = {
  /** Sorted by path. What commands changed is in no review, and outside undo. */
  "changes/list": {
    params: z.object({ threadId, scope: ReviewScope }),
    result: z.object({ files: z.array(ReviewFile), commandsRan: z.boolean() }),
  },
  /** The two versions that a row of the review stands for, whole and unmasked. */
  "changes/read": {
    params: z.object({ threadId, scope: ReviewScope, path: z.string() }),
    result: z.object({ before: FileSide, after: FileSide }),
  },
  /** With no `paths`, every pending file. Earlier edits to the same files are kept with them. */
  "changes/keep": { params: z.object(selection), result: z.object({}) },
  /** With no `paths`, every pending file. A file that is named is undone even if it was kept. */
  "changes/undo": { params: z.object({ ...selection, force }), result: UndoResult },
  /** Undoes every edit, kept or not, since a turn began. Refused while the thread is working. */
  "changes/restore": { params: z.object({ threadId, turnId: TurnId, force }), result: UndoResult },
  /** Takes an undo back, with whatever a forced one overwrote. */
  "changes/redo": { params: z.object({ threadId, undoId: ItemId, force }), result: UndoResult },
  /** The interrupted edits of all threads in a folder, which a client offers to undo when it starts. */
  "changes/interrupted": {
    params: z.object({ cwd: z.string() }),
    result: z.object({ data: z.array(InterruptedEdit.extend({ threadId })) }),
  },
};
