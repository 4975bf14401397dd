import * as z from "zod";
import { CellId, ItemId, RequestId } from "./ids.ts";

/** The effect that a tool call would have. Paths are absolute, with symbolic links resolved. */
export const Action = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("command"), command: z.string(), cwd: z.string() }),
  z.object({ kind: z.literal("read"), path: z.string() }),
  z.object({ kind: z.literal("write"), path: z.string() }),
]);
export type Action = z.infer<typeof Action>;

export const Approval = z.object({
  requestId: RequestId,
  /** The call that waits for the answer. */
  itemId: ItemId,
  cellId: CellId.nullable(),
  action: Action,
  /** Why the gate asks, in our own words: it never holds model or tool text. */
  reason: z.string(),
});
export type Approval = z.infer<typeof Approval>;

/** `acceptForSession` covers the same action for the rest of the thread. `cancel` also interrupts the turn. */
export const Decision = z.enum(["accept", "acceptForSession", "decline", "cancel"]);
export type Decision = z.infer<typeof Decision>;

/** Control, format and separator characters, but for tab and newline. */
const HIDDEN = /(?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Spells out the characters that could make a command or path look like another one. */
export function revealHidden(text: string): string {
  return text.replace(HIDDEN, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** The question and its exact subject, worded once for every place that asks it. */
export function describeAction(action: Action): { question: string; subject: string; folder: string | null } {
  if (action.kind === "command") {
    return { question: "Run this command?", subject: revealHidden(action.command), folder: revealHidden(action.cwd) };
  }
  const question = action.kind === "read" ? "Read this path?" : "Write this file?";
  return { question, subject: revealHidden(action.path), folder: null };
}
