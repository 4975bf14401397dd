// Writes changes in git's extended diff format, which `git apply` and GNU `patch -p1` both read.

import { hash } from "node:crypto";
import { formatPatch, OMIT_HEADERS, structuredPatch, type StructuredPatchHunk } from "diff";
import { linesOf } from "../../tools/edits/diff.ts";

const CONTEXT_LINES = 3;
/** The time to find the shortest diff grows with the square of this. Past it, the whole file is replaced. */
const MAX_CHANGED_LINES = 4000;
const LINK_MODE = "120000";

export interface PatchedFile {
  /** Relative, with forward slashes. */
  path: string;
  /** The permission bits, or `link` for a symbolic link, whose text is its target. */
  mode: number | "link";
  /** A file whose content cannot be shown has only its hash. */
  content: { text: string } | { hash: string };
}

/** One file's change. The paths differ if it was moved. */
export interface FilePair {
  before: PatchedFile | undefined;
  after: PatchedFile | undefined;
}

/**
 * What a patch cannot hold is a note. Notes come first, where both programs skip them: after a file's header,
 * `git apply` would take one for a binary patch, and refuse all of the files.
 */
export function gitPatch(pairs: readonly FilePair[]): string {
  const parts = pairs.flatMap(split);
  // A name has to be free before it is taken, as when a folder became a file.
  const ordered = [...parts.filter(({ after }) => !after), ...parts.filter(({ after }) => after)];
  return [...ordered.flatMap(notesOn), ...ordered.map(patchOf)].join("");
}

/** Git's format cannot turn a file into a link, and `patch` cannot move a link. */
function split({ before, after }: FilePair): FilePair[] {
  const links = [before, after].filter((file) => file?.mode === "link").length;
  if (!before || !after || links === 0 || (links === 2 && before.path === after.path)) return [{ before, after }];
  return [
    { before, after: undefined },
    { before: undefined, after },
  ];
}

function textOf(file: PatchedFile | undefined): string | undefined {
  if (!file) return "";
  return "text" in file.content ? file.content.text : undefined;
}

function notesOn({ before, after }: FilePair): string[] {
  const notes: string[] = [];
  const [old, fresh] = [before, after].map((file) => (file && "hash" in file.content ? file.content.hash : undefined));
  if (old !== fresh) notes.push(`Binary files ${nameOf("a/", before)} and ${nameOf("b/", after)} differ\n`);
  if (typeof before?.mode === "number" && typeof after?.mode === "number" && before.mode !== after.mode) {
    // Git knows only whether a file is executable.
    const change = `from ${before.mode.toString(8)} to ${after.mode.toString(8)}`;
    if (gitMode(before) === gitMode(after)) notes.push(`The mode of ${nameOf("b/", after)} changed ${change}\n`);
  }
  return notes;
}

function patchOf({ before, after }: FilePair): string {
  const [from, to] = [before ?? after, after ?? before];
  const [old, fresh] = [textOf(before), textOf(after)];
  const isText = old !== undefined && fresh !== undefined;
  if (!from || !to || (!isText && !(before && after))) return "";

  const lines: string[] = [];
  const isSameMode = before && after && gitMode(from) === gitMode(to);
  if (!before) lines.push(`new file mode ${gitMode(to)}`);
  else if (!after) lines.push(`deleted file mode ${gitMode(from)}`);
  else if (!isSameMode) lines.push(`old mode ${gitMode(from)}`, `new mode ${gitMode(to)}`);
  if (from.path !== to.path) lines.push(`rename from ${nameOf("", from)}`, `rename to ${nameOf("", to)}`);
  // `patch` learns from this line that a file is empty, or is a link.
  if (isText && (old !== fresh || !before || !after))
    lines.push(`index ${blobId(before && old)}..${blobId(after && fresh)}${isSameMode ? ` ${gitMode(to)}` : ""}`);
  if (isText && old !== fresh)
    lines.push(`--- ${nameOf("a/", before)}`, `+++ ${nameOf("b/", after)}`, hunksOf(old, fresh).slice(0, -1));
  return lines.length > 0 ? `diff --git ${nameOf("a/", from)} ${nameOf("b/", to)}\n${lines.join("\n")}\n` : "";
}

function hunksOf(old: string, fresh: string): string {
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_CHANGED_LINES };
  const shortest = old && fresh ? structuredPatch("", "", old, fresh, "", "", options) : undefined;
  const hunks = shortest?.hunks ?? [replacement(old, fresh)];
  const unnamed = { oldFileName: undefined, newFileName: undefined, oldHeader: undefined, newHeader: undefined };
  return formatPatch({ ...unnamed, hunks }, OMIT_HEADERS);
}

function replacement(old: string, fresh: string): StructuredPatchHunk {
  const mark = (sign: string, line: string): string =>
    sign + (line.endsWith("\n") ? line.slice(0, -1) : `${line}\n\\ No newline at end of file`);
  const [removed, added] = [linesOf(old), linesOf(fresh)];
  const lines = [...removed.map((line) => mark("-", line)), ...added.map((line) => mark("+", line))];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines };
}

function gitMode({ mode }: PatchedFile): string {
  if (mode === "link") return LINK_MODE;
  return mode & 0o100 ? "100755" : "100644";
}

function blobId(text: string | undefined): string {
  const id = text === undefined ? "0".repeat(40) : hash("sha1", `blob ${Buffer.byteLength(text)}\0${text}`);
  return id.slice(0, 12);
}

/** Unlike git, this quotes a name with a space too, since `patch` cannot tell where a bare one ends. */
function nameOf(prefix: string, file: PatchedFile | undefined): string {
  if (!file) return "/dev/null";
  const name = prefix + file.path;
  const octal = (character: string): string =>
    Array.from(Buffer.from(character), (byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
  return /[\p{Cc} "\\]/u.test(name) ? `"${name.replace(/["\\]/g, "\\$&").replace(/\p{Cc}/gu, octal)}"` : name;
}
