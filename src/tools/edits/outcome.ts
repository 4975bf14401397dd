import { accessSync, constants } from "node:fs";
import { CodeModeError } from "../../base/errors.ts";
import { cannot } from "../../os/file-errors.ts";
import type { FileChange } from "../../protocol/app/changes.ts";
import { MAX_BYTES, MAX_SIZE } from "../limits.ts";
import type { Buffers } from "./buffers.ts";
import type { Write } from "./commit.ts";
import { DIFF_ROOM, diffTexts } from "./diff.ts";
import { decodeFile, type FileText, textOf, withoutBom } from "./encoding.ts";
import { type FileEdit, type Replacement, type TextChange, UNSAVED_UNREAD } from "./file-edit.ts";
import { ABSENT, contentOf, type FileState, readState, sameContent } from "./file-state.ts";
import { missingFolders } from "./save.ts";

/** Both states of every file are in memory while an edit runs. */
const MAX_EDIT_BYTES = 8 * MAX_BYTES;

/** An edit with its paths resolved. `name` and `toName` are the paths as they were given. */
export type ResolvedEdit = FileEdit & { name: string; toName?: string };

/** What a set of edits would do to the files as they are now. */
export interface Outcome {
  writes: Write[];
  changes: FileChange[];
  /** For each edit that replaces or removes a whole file, in order: its write, even if that changes nothing. */
  discarding: Write[];
}

type Present = Extract<FileState, { type: "file" | "buffer" }>;

/** The text of each state that an edit has decoded or made, so that its diff decodes none again. */
const texts = new WeakMap<FileState, string>();

const refuse = (name: string, reason: string, code: CodeModeError["code"] = "tool_failed"): CodeModeError =>
  new CodeModeError(code, `Cannot change ${name}: ${reason}`);

async function look(path: string, name: string, overwrites: boolean, buffers?: Buffers): Promise<Write> {
  try {
    const before = await readState(path, name, buffers);
    if (overwrites && before.type === "link")
      throw refuse(name, "it now leads to another place than when it was checked. Call again.", "conflict");
    // A rename would replace a read-only file all the same.
    if (overwrites && before.type === "file") accessSync(path, constants.W_OK);
    return { path, name, before, after: ABSENT, folders: before.type === "absent" ? missingFolders(path) : [] };
  } catch (error) {
    return cannot("write", name)(error);
  }
}

/** `text` in place of what is there: in the editor if that is unsaved, and otherwise as `encode` has it. */
async function holding({ name, before }: Write, text: string, encode?: FileText["encode"]): Promise<Present> {
  const tooLarge = (): CodeModeError => refuse(name, `the text is over the limit of ${MAX_SIZE}.`, "limit_exceeded");
  if (text.length > MAX_BYTES) throw tooLarge();
  if (!text.isWellFormed()) throw refuse(name, "the text holds half a surrogate pair.", "invalid_input");
  const bytes = encode ? await encode(text) : Buffer.from(text);
  if (bytes.length > MAX_BYTES) throw tooLarge();
  if (before.type === "buffer") return { type: "buffer", text: withoutBom(text) };
  return { type: "file", bytes, mode: before.type === "file" ? before.mode : undefined };
}

function present({ name, before }: Write): Present {
  if (before.type === "absent") throw refuse(name, "it does not exist. Check the path with list_files.", "not_found");
  if (before.type === "link") throw refuse(name, "it is a symbolic link. Move it with a command.");
  return before;
}

function requireSaved({ name, before }: Write): void {
  if (before.type === "buffer")
    throw refuse(name, "it has unsaved changes, which would be lost. Ask the user to save or close it.", "conflict");
}

async function changed(write: Write, change: TextChange, buffers?: Buffers): Promise<Present> {
  const [{ path, name }, before] = [write, present(write)];
  if (before.type === "buffer") return holding(write, await change(before.text));
  const file = await decodeFile(path, before.bytes, buffers);
  if (!file) throw refuse(name, "it is binary, or not valid UTF-8. Use a command, and keep its encoding.");
  const text = await change(file.text);
  const after = await holding(write, text, file.encode);
  texts.set(before, file.text);
  if (!text.includes("\0")) texts.set(after, withoutBom(text));
  return after;
}

async function replaced(write: Write, { text, objection }: Replacement, buffers?: Buffers): Promise<Present> {
  const { path, name, before } = write;
  const file = before.type === "file" ? await decodeFile(path, before.bytes, buffers) : undefined;
  const unsaved = before.type === "buffer";
  const now = { path, text: unsaved ? before.text : file?.text, unsaved };
  const reason = objection ? objection(now) : unsaved && UNSAVED_UNREAD;
  if (reason) throw refuse(name, reason, "conflict");
  return holding(write, text, file?.encode);
}

/** A move writes its target first, so that a crash between the two loses nothing. */
async function writesOf(edit: ResolvedEdit, buffers?: Buffers): Promise<[Write, Write?]> {
  const write = await look(edit.path, edit.name, edit.kind === "write" || edit.kind === "update", buffers);
  if (edit.kind === "write") return [{ ...write, after: await replaced(write, edit, buffers) }];
  if (edit.kind === "update") return [{ ...write, after: await changed(write, edit.change, buffers) }];
  requireSaved(write);
  if (edit.kind === "delete") {
    if (write.before.type !== "link") present(write);
    return [write];
  }
  const target = await look(edit.to, edit.toName ?? edit.to, true, buffers);
  requireSaved(target);
  const after = edit.change ? await changed(write, edit.change, buffers) : present(write);
  return [
    { ...target, after, partner: write.path },
    { ...write, partner: target.path },
  ];
}

async function takeText(path: string, state: FileState, buffers?: Buffers): Promise<string | undefined> {
  const text = texts.get(state);
  texts.delete(state);
  return text ?? textOf(path, state, buffers);
}

/** Reads the files and changes none. Throws if any edit does not apply. */
export async function workOut(edits: readonly ResolvedEdit[], buffers?: Buffers): Promise<Outcome> {
  const outcome: Outcome = { writes: [], changes: [], discarding: [] };
  let [bytes, room] = [0, DIFF_ROOM.call];
  for (const edit of edits) {
    const [write, source] = await writesOf(edit, buffers);
    const { path, before } = source ?? write;
    if ((bytes += contentOf(before).length + contentOf(write.after).length) > MAX_EDIT_BYTES)
      throw new CodeModeError("limit_exceeded", "The files are too large to change at once. Use several calls.");
    const sides = [await takeText(path, before, buffers), await takeText(write.path, write.after, buffers)] as const;
    const diff = diffTexts(...sides, Math.min(room, DIFF_ROOM.file));
    room -= diff.diff.length;
    const type = before.type === "absent" ? "add" : edit.kind === "delete" ? "delete" : "update";
    const kind: FileChange["kind"] = type === "update" ? { type, move_path: source ? write.path : null } : { type };
    outcome.changes.push({ path, kind, ...diff });
    if (edit.kind !== "update") outcome.discarding.push(write);
    if (source || !sameContent(write.before, write.after))
      outcome.writes.push({ ...write, lines: { added: diff.added, removed: diff.removed } });
    if (source) outcome.writes.push(source);
  }
  return outcome;
}

/** The files that moves would replace, as deletions, since the diff of a move shows nothing of them. */
export async function replacedByMoves(discarding: readonly Write[], buffers?: Buffers): Promise<FileChange[]> {
  const targets = discarding.filter(({ partner, before }) => partner && before.type !== "absent");
  const room = Math.min(DIFF_ROOM.file, Math.floor(DIFF_ROOM.call / targets.length));
  const changes: FileChange[] = [];
  for (const { path, before } of targets)
    changes.push({
      path,
      kind: { type: "delete" },
      ...diffTexts(await textOf(path, before, buffers), "", room),
    });
  return changes;
}
