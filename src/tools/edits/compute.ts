import { accessSync, constants } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { CodeModeError } from "../../base/errors.ts";
import { cannot } from "../../os/file-errors.ts";
import type { FileChange } from "../../protocol/app/changes.ts";
import { MAX_BYTES, MAX_SIZE } from "../limits.ts";
import type { Buffers } from "./buffers.ts";
import type { Write } from "./commit.ts";
import { MAX_DIFF_CHARS, diffTexts } from "./diff.ts";
import { decodeFile, type FileText, isTextInOtherEncoding, textOf, withoutBom } from "./encoding.ts";
import { strayEscapeIn } from "./escapes.ts";
import type { FileEdit, TextChange } from "./file-edit.ts";
import { ABSENT, contentOf, type FileState, readState, sameContent } from "./file-state.ts";
import { missingFolders } from "./save.ts";
import type { SeenEdit } from "./seen.ts";

/** Both states of every file are in memory while an edit runs. */
const MAX_EDIT_BYTES = 8 * MAX_BYTES;

const OTHER_ENCODING =
  "it is not valid UTF-8, and writing it would change its encoding. " +
  "Use a command such as iconv to keep the encoding, or delete the file first if it is to become UTF-8.";

/** An edit with its paths resolved. `name` and `toName` are the paths as they were given. */
export type ResolvedEdit = FileEdit & { name: string; toName?: string };

/** What a set of edits would do to the files as they are now. */
export interface ComputedEdits {
  writes: Write[];
  changes: FileChange[];
  /** The write of each edit that replaces or removes a whole file, in order, even if it changes nothing. */
  discarding: Write[];
  /** What the thread will have seen once they are written. A move has where it is `from`. */
  seen: (SeenEdit & { from?: string })[];
}

export interface Computing {
  buffers: Buffers | undefined;
  /** The text that the call was written in. */
  source: string | undefined;
  /** Throws if the edit would lose a change that its author has not seen. */
  check(edit: SeenEdit): void;
}

type Content = Extract<FileState, { type: "file" | "buffer" }>;

const refuse = (name: string, reason: string, code: CodeModeError["code"] = "tool_failed"): CodeModeError =>
  new CodeModeError(code, `Cannot change ${name}: ${reason}`);

async function readBefore(path: string, name: string, overwrites: boolean, buffers?: Buffers): Promise<Write> {
  try {
    const before = await readState(path, name, buffers);
    if (overwrites && before.type === "link")
      throw refuse(name, "it now leads to another place than when it was checked. Call again.", "conflict");
    // Saving renames a new file into place, which a read-only file would not prevent.
    if (overwrites && before.type === "file") accessSync(path, constants.W_OK);
    return { path, name, before, after: ABSENT, folders: before.type === "absent" ? missingFolders(path) : [] };
  } catch (error) {
    return cannot("write", name)(error);
  }
}

/** The file's state once it holds `text`: an editor buffer if it is unsaved, and otherwise bytes as `file` has them. */
async function stateWithText(
  { name, before }: Write,
  text: string,
  file: FileText | undefined,
  { source }: Computing,
): Promise<Content> {
  const tooLarge = (): CodeModeError => refuse(name, `the text is over the limit of ${MAX_SIZE}.`, "limit_exceeded");
  if (text.length > MAX_BYTES) throw tooLarge();
  if (!text.isWellFormed()) throw refuse(name, "the text holds half a surrogate pair.", "invalid_input");
  const stray = await strayEscapeIn(text, before.type === "buffer" ? before.text : file?.text, source);
  if (stray) throw refuse(name, stray, "invalid_input");
  const bytes = file ? await file.encode(text) : Buffer.from(text);
  if (bytes.length > MAX_BYTES) throw tooLarge();
  if (before.type === "buffer") return { type: "buffer", text: withoutBom(text) };
  return { type: "file", bytes, mode: before.type === "file" ? before.mode : undefined };
}

function requireExisting({ name, before }: Write): Content {
  if (before.type === "absent") throw refuse(name, "it does not exist. Check the path with list_files.", "not_found");
  if (before.type === "link") throw refuse(name, "it is a symbolic link. Move it with a command.");
  return before;
}

function requireSaved({ name, before }: Write): void {
  if (before.type === "buffer")
    throw refuse(name, "it has unsaved changes, which would be lost. Ask the user to save or close it.", "conflict");
}

async function stateAfterUpdate(write: Write, change: TextChange, computing: Computing): Promise<Content> {
  const [{ path, name }, before] = [write, requireExisting(write)];
  if (before.type === "buffer") return stateWithText(write, await change(before.text), undefined, computing);
  const file = await decodeFile(path, before.bytes, computing.buffers);
  if (!file) throw refuse(name, "it is binary, or not valid UTF-8. Use a command, and keep its encoding.");
  return stateWithText(write, await change(file.text), file, computing);
}

async function stateAfterWrite(write: Write, text: string, computing: Computing): Promise<Content> {
  const { path, name, before } = write;
  const file = before.type === "file" ? await decodeFile(path, before.bytes, computing.buffers) : undefined;
  if (before.type === "file" && !file && isTextInOtherEncoding(before.bytes)) throw refuse(name, OTHER_ENCODING);
  return stateWithText(write, text, file, computing);
}

/** A move writes its target first, so that a crash between the two loses nothing. */
async function writesOf(edit: ResolvedEdit, computing: Computing): Promise<[Write, Write?]> {
  const { buffers } = computing;
  const write = await readBefore(edit.path, edit.name, edit.kind === "write" || edit.kind === "update", buffers);
  if (edit.kind === "write") return [{ ...write, after: await stateAfterWrite(write, edit.text, computing) }];
  if (edit.kind === "update") return [{ ...write, after: await stateAfterUpdate(write, edit.change, computing) }];
  requireSaved(write);
  if (edit.kind === "delete") {
    if (write.before.type !== "link") requireExisting(write);
    return [write];
  }
  const target = await readBefore(edit.to, edit.toName ?? edit.to, true, buffers);
  requireSaved(target);
  const after = edit.change ? await stateAfterUpdate(write, edit.change, computing) : requireExisting(write);
  return [
    { ...target, after, partner: write.path },
    { ...write, partner: target.path },
  ];
}

function seenEdit(
  kind: FileEdit["kind"],
  write: Write,
  before: string | undefined,
  after: string | undefined,
): SeenEdit {
  const whole = write.before.type === "absent" ? "create" : "replace";
  const { path, name } = write;
  const isUnsaved = write.before.type === "buffer";
  return { kind: kind === "write" || kind === "move" ? whole : kind, path, name, before, after, isUnsaved };
}

/** Reads the files and changes none. Throws if any edit does not apply. */
export async function computeEdits(edits: readonly ResolvedEdit[], computing: Computing): Promise<ComputedEdits> {
  const { buffers } = computing;
  const computed: ComputedEdits = { writes: [], changes: [], discarding: [], seen: [] };
  let [bytes, room] = [0, MAX_DIFF_CHARS.call];
  for (const edit of edits) {
    const [write, source] = await writesOf(edit, computing);
    const { path, before } = source ?? write;
    if ((bytes += contentOf(before).length + contentOf(write.after).length) > MAX_EDIT_BYTES)
      throw new CodeModeError("limit_exceeded", "The files are too large to change at once. Use several calls.");
    // Editing a large file and making its diff each take a while, so let other work run in between.
    await setImmediate();
    const sides = [await textOf(path, before, buffers), await textOf(write.path, write.after, buffers)] as const;
    const replaced = source ? await textOf(write.path, write.before, buffers) : sides[0];
    const seen = seenEdit(edit.kind, write, replaced, sides[1]);
    computing.check(seen);
    computed.seen.push(source ? { ...seen, kind: "update", before: sides[0], from: source.path } : seen);
    const diff = diffTexts(...sides, Math.min(room, MAX_DIFF_CHARS.file));
    room -= diff.diff.length;
    const type = before.type === "absent" ? "add" : edit.kind === "delete" ? "delete" : "update";
    const kind: FileChange["kind"] = type === "update" ? { type, move_path: source ? write.path : null } : { type };
    computed.changes.push({ path, kind, ...diff });
    if (edit.kind !== "update") computed.discarding.push(write);
    if (source || !sameContent(write.before, write.after))
      computed.writes.push({ ...write, lines: { added: diff.added, removed: diff.removed } });
    if (source) computed.writes.push(source);
  }
  return computed;
}

/** The files that moves would replace, as deletions, since the diff of a move shows nothing of them. */
export async function replacedByMoves(discarding: readonly Write[], buffers?: Buffers): Promise<FileChange[]> {
  const targets = discarding.filter(({ partner, before }) => partner && before.type !== "absent");
  const room = Math.min(MAX_DIFF_CHARS.file, Math.floor(MAX_DIFF_CHARS.call / targets.length));
  const changes: FileChange[] = [];
  for (const { path, before } of targets)
    changes.push({ path, kind: { type: "delete" }, ...diffTexts(await textOf(path, before, buffers), "", room) });
  return changes;
}
