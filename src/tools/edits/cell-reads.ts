import type { CellId } from "../../protocol/ids.ts";
import { MAX_BYTES } from "../limits.ts";
import { sameLines } from "./file-edit.ts";
import { linesApart } from "./line-changes.ts";
import { RecentMap } from "./recent-map.ts";

const ADVICE = "so replacing it would lose that change. Read it again, or use edit_file, which is safe in parallel.";

/**
 * One cell's reads of one file, kept to detect a lost update. A write does not say which read it was based on, so each
 * write uses up one read.
 */
class ReadRecord {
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
    this.#writing = content;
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

const keyOf = (cellId: CellId, path: string): string => `${cellId} ${path}`;

/** The texts that running cells have read, so that a cell's parallel writes do not lose each other's changes. */
export class CellReads {
  readonly #records = new RecentMap<ReadRecord>(MAX_BYTES);

  read(cellId: CellId, path: string, text: string): void {
    const record = this.#records.get(keyOf(cellId, path)) ?? new ReadRecord();
    record.read(text);
    this.#records.set(keyOf(cellId, path), record, text.length);
  }

  /** Gives a reason why `content` must not replace the text `now`, or undefined. Call `wrote` once it is written. */
  reasonToRefuse(cellId: CellId, path: string, now: string | undefined, content: string): string | undefined {
    return this.#records.get(keyOf(cellId, path))?.reasonToRefuse(now, content);
  }

  wrote(cellId: CellId, path: string, content: string): void {
    const record = this.#records.get(keyOf(cellId, path));
    record?.wrote();
    if (record) this.#records.set(keyOf(cellId, path), record, content.length);
  }

  forget(cellId: CellId, paths: Iterable<string>): void {
    for (const path of paths) this.#records.delete(keyOf(cellId, path));
  }
}
