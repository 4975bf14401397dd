import { MAX_SIZE } from "../../tools/limits.ts";

/** Why a file has no copy, or why a folder's files are not in the index. Each is a sentence for the person. */
export const GAPS = {
  large: `It is over ${MAX_SIZE}.`,
  unreadable: "It cannot be read.",
  noRoom:
    "Its copy did not fit in the quota. Keep waiting changes, delete old threads, or raise codeMode.undo.quotaMiB.",
  oddName: "Its name, or the one that it links to, is not valid UTF-8.",
  rebuildable: "A build or an install makes it again.",
  git: "It is git's own data.",
  own: "It is Code Mode's or the editor's own data.",
  lost: "Git no longer has its earlier content.",
};
export type Gap = keyof typeof GAPS;
