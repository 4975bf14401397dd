import * as z from "zod";
import type { Failure } from "../../base/errors.ts";
import { ItemId, RequestId, ThreadId, TurnId } from "../ids.ts";
import { Attachment } from "./attachments.ts";
import { ReviewScope } from "./changes.ts";
import { EditorMethod } from "./editor-requests.ts";
import type { ServerMessage } from "./methods.ts";
import type { Settings } from "./settings.ts";
import { ThreadOptions } from "./thread-options.ts";
import type { ThreadSummary } from "./thread.ts";

/** What sending an edited message takes back. `turnId` is the turn that it began, or null if nothing is left to. */
const MessageEdit = z.object({ turnId: TurnId.nullable(), conversation: z.boolean(), files: z.boolean() });
export type MessageEdit = z.infer<typeof MessageEdit>;

/** A draft's `text` on its way to a thread, as `sentAs`. `earlier` is the last item there that had that text before. */
const PendingSend = z.object({ threadId: ThreadId, text: z.string(), sentAs: z.string(), earlier: ItemId.nullable() });
export type PendingSend = z.infer<typeof PendingSend>;

export const Draft = z.object({
  text: z.string(),
  /** The text is JavaScript to run, not a message. */
  asCell: z.boolean(),
  attachments: z.array(Attachment).default([]),
  editing: MessageEdit.optional(),
  pending: PendingSend.optional(),
});
export type Draft = z.infer<typeof Draft>;

/** What the editor keeps for the sidebar, so that it outlives the page and the window. `{}` parses to an empty one. */
export const SidebarMemory = z.object({
  /** Null while a new thread waits for its first message. */
  threadId: ThreadId.nullable().default(null),
  /** What that new thread will start with. */
  options: ThreadOptions.default({}),
  /** By thread id. An earlier message that is being edited has a key of its own, beside its thread's draft. */
  drafts: z.record(z.string(), Draft).default({}),
  /** What was sent, oldest first. */
  history: z.array(Draft.omit({ editing: true, pending: true }).extend({ key: z.string() })).default([]),
});
export type SidebarMemory = z.infer<typeof SidebarMemory>;

/** The only editor commands that the page can run. */
export const SidebarCommand = z.enum([
  "codeMode.selectModel",
  "codeMode.setApiKey",
  "codeMode.restartHost",
  "codeMode.setHostToken",
  "codeMode.testConnection",
  "codeMode.installSandbox",
  "codeMode.showLog",
  "codeMode.showMcpServers",
  "codeMode.openScratchCell",
  "codeMode.openWalkthrough",
  "workbench.trust.manage",
  "workbench.action.files.openFolder",
]);
export type SidebarCommand = z.infer<typeof SidebarCommand>;

/** Some of a thread's changed files. With no `paths`, all that the scope covers. */
const ChangeSelection = z.object({
  threadId: ThreadId,
  scope: ReviewScope,
  paths: z.array(z.string()).optional(),
  /** An undo takes back their kept changes, and not their pending ones. */
  kept: z.boolean().optional(),
});
export type ChangeSelection = z.infer<typeof ChangeSelection>;

const ChangeRequest = z.discriminatedUnion("action", [
  z.object({ action: z.enum(["open", "keep", "undo"]), selection: ChangeSelection }),
  z.object({ action: z.literal("restore"), threadId: ThreadId, turnId: TurnId }),
  z.object({ action: z.literal("redo"), threadId: ThreadId }),
]);
export type ChangeRequest = z.infer<typeof ChangeRequest>;

/** `line` and `column` count from 1. */
const FilePlace = z.object({ path: z.string(), line: z.number().optional(), column: z.number().optional() });
export type FilePlace = z.infer<typeof FilePlace>;

export const FromSidebar = z.discriminatedUnion("type", [
  /** A page has loaded. It gets a new connection to the owner, and a `welcome`. */
  z.object({ type: z.literal("ready") }),
  /** One request of the app protocol, which the owner checks. */
  z.object({ type: z.literal("app"), request: z.unknown() }),
  z.object({ type: z.literal("focus"), focused: z.boolean() }),
  z.object({ type: z.literal("remember"), memory: SidebarMemory }),
  z.object({ type: z.literal("command"), command: SidebarCommand }),
  z.object({ type: z.literal("ask"), id: z.string(), method: EditorMethod, params: z.unknown() }),
  /** Opens an approval's native dialog. */
  z.object({ type: z.literal("review"), requestId: RequestId }),
  /** The editor carries it out, since it may lead to a diff or a question. */
  z.object({ type: z.literal("changes"), request: ChangeRequest }),
  z.object({ type: z.literal("openImage"), path: z.string() }),
  /** The path may be relative to the thread's folder. */
  FilePlace.extend({ type: z.literal("openFile"), threadId: ThreadId }),
  /** `language` is an editor's language id, such as `javascript`. */
  z.object({ type: z.literal("openText"), text: z.string(), language: z.string() }),
]);
export type FromSidebar = z.infer<typeof FromSidebar>;

export interface EditorState {
  /** The user's settings that a thread's options can override. */
  settings: Pick<Settings, keyof Settings & keyof ThreadOptions>;
  /** The paths of the workspace's folders. */
  folders: string[];
  trusted: boolean;
}

export type EditorAnswer = { type: "answer"; id: string } & ({ result: unknown } | { failure: Failure });

export type ToSidebar =
  | { type: "welcome"; editor: EditorState; memory: SidebarMemory }
  | { type: "app"; messages: ServerMessage[] }
  | EditorAnswer
  | { type: "editorChanged"; editor: EditorState }
  /** `label` names what is selected in the active editor. */
  | { type: "selectionChanged"; label: string | null }
  | { type: "filesChanged" }
  /** Null for a new thread. */
  | { type: "showThread"; threadId: ThreadId | null }
  | { type: "listThreads" }
  /** With no attachments, this only moves the focus to the composer. */
  | { type: "attach"; attachments: Attachment[] }
  | { type: "runCell"; source: string };

export function titleOf({ name, preview }: ThreadSummary): string {
  return name || preview || "Untitled thread";
}

/** It only lists the thread's own folder, so it asks for nothing and works in any project. */
export const SAMPLE_CELL = `// Count the files by extension.
const paths = await tools.list_files({});
const counts = {};
for (const path of paths) {
  const end = /\\.\\w+$/.exec(path) ?? "other";
  counts[end] = (counts[end] ?? 0) + 1;
}
store("counts", counts);
text(\`Files: \${paths.length}\`);
const rows = Object.entries(counts);
rows.sort((a, b) => b[1] - a[1]);
for (const row of rows.slice(0, 5)) text(row.join(": "));`;
