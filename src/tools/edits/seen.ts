import { CodeModeError } from "../../base/errors.ts";
import type { CellId } from "../../protocol/ids.ts";
import { hasLineNumbers } from "../files/line-range.ts";
import { CellReads } from "./cell-reads.ts";
import { UNSAVED_UNREAD } from "./file-edit.ts";
import { changeBetween, MAX_COMPARED_LENGTH } from "./line-changes.ts";
import { RecentMap } from "./recent-map.ts";
import {
  isFromOldRead,
  isRevert,
  type SeenFile,
  textDigest,
  withOurChange,
  withoutUnknownChanges,
  withTheirChange,
} from "./seen-file.ts";

const MAX_KEPT_LENGTH = 16 * MAX_COMPARED_LENGTH;

const REASONS = {
  changed:
    "it has changed since you last read or wrote it, and that change would be lost. " +
    "Read all of it again, without line_numbers, and start from that text. Or use edit_file.",
  oldRead:
    "the new text seems to come from an old read, since it takes back a later change to the file. " +
    "Read the file just before you write it, in the same cell if you use one, and start from that. Or use edit_file.",
  storedRead:
    "the new text takes back a change that was made after you stored the file's text. " +
    "Start from the text that you just read. If the user wants that change gone, call again.",
  sibling: "another agent has just changed it, and that change would be lost. Read it first, or use edit_file.",
  numbered: "the new text has the line numbers that read_file added. Read it without line_numbers.",
};

/** Where a thread keeps what it has seen, so that a reload or a fork knows it too. */
export interface SeenJournal {
  files: ReadonlyMap<string, SeenFile>;
  /** Sets or removes an entry of `files`. */
  save(path: string, file: SeenFile | undefined): void;
  /** For a cell that has ended: whether it left a value in the store. */
  hasStored(cellId: CellId): Promise<boolean>;
  /** For a child agent: whether another agent of the same cell has changed the file. */
  isSiblingsWork?(path: string): boolean;
}

/** What an edit does to one path. A text is undefined if the file is binary. */
export interface SeenEdit {
  /** `replace` and `delete` discard the text that is there, and `update` builds on it. */
  kind: "create" | "replace" | "update" | "delete";
  path: string;
  /** The path as errors give it. */
  name: string;
  before: string | undefined;
  after: string | undefined;
  isUnsaved: boolean;
}

/** What a thread has seen of each file, so that replacing one loses no change that the new text was made without. */
export class SeenFiles {
  readonly #journal: SeenJournal;
  readonly #cellReads = new CellReads();
  /** By running cell, or null for direct calls, and then by path: the digest of its last whole read. */
  readonly #readers = new Map<CellId | null, Map<string, string>>([[null, new Map()]]);
  /** The texts that the latest digests are of, from which to tell what someone else changed. */
  readonly #texts = new RecentMap<string>(MAX_KEPT_LENGTH);
  readonly #numbered = new Set<string>();

  constructor(journal: SeenJournal) {
    this.#journal = journal;
  }

  /** `signal` is the cell's, which aborts at its end. */
  read(cellId: CellId | null, path: string, text: string, signal: AbortSignal): void {
    if (signal.aborted) return;
    const digest = textDigest(text);
    const file = this.#caughtUp(path, text, digest);
    // The thread has now read its own changes, so only a stored text can still lack them.
    const ours = file.isStored ? file.ours : undefined;
    this.#save(path, { ...file, read: "whole", isBehind: undefined, beforeEdits: undefined, ours }, text);
    this.#readsOf(cellId, signal).set(path, digest);
    if (cellId !== null) this.#cellReads.read(cellId, path, text);
  }

  /** A read that gave only a part of `text`, or numbered it. It may have missed a change, so it excuses none. */
  readPart(cellId: CellId | null, path: string, text: string, isNumbered: boolean, signal: AbortSignal): void {
    if (signal.aborted) return;
    const file = this.#journal.files.get(path);
    if (isNumbered) this.#numbered.add(path);
    if (!file) this.#save(path, { digest: textDigest(text), read: "part" }, text);
    else if (!file.read) this.#save(path, { ...file, read: "part" });
    const reads = this.#readsOf(cellId, signal);
    if (!reads.has(path)) reads.set(path, "");
  }

  /** Throws if the edit would lose a change. A preview is not counted as one of the cell's writes. */
  check(cellId: CellId | null, edit: SeenEdit, isPreview: boolean): void {
    const { kind, path, before, after = "" } = edit;
    if (kind === "update") return;
    if (kind === "replace" && before !== undefined && isRevert(this.#journal.files.get(path), before, after)) return;
    const reason =
      (cellId !== null &&
        !isPreview &&
        kind !== "delete" &&
        this.#cellReads.reasonToRefuse(cellId, path, kind === "create" ? undefined : before, after)) ||
      (kind !== "create" && this.#reasonToRefuse(cellId, edit));
    if (reason) throw new CodeModeError("conflict", `Cannot change ${edit.name}: ${reason}`);
  }

  /** Call it once the edit is written, before its path's lock is released. */
  edited(cellId: CellId | null, { kind, path, before, after }: SeenEdit): void {
    const known = this.#journal.files.get(path);
    if (after === undefined || kind === "delete") return this.#removed(path);
    if (kind === "update") return this.#updated(path, known, before ?? "", after);
    if (cellId !== null) this.#cellReads.wrote(cellId, path, after);
    const replaced = known && before !== undefined ? this.#caughtUp(path, before, textDigest(before)) : known;
    let file = withoutUnknownChanges({
      ...replaced,
      digest: textDigest(after),
      isBehind: undefined,
      beforeEdits: undefined,
    });
    // This text comes from a newer read than the stored one, which a later cell may still write.
    if (replaced?.isStored && before !== undefined && this.#hasRead(cellId, path, replaced.digest))
      file = withOurChange(file, changeBetween(before, after));
    this.#save(path, file, after);
  }

  /** What was seen of a file goes with it. Call it before `edited`. */
  moved(from: string, to: string): void {
    const file = this.#journal.files.get(from);
    if (file) this.#save(to, file, this.#texts.get(from));
    else this.#removed(to);
    this.#removed(from);
  }

  hasOnlyWritten(path: string): boolean {
    const file = this.#journal.files.get(path);
    return file !== undefined && !file.read;
  }

  /** Takes a command's change as the thread's own work, if the file was as the thread had written it. */
  rewrittenByCommand(path: string, before: string, text: string): void {
    const file = this.#journal.files.get(path);
    if (file && !file.read && file.digest === textDigest(before))
      this.#save(path, { ...file, digest: textDigest(text) }, text);
  }

  #reasonToRefuse(cellId: CellId | null, { kind, path, before, after = "", isUnsaved }: SeenEdit): string | undefined {
    const file = this.#journal.files.get(path);
    if (!file && isUnsaved) return UNSAVED_UNREAD;
    if (!file) return before !== after && this.#journal.isSiblingsWork?.(path) ? REASONS.sibling : undefined;
    const digest = before === undefined ? undefined : textDigest(before);
    const isAsSeen = digest === file.digest && !file.isBehind;
    if (isUnsaved && !(isAsSeen && file.read === "whole")) return UNSAVED_UNREAD;
    if (kind === "delete") return isAsSeen || !file.read ? undefined : REASONS.changed;
    if (before === after) return undefined;
    if (before === undefined || !isAsSeen) return REASONS.changed;
    if (this.#numbered.has(path) && hasLineNumbers(after) && !hasLineNumbers(before)) return REASONS.numbered;
    const hasRead = this.#hasRead(cellId, path, file.digest);
    if (!isFromOldRead(file, before, after, { isCell: cellId !== null, hasRead })) return undefined;
    if (!hasRead) return REASONS.oldRead;
    // Reading again cannot help here, so the model is stopped only once.
    this.#save(path, { ...file, theirs: file.theirs?.map((change) => ({ ...change, isStored: undefined })) });
    return REASONS.storedRead;
  }

  /** A text that was read can outlive its file, and be written over the next one of that name. */
  #removed(path: string): void {
    if (!this.#journal.files.get(path)?.read) this.#save(path, undefined);
  }

  #hasRead(cellId: CellId | null, path: string, digest: string): boolean {
    return this.#readers.get(cellId)?.get(path) === digest;
  }

  /** The file's entry once the thread has found it to hold `text`. */
  #caughtUp(path: string, text: string, digest: string): SeenFile {
    const file = this.#journal.files.get(path) ?? { digest };
    if (file.digest === digest) return file;
    return { ...withTheirChange(file, changeBetween(this.#texts.get(path), text)), digest };
  }

  #updated(path: string, known: SeenFile | undefined, before: string, after: string): void {
    const found = this.#caughtUp(path, before, textDigest(before));
    const file = found.read ? withOurChange(found, changeBetween(before, after)) : found;
    const isBehind = known && (known.isBehind || found.digest !== known.digest || undefined);
    const beforeEdits = found.beforeEdits ?? found.digest;
    this.#save(path, { ...file, digest: textDigest(after), isBehind, beforeEdits }, after);
  }

  /** Reading a file again adds nothing to the journal. `text` is given when the digest is of it. */
  #save(path: string, file: SeenFile | undefined, text?: string): void {
    const known = this.#journal.files.get(path);
    if (file?.digest !== known?.digest) this.#texts.delete(path);
    if (text !== undefined && text.length <= MAX_COMPARED_LENGTH) this.#texts.set(path, text, text.length);
    if (JSON.stringify(file) !== JSON.stringify(known)) this.#journal.save(path, file);
  }

  #readsOf(cellId: CellId | null, signal: AbortSignal): Map<string, string> {
    const reads = this.#readers.get(cellId) ?? new Map<string, string>();
    if (cellId !== null && !this.#readers.has(cellId)) {
      this.#readers.set(cellId, reads);
      signal.addEventListener("abort", () => void this.#cellEnded(cellId, [...reads.keys()]));
    }
    return reads;
  }

  async #cellEnded(cellId: CellId, paths: readonly string[]): Promise<void> {
    this.#readers.delete(cellId);
    this.#cellReads.forget(cellId, paths);
    if (!(await this.#journal.hasStored(cellId))) return;
    for (const path of paths) {
      const file = this.#journal.files.get(path);
      if (file) this.#save(path, { ...file, isStored: true });
    }
  }
}
