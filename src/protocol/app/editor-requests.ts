import * as z from "zod";
import { ImageContent, type UserContent } from "../content.ts";
import { ThreadId, TurnId } from "../ids.ts";
import { Attachment, MAX_ATTACHMENTS } from "./attachments.ts";

const Empty = z.object({});
const Query = z.object({ query: z.string() });

/** `heading` starts a group. */
const Choice = z.object({ label: z.string(), detail: z.string(), chosen: z.boolean(), heading: z.string().optional() });
export type Choice = z.infer<typeof Choice>;

/** What the sidebar's page asks of the editor, as opposed to the owner. */
export const EDITOR_REQUESTS = {
  /** Where a new thread should work. */
  chooseFolder: Empty,
  findFiles: Query,
  findSymbols: Query,
  takeSelection: Empty,
  selectModel: Empty,
  keepImage: ImageContent.pick({ url: true }),
  readAttachments: z.object({ cwd: z.string(), attachments: z.array(Attachment).max(MAX_ATTACHMENTS) }),
  pick: z.object({ title: z.string(), choices: z.array(Choice) }),
  confirm: z.object({ question: z.string(), detail: z.string(), button: z.string() }),
  /** Asks for a name and a description, and saves the cell. */
  saveAsTool: z.object({ cwd: z.string(), source: z.string() }),
  /** Restores the files to before a turn, and asks about any conflict. */
  restoreFiles: z.object({ threadId: ThreadId, turnId: TurnId }),
};

export interface Suggestion {
  icon: string;
  /** Where it is, to tell it from others of its name. */
  detail: string;
  attachment: Attachment;
}

export interface EditorAnswers {
  chooseFolder: string | null;
  findFiles: Suggestion[];
  findSymbols: Suggestion[];
  takeSelection: Attachment;
  /** False if the person cancelled. */
  selectModel: boolean;
  /** The image's id. */
  keepImage: string;
  readAttachments: UserContent[];
  /** The index of the choice, or null if the person made none. */
  pick: number | null;
  confirm: boolean;
  saveAsTool: null;
  /** False if the person cancelled. */
  restoreFiles: boolean;
}

export type EditorMethod = keyof typeof EDITOR_REQUESTS;
export type EditorParams<Method extends EditorMethod> = z.infer<(typeof EDITOR_REQUESTS)[Method]>;
export const EditorMethod = z.object(EDITOR_REQUESTS).keyof();
