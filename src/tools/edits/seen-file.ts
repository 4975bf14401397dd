import { createHash } from "node:crypto";
import * as z from "zod";
import { LineChange, undoingBy } from "./line-changes.ts";

const KEPT_CHANGES = 3;
/** Hashing a string copies it, which for a whole large file would add to the peak of memory. */
const HASHED_AT_ONCE = 65_536;

/** What a thread knows of one file. It is journalled, so it holds none of the file's text. */
export const SeenFile = z.object({
  /** Of the text as the thread last read or left it. */
  digest: z.string(),
  /** `part` is a range, or numbered lines. It is absent for a file that the thread has only written. */
  read: z.enum(["whole", "part"]).optional(),
  /** The thread edited the file on top of a change that it has not read. */
  isBehind: z.boolean().optional(),
  /** The digest from before the thread's edits since its last read or write, if nobody else has changed the file. */
  beforeEdits: z.string().optional(),
  /** A cell that read the file also wrote to the store, which may therefore hold the text. */
  isStored: z.boolean().optional(),
  /** The latest changes that a text from an earlier read lacks: the thread's own, and anyone else's. */
  ours: z.array(LineChange).optional(),
  theirs: z.array(LineChange.extend({ isStored: z.boolean().optional() })).optional(),
});
export type SeenFile = z.infer<typeof SeenFile>;

/** Line endings do not count, since the editor gives all lines of a mixed file the same one. */
export function textDigest(text: string): string {
  const hash = createHash("sha256");
  for (let [at, end] = [0, 0]; at < text.length; at = end) {
    end = text.indexOf("\n", at + HASHED_AT_ONCE) + 1 || text.length;
    hash.update(text.slice(at, end).replace(/\r\n?/g, "\n"));
  }
  return hash.digest("hex").slice(0, 16);
}

export function withOurChange(file: SeenFile, change: LineChange): SeenFile {
  return { ...file, ours: [...(file.ours ?? []), change].slice(-KEPT_CHANGES) };
}

export function withTheirChange(file: SeenFile, change: LineChange): SeenFile {
  const theirs = [...(file.theirs ?? []), { ...change, isStored: file.isStored }].slice(-KEPT_CHANGES);
  return { ...file, theirs, beforeEdits: undefined };
}

/** Whether `content` takes back the thread's own edits and does nothing else, as after trying something out. */
export function isRevert(file: SeenFile | undefined, now: string, content: string): boolean {
  return file?.beforeEdits !== undefined && file.beforeEdits === textDigest(content) && file.digest === textDigest(now);
}

/** A change whose lines are not known would stand in the way of every later write, so one write settles it. */
export function withoutUnknownChanges(file: SeenFile): SeenFile {
  const isKnown = ({ added, removed }: LineChange): boolean => added.length + removed.length > 0;
  return { ...file, ours: file.ours?.filter(isKnown), theirs: file.theirs?.filter(isKnown) };
}

interface Writer {
  /** Only a cell can load a text from the store. */
  isCell: boolean;
  /** The writer itself has read the text that it replaces. */
  hasRead: boolean;
}

/** Whether `content` seems to be made from a read that came before one of the file's changes. */
export function isFromOldRead(file: SeenFile, now: string, content: string, { isCell, hasRead }: Writer): boolean {
  const { ours = [], theirs = [] } = file;
  if (ours.length + theirs.length === 0) return false;
  const undoing = undoingBy(now, content);
  const losesTheirs = theirs.some((change) => {
    // With an old text in the store and no new one in hand, there is no benefit of the doubt.
    if (isCell && change.isStored) return hasRead ? undoing(change) === "most" : undoing(change) !== "none";
    return !hasRead && undoing(change) === "most";
  });
  const losesOurs = ours.map(undoing).some((how) => how === "most" || how === "unknown");
  return losesTheirs || (losesOurs && !hasRead);
}
