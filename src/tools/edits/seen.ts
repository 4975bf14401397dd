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
  /** By cell and path, oldest first. */
  readonly #readers = new Map<string, { readers: Readers; cost: number }>();
  #cost = 0;

  read(cellId: CellId | null, path: string, text: string, unsaved: boolean): void {
    if (unsaved) this.#unsaved.set(path, text);
    else this.#unsaved.delete(path);
    if (cellId !== null) this.#remember(`${cellId} ${path}`, text).read(text);
  }

  /** Why `content` must not replace the file, if so. Otherwise `wrote` follows once it has. */
  objection(cellId: CellId | null, { path, text, unsaved }: Replaced, content: string): string | undefined {
    const seen = this.#unsaved.get(path);
    if (unsaved && (seen === undefined || !sameLines(seen, text ?? ""))) return UNSAVED_UNREAD;
    return this.#readers.get(`${cellId} ${path}`)?.readers.objection(text, content);
  }

  wrote(cellId: CellId | null, path: string, content: string): void {
    if (this.#unsaved.has(path)) this.#unsaved.set(path, content);
    const key = `${cellId} ${path}`;
    if (this.#readers.has(key)) this.#remember(key, content).wrote();
  }

  #remember(key: string, text: string): Readers {
    const { readers, cost } = this.#readers.get(key) ?? { readers: new Readers(), cost: 0 };
    this.#readers.delete(key);
    this.#cost += text.length + OVERHEAD - cost;
    if (this.#cost > MAX_BYTES) this.#forgetOldest();
    this.#readers.set(key, { readers, cost: text.length + OVERHEAD });
    return readers;
  }

  #forgetOldest(): void {
    for (const [key, { cost }] of this.#readers) {
      if (this.#cost <= MAX_BYTES * 0.75) return;
      this.#readers.delete(key);
      this.#cost -= cost;
    }
  }
}
