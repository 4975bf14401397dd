import type { CellId } from "../../protocol/ids.ts";
import { MAX_BYTES } from "../limits.ts";
import { withoutBom } from "./encoding.ts";
import { type Replaced, sameLines, UNSAVED_UNREAD } from "./file-edit.ts";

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

/** One cell's reads of one file. Nothing says which read a write was made from, so each write uses up one. */
class Readers {
  /** What remembering them takes, roughly in bytes. */
  cost = 0;
  /** As the cell last read or wrote it. */
  #text = "";
  /** The reads of `#text` that no write has used up. */
  #current = 0;
  /** The reads of a text that the cell has replaced since, and the last such text. */
  #overtaken = 0;
  #replaced = "";
  /** A write that was allowed and has not ended. */
  #writing: string | undefined;

  read(text: string): void {
    if (text !== this.#text) {
      if (text === this.#writing) this.wrote();
      [this.#text, this.#current] = [text, 0];
    }
    this.#current++;
  }

  objection(now: string | undefined, content: string): string | undefined {
    // A file that is gone has nothing to lose.
    if (now !== undefined && this.#current > 0 && !sameLines(now, this.#text))
      return `it has changed since this cell read it, ${ADVICE}`;
    if (this.#overtaken > 0 && !this.#buildsOnLastWrite(content)) {
      this.#overtaken--;
      return `this cell read it more than once and has written it since, ${ADVICE}`;
    }
    this.#writing = withoutBom(content);
    return undefined;
  }

  wrote(): void {
    if (this.#writing === undefined) return;
    this.#overtaken += Math.max(0, this.#current - 1);
    this.#replaced = this.#overtaken > 0 ? this.#text : "";
    [this.#text, this.#current, this.#writing] = [this.#writing, 0, undefined];
  }

  /** With reads of both the old text and the new outstanding, only the content tells which one it comes from. */
  #buildsOnLastWrite(content: string): boolean {
    return this.#current > 0 && linesApart(content, this.#text) < linesApart(content, this.#replaced);
  }
}

/** The files that a thread has read whole, so that `write_file` loses no change that its caller never saw. */
export class SeenFiles {
  /** By path: the unsaved text that the thread last read or wrote. */
  readonly #unsaved = new Map<string, string>();
  /** By running cell and then by path, oldest first. */
  readonly #cells = new Map<CellId | null, Map<string, Readers>>();
  #cost = 0;

  /** `signal` is the cell's, which aborts at its end. */
  read(cellId: CellId | null, path: string, text: string, unsaved: boolean, signal: AbortSignal): void {
    if (unsaved) this.#unsaved.set(path, text);
    else this.#unsaved.delete(path);
    if (cellId === null || signal.aborted) return;
    this.#remember(this.#cells.get(cellId) ?? this.#follow(cellId, signal), path, text).read(text);
  }

  /** Why `content` must not replace the file, if so. Otherwise `wrote` follows once it has. */
  objection(cellId: CellId | null, { path, text, unsaved }: Replaced, content: string): string | undefined {
    const seen = this.#unsaved.get(path);
    if (unsaved && (seen === undefined || !sameLines(seen, text ?? ""))) return UNSAVED_UNREAD;
    return this.#cells.get(cellId)?.get(path)?.objection(text, content);
  }

  wrote(cellId: CellId | null, path: string, content: string): void {
    if (this.#unsaved.has(path)) this.#unsaved.set(path, content);
    const files = this.#cells.get(cellId);
    if (files?.has(path)) this.#remember(files, path, content).wrote();
  }

  #follow(cellId: CellId, signal: AbortSignal): Map<string, Readers> {
    const files = new Map<string, Readers>();
    this.#cells.set(cellId, files);
    signal.addEventListener("abort", () => {
      for (const { cost } of files.values()) this.#cost -= cost;
      this.#cells.delete(cellId);
    });
    return files;
  }

  #remember(files: Map<string, Readers>, path: string, text: string): Readers {
    const readers = files.get(path) ?? new Readers();
    files.delete(path);
    this.#cost += text.length + OVERHEAD - readers.cost;
    readers.cost = text.length + OVERHEAD;
    if (this.#cost > MAX_BYTES) this.#forgetOldest();
    files.set(path, readers);
    return readers;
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
