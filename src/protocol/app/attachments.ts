import * as z from "zod";

export const MAX_ATTACHMENTS = 20;

const label = z.string();
/** The first and the last, counted from 1. */
const Lines = z.tuple([z.int(), z.int()]);

/** What a draft holds beside its text. */
export const Attachment = z.discriminatedUnion("kind", [
  /** A file's text and the problems are read when the message is sent. */
  z.object({ kind: z.literal("file"), label, path: z.string(), lines: Lines.optional() }),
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
