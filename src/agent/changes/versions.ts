import type { Buffers } from "../../tools/edits/buffers.ts";
import { textOf } from "../../tools/edits/encoding.ts";
import { sameLines } from "../../tools/edits/file-edit.ts";
import { ABSENT, type FileState, readState } from "../../tools/edits/file-state.ts";
import { codeOf } from "../../tools/file-errors.ts";
import { inSlice } from "../../tools/slices.ts";
import { type Blobs, sameVersion, versionOf } from "./blobs.ts";
import type { EditedFile, Version } from "./records.ts";

/** Compares the versions that a thread recorded with each other, and with the files as they are now. */
export class Versions {
  readonly #blobs: Blobs;
  readonly #buffers: Buffers | undefined;

  constructor(blobs: Blobs, buffers: Buffers | undefined) {
    this.#blobs = blobs;
    this.#buffers = buffers;
  }

  /** Undefined where no file can be: a folder, say, or a path that now leads through a link. */
  current(path: string): Promise<FileState | undefined> {
    return inSlice(() => {
      try {
        return readState(path, path, this.#buffers);
      } catch (error) {
        return codeOf(error) === "ENOTDIR" ? ABSENT : undefined;
      }
    });
  }

  /** Whether nothing but these changes, oldest first, has happened to their file since the first. */
  async leadTo(changes: readonly EditedFile[], current: FileState | undefined): Promise<boolean> {
    if (!current) return false;
    for (const [index, { path, after }] of changes.entries()) {
      const next = changes[index + 1]?.before;
      const load = (): FileState => (next ? this.#blobs.load(next) : current);
      if (!(await this.#same(path, after, next ?? versionOf(current), load))) return false;
    }
    return true;
  }

  /** Saving a buffer changes nothing that the person would see, so a buffer is compared by its text. */
  async #same(path: string, one: Version, other: Version, loadOther: () => FileState): Promise<boolean> {
    if (sameVersion(one, other)) return true;
    const types = [one.type, other.type];
    if (!types.includes("buffer") || types.includes("absent") || types.includes("link")) return false;
    const [first, second] = await Promise.all(
      [this.#blobs.load(one), loadOther()].map((state) => textOf(path, state, this.#buffers)),
    );
    return first !== undefined && second !== undefined && sameLines(first, second);
  }
}
