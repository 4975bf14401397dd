import * as z from "zod";
import { CellId, ItemId, ThreadId, TurnId } from "../ids.ts";
import { AgentRef } from "./agents.ts";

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

/** A path that a command changed, or may have, and that undo cannot bring back. */
export const NotCovered = z.object({ path: z.string(), why: z.string() });
export type NotCovered = z.infer<typeof NotCovered>;

const ChangeKind = z.enum(["add", "delete", "update"]);

/** What a command changed, for its card. Each list is cut at 50. */
export const CommandChanges = z.object({
  files: z.array(z.object({ path: z.string(), kind: ChangeKind, added: z.int(), removed: z.int() })),
  total: z.int(),
  /** Other commands of the thread ran at the same time, and any of them may have made these changes. */
  shared: z.boolean(),
  notCovered: z.array(NotCovered),
});
export type CommandChanges = z.infer<typeof CommandChanges>;

export const ChangeState = z.object({
  /** Rises with every change, keep and undo, so that a view knows when to list its review again. */
  revision: z.int(),
  /** The files with changes that are neither kept nor undone. */
  pendingFiles: z.int(),
  /** How many undos `changes/redo` can take back. Absent until this release first changes the thread. */
  redoable: z.int().optional(),
  interrupted: z.array(InterruptedEdit),
});
export type ChangeState = z.infer<typeof ChangeState>;

/** Whose changes a review covers. */
export const ReviewScope = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thread") }),
  z.object({ type: z.literal("turn"), turnId: TurnId }),
  z.object({ type: z.literal("cell"), cellId: CellId }),
  z.object({ type: z.literal("item"), itemId: ItemId }),
  /** What a child agent changed, with its own agents. */
  z.object({ type: z.literal("agent"), agentId: ThreadId }),
  /** What `changes/restore` takes back: every change since that turn began, kept or not. */
  z.object({ type: z.literal("since"), turnId: TurnId }),
]);
export type ReviewScope = z.infer<typeof ReviewScope>;

const Status = z.enum(["pending", "kept", "undone"]);

/** The net change to one file. It stands for its pending changes; with none, for its kept ones, or its undone ones. */
export const ReviewFile = z.object({
  path: z.string(),
  kind: ChangeKind,
  /** An empty folder that was made or removed, or a folder whose mode changed. It has no diff. */
  isFolder: z.boolean(),
  /** The permission bits, if they changed. */
  mode: z.object({ before: z.int(), after: z.int() }).nullable(),
  /** A move is a `delete` and an `add` that name each other. They are kept and undone together. */
  partner: z.string().nullable(),
  status: Status,
  /** The newest change that the row stands for. A diff made before it does not show all of the row. */
  lastEdit: ItemId,
  /** Something else has changed the same lines, or a file that has no lines, so undoing it is a conflict. */
  outOfDate: z.boolean(),
  /** The change is in the editor's buffer, and not on disk. */
  unsaved: z.boolean(),
  /**
   * It changed while only a background command ran, or while another thread's command did, so it may be anybody's
   * work. It is undone only if it is named.
   */
  unattributed: z.boolean(),
  /** Why it cannot be undone, if its copy is gone. */
  notCovered: z.string().nullable(),
  /** The labels of the child agents that changed it, if any did. */
  agents: z.array(z.string()).optional(),
  /** Summed over its changes. */
  added: z.int(),
  removed: z.int(),
});
export type ReviewFile = z.infer<typeof ReviewFile>;

export const ChangeList = z.object({
  files: z.array(ReviewFile),
  notCovered: z.array(NotCovered),
  /** Git's HEAD is not the commit that it was when one of the listed changes was made. */
  headMoved: z.boolean(),
});
export type ChangeList = z.infer<typeof ChangeList>;

/** Only for a request with `exact`: the content's SHA-256, a file's permission bits, and whether it is a link. */
const exactly = { hash: z.string().optional(), mode: z.int().optional(), link: z.boolean().optional() };

/** One side of a diff. A symbolic link is the text of its target. */
export const FileSide = z.discriminatedUnion("type", [
  z.object({ type: z.literal("absent") }),
  z.object({ type: z.literal("binary"), ...exactly }),
  z.object({ type: z.literal("large"), ...exactly }),
  z.object({ type: z.literal("text"), text: z.string(), ...exactly }),
]);
export type FileSide = z.infer<typeof FileSide>;

/** Lines from `start` up to but not including `end`, counted from 0. */
const LineRange = z.object({ start: z.int(), end: z.int() });

export const Hunk = z.object({
  /** Names these very lines in this very place, so a request about a hunk that has changed since is refused. */
  id: z.string(),
  before: LineRange,
  after: LineRange,
  /** Somebody else has changed these lines too, and undoing the hunk takes their change with it. */
  conflict: z.boolean(),
});
export type Hunk = z.infer<typeof Hunk>;

export const Preview = z.object({
  /** Exactly what would be written, with `force` if `conflict` is set. */
  before: FileSide,
  /** The file as it is now, with its unsaved changes. */
  after: FileSide,
  conflict: z.boolean(),
  /** Empty unless the changes are pending and both sides are the text of a file. */
  hunks: z.array(Hunk),
});
export type Preview = z.infer<typeof Preview>;

export const UndoResult = z.object({
  /** For `changes/redo`. Null if nothing was undone, or nothing is left to redo. */
  undoId: ItemId.nullable(),
  done: z.array(z.string()),
  /** Left as they are, because something else has changed the same lines. `force` overwrites those lines. */
  conflicts: z.array(z.string()),
  /**
   * Git's HEAD has moved since the changes, so nothing was done and every file is in `conflicts`. Ask again with
   * `acrossHead`, which `force` implies.
   */
  headMoved: z.boolean(),
  /** Left as they are, because their copies are gone. */
  notCovered: z.array(NotCovered),
});
export type UndoResult = z.infer<typeof UndoResult>;

const threadId = ThreadId;
/** With no `paths`, every pending file. With `hunk`, `paths` names one file. */
const selection = { threadId, scope: ReviewScope, paths: z.array(z.string()).optional(), hunk: z.string().optional() };
const consent = { force: z.boolean().optional(), acrossHead: z.boolean().optional() };
/** Take back the file's kept changes, and not its pending ones. */
const kept = z.boolean().optional();
/** Give what a patch needs: text as its bytes are, with any BOM, and a file that is not UTF-8 as binary. */
const exact = z.boolean().optional();

/** The requests of the app protocol that review a thread's changes. */
export const CHANGE_METHODS = {
  /** Sorted by path. A file whose changes add up to nothing is left out. */
  "changes/list": {
    params: z.object({
      threadId,
      scope: ReviewScope,
      /** Only these rows get `outOfDate`, `unsaved` and `notCovered`, for which their files must be read. */
      checked: z.array(z.string()).optional(),
    }),
    result: ChangeList,
  },
  /** The file before a row's first change and after its last, whole and unmasked. */
  "changes/read": {
    params: z.object({ threadId, scope: ReviewScope, path: z.string(), exact }),
    result: z.object({ before: FileSide, after: FileSide }),
  },
  /** What undoing a row would write, beside the file as it is now. With `undoId`, what that redo would write. */
  "changes/preview": {
    params: z.object({ threadId, scope: ReviewScope, path: z.string(), kept, exact, undoId: ItemId.optional() }),
    result: Preview,
  },
  "changes/keep": { params: z.object(selection), result: z.object({}) },
  /** Merges: what anybody changed elsewhere in a file stays. With no `paths`, unattributed files are left. */
  "changes/undo": { params: z.object({ ...selection, kept, ...consent }), result: UndoResult },
  /** Undoes every change, kept or not, since a turn began. Refused while the thread is working. */
  "changes/restore": { params: z.object({ threadId, turnId: TurnId, ...consent }), result: UndoResult },
  /**
   * Takes an undo back, with whatever a forced one overwrote. With no `undoId`, the latest that is left. Its conflicts
   * can be redone later, unless `drop` gives them up.
   */
  "changes/redo": {
    params: z.object({ threadId, undoId: ItemId.optional(), drop: z.boolean().optional(), ...consent }),
    result: UndoResult,
  },
  /** The interrupted edits of all threads in a folder, which a client offers to undo when it starts. */
  "changes/interrupted": {
    params: z.object({ cwd: z.string() }),
    result: z.object({ data: z.array(InterruptedEdit.extend({ threadId })) }),
  },
};

/** The call that made a change. */
export const Origin = z.object({
  itemId: ItemId,
  turnId: TurnId.nullable(),
  cellId: CellId.nullable(),
  /** For a child agent's call: the agents from the thread's own child down. The turn and the cell started the first. */
  agents: z.array(AgentRef).optional(),
  /** A hook made the change, before or after the call. */
  isHook: z.boolean().optional(),
});
export type Origin = z.infer<typeof Origin>;
