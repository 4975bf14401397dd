// How every client reads the rows of a review.

import type { ReviewFile } from "./changes.ts";

export const isPending = ({ status }: ReviewFile): boolean => status === "pending";

export const movedFrom = ({ kind, partner }: ReviewFile): string | undefined =>
  kind === "delete" ? undefined : (partner ?? undefined);

/** A move is listed as two files, and shown as one: the one at its new place. */
export function withMovesJoined(files: readonly ReviewFile[]): ReviewFile[] {
  const sources = new Set(files.map(movedFrom));
  return files.filter(({ path, kind }) => kind !== "delete" || !sources.has(path));
}

/** Permission bits as `chmod` takes them. */
export const modeName = (mode: number): string => mode.toString(8).padStart(3, "0");
