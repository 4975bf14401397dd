import type { CellId } from "../../protocol/ids.ts";
import { MAX_BYTES } from "../limits.ts";
import { withoutBom } from "./encoding.ts";
import { type FileToReplace, sameLines, UNSAVED_UNREAD } from "./file-edit.ts";

/** What each file costs to remember, beside its text. */
const OVERHEAD = 500;
const ADVICE = "so replacing it would lose that change. Read it again, or use edit_file, which is safe in parallel.";

/** The number of lines that one text has and the other lacks. */
function linesApart(one: string, other: string): number {
  const surplus = new Map<string, number>();
  for (const line of one.split(/\r?\n/)) surplus.set(line, (surplus.get(line) ?? 0) + 1);
  for (const line of other.split(/\r?\n/)) surplus.set(line, (surplus.get(line) ?? 0) - 1);
  return surplus.values().reduce((sum, count) => sum + Math.abs(count), 0);
}

/**
 * One cell's reads of one file, kept to detect a lost update. A write does not say which read it was based on, so each
 * write uses up one read.
 */
class ReadRecord {
  /** The memory that this takes, roughly in bytes. */
  cost = 0;
  /** The file's text as the cell last read or wrote it. */
  #text = "";
  /** The number of reads of `#text` that no write has used up. */
  #freshReads = 0;
  /** The number of unused reads of a text that the cell has since replaced, and the last such text. */
  #staleReads = 0;
  #replaced = "";
  /** The content of a write that was allowed and has not ended. */
  #writing: string | undefined;

  read(text: string): void {
    if (text !== this.#text) {
      if (text === this.#writing) this.wrote();
      [this.#text, this.#freshReads] = [text, 0];
    }
    this.#freshReads++;
  }

  reasonToRefuse(now: string | undefined, content: string): string | undefined {
    // A file that is gone has nothing to lose.
    if (now !== undefined && this.#freshReads > 0 && !sameLines(now, this.#text))
      return `it has changed since this cell read it, ${ADVICE}`;
    if (this.#staleReads > 0 && !this.#buildsOnLastWrite(content)) {
      this.#staleReads--;
      return `this cell read it more than once and has written it since, ${ADVICE}`;
    }
    this.#writing = withoutBom(content);
    return undefined;
  }

  wrote(): void {
    if (this.#writing === undefined) return;
    this.#staleReads += Math.max(0, this.#freshReads - 1);
    this.#replaced = this.#staleReads > 0 ? this.#text : "";
    [this.#text, this.#freshReads, this.#writing] = [this.#writing, 0, undefined];
  }

  /** With unused reads of both the old and the new text, guess the base of `content` by which it is closer to. */
  #buildsOnLastWrite(content: string): boolean {
    return this.#freshReads > 0 && linesApart(content, this.#text) < linesApart(content, this.#replaced);
  }
}

/** The files that a thread has read whole, so that `write_file` loses no change that its caller never saw. */
export class SeenFiles {
  /** By path: the unsaved text that the thread last read or wrote. */
  readonly #unsaved = new Map<string, string>();
  /** By running cell and then by path, oldest first. */
  readonly #cells = new Map<CellId | null, Map<string, ReadRecord>>();
  #cost = 0;

  /** `signal` is the cell's, which aborts at its end. */
  read(cellId: CellId | null, path: string, text: string, unsaved: boolean, signal: AbortSignal): void {
    if (unsaved) this.#unsaved.set(path, text);
    else this.#unsaved.delete(path);
    if (cellId === null || signal.aborted) return;
    this.#remember(this.#cells.get(cellId) ?? this.#trackCell(cellId, signal), path, text).read(text);
  }

  /** Gives a reason why `content` must not replace the file, or undefined. Call `wrote` once it has been written. */
  reasonToRefuse(cellId: CellId | null, { path, text, unsaved }: FileToReplace, content: string): string | undefined {
    const seen = this.#unsaved.get(path);
    if (unsaved && (seen === undefined || !sameLines(seen, text ?? ""))) return UNSAVED_UNREAD;
    return this.#cells.get(cellId)?.get(path)?.reasonToRefuse(text, content);
  }

  wrote(cellId: CellId | null, path: string, content: string): void {
    if (this.#unsaved.has(path)) this.#unsaved.set(path, content);
    const files = this.#cells.get(cellId);
    if (files?.has(path)) this.#remember(files, path, content).wrote();
  }

  #trackCell(cellId: CellId, signal: AbortSignal): Map<string, ReadRecord> {
    const files = new Map<string, ReadRecord>();
    this.#cells.set(cellId, files);
    signal.addEventListener("abort", () => {
      for (const { cost } of files.values()) this.#cost -= cost;
      this.#cells.delete(cellId);
    });
    return files;
  }

  #remember(files: Map<string, ReadRecord>, path: string, text: string): ReadRecord {
    const record = files.get(path) ?? new ReadRecord();
    files.delete(path);
    this.#cost += text.length + OVERHEAD - record.cost;
    record.cost = text.length + OVERHEAD;
    if (this.#cost > MAX_BYTES) this.#forgetOldest();
    files.set(path, record);
    return record;
  }

  #forgetOldest(): void {
    for (const files of this.#cells.values()) {
      for (const [path, { cost }] of files) {
        if (this.#cost <= MAX_BYTES * 0.75) return;
        files.delete(path);
        this.#cost -= cost;
      }
    }
  }
}
