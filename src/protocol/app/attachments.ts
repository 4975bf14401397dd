import * as z from "zod";
import type { TextContent, UserContent } from "../content.ts";

export const MAX_ATTACHMENTS = 20;

const EXPANSION = "The user calls ";

const label = z.string();
/** The first and the last, counted from 1. */
const Lines = z.tuple([z.int(), z.int()]);
/** As in "name only", where the model will not get all of a file. */
const Note = z.string();

/** What a draft holds beside its text. */
export const Attachment = z.discriminatedUnion("kind", [
  /** A file's text and the problems are read when the message is sent. */
  z.object({ kind: z.literal("file"), label, path: z.string(), note: Note.optional() }),
  /** It is looked up then too, since its lines move. `nth` tells it from others of its name in its container. */
  z.object({ kind: z.literal("symbol"), label, path: z.string(), container: z.string(), nth: z.int() }),
  z.object({ kind: z.literal("problems"), label }),
  /** A selection, as it was when it was attached. */
  z.object({ kind: z.literal("excerpt"), label, path: z.string(), lines: Lines.optional(), text: z.string() }),
  /** The editor stores the image separately under `id`, since a draft is saved at every keystroke. */
  z.object({ kind: z.literal("image"), label, id: z.uuid(), thumbnail: z.string().optional() }),
]);
export type Attachment = z.infer<typeof Attachment>;

/** The text piece of a message that carries an attachment. */
export function formatAttachment(name: string, body: string): string {
  return `<attachment label="${name.replace(/["\n\r]/g, "_")}">\n${body}\n</attachment>`;
}

export function parseAttachment(text: string): { label: string; body: string } | undefined {
  const [, name, body] = /^<attachment label="([^"\n]*)">\n(.*)\n<\/attachment>$/s.exec(text) ?? [];
  return name === undefined || body === undefined ? undefined : { label: name, body };
}

/** Whether the owner attached this piece for a `/name` or a `$name` in the message. It does so again at each sending. */
export function isExpansion(piece: UserContent): boolean {
  return (
    piece.type === "text" &&
    piece.text.startsWith(EXPANSION, piece.text.indexOf("\n") + 1) &&
    !!parseAttachment(piece.text)
  );
}

export function formatExpansion(label: string, body: string): string {
  return formatAttachment(label, `${EXPANSION}${label}. Follow this, with their message as its input.\n\n${body}`);
}

/** The piece of a message that the person typed. A message may be attachments alone. */
export function typedIn([first]: readonly UserContent[]): TextContent | undefined {
  return first?.type === "text" && !parseAttachment(first.text) ? first : undefined;
}
