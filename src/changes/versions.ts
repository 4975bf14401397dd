import { CodeModeError, codeOf, messageOf } from "../base/errors.ts";
import type { Blobs } from "../journal/blobs.ts";
import type { Version } from "../journal/change-records.ts";
import { sha256 } from "../os/digest.ts";
import { entryAt } from "../os/files.ts";
import { realPath } from "../os/paths.ts";
import { permissionsOf } from "../os/permissions.ts";
import type { ItemId, ThreadId } from "../protocol/ids.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import { textOf } from "../tools/edits/encoding.ts";
import { ABSENT, contentOf, type FileState, readState } from "../tools/edits/file-state.ts";
import type { UndoStore } from "./undo-store.ts";

export const COPY_GONE = "Its saved copy is gone: it was removed to keep within the quota, or it is damaged.";

/** A version, with its content if that is at hand. A version that a merge gave is in no store. */
export type Side = Version & { state?: FileState | undefined };

export function sideOf(state: FileState, hash = sha256(contentOf(state))): Side {
  if (state.type === "absent") return state;
  return state.type === "file" ? { type: "file", hash, mode: state.mode, state } : { type: state.type, hash, state };
}

export function withoutContent({ state: _state, ...version }: Side): Version {
  return version;
}

/** Stores and loads the versions of a thread's files, and reads the files as they are now. */
export class Versions {
  readonly buffers: Buffers | undefined;
  readonly #threadId: ThreadId;
  readonly #undoStore: UndoStore;
  /** A version 1 thread has its earlier versions here. */
  readonly #blobs: Blobs;

  constructor(threadId: ThreadId, undoStore: UndoStore, blobs: Blobs, buffers: Buffers | undefined) {
    this.#threadId = threadId;
    this.#undoStore = undoStore;
    this.#blobs = blobs;
    this.buffers = buffers;
  }

  /** Gives their versions, in the same order. */
  async keep(stepId: ItemId, states: readonly FileState[]): Promise<Version[]> {
    const holder = { threadId: this.#threadId, stepId };
    // A small buffer is a view of a larger one, all of which would be sent.
    const contents = states.map((state) => new Uint8Array(contentOf(state)));
    const hashes = await this.#undoStore.call("keep", { holder, contents }).catch((error: unknown) => {
      const where = this.#undoStore.workspace.boundaries.home;
      const message = `The copy for undo cannot be saved in ${where} (${messageOf(error)}). Free some disk space.`;
      const cause = new Error(message, { cause: error });
      throw new CodeModeError("journal_failed", `${message} No file was changed.`, { cause });
    });
    return states.map((state, at) => withoutContent(sideOf(state, hashes[at])));
  }

  /** A folder has no content, and counts as absent. Rejects with `not_found` if the copy is gone. */
  async load(side: Side): Promise<FileState> {
    if (!("hash" in side)) return ABSENT;
    if (side.state)
      return side.state.type === "file" && side.type === "file" ? { ...side.state, mode: side.mode } : side.state;
    const bytes = await this.#bytesOf(side.hash);
    if (!bytes) throw new CodeModeError("not_found", COPY_GONE);
    if (side.type === "file") return { type: "file", bytes, mode: side.mode };
    return side.type === "link"
      ? { type: "link", target: bytes.toString() }
      : { type: "buffer", text: bytes.toString() };
  }

  /** Undefined for a binary file. */
  async textOf(path: string, side: Side): Promise<string | undefined> {
    return textOf(path, await this.load(side), this.buffers);
  }

  /** Those of the hashes whose copies are gone. */
  async missing(hashes: readonly string[]): Promise<Set<string>> {
    const missing = new Set(hashes.length > 0 ? await this.#undoStore.call("missing", hashes) : []);
    for (const hash of missing) if (await this.#bytesOf(hash)) missing.delete(hash);
    return missing;
  }

  /** The path as it is now. It is `uncopied` if it cannot be read, is too large, or now leads through a link. */
  async current(path: string): Promise<Side> {
    try {
      return sideOf(await readState(path, path, this.buffers));
    } catch (error) {
      const stats = entryAt(path);
      if (stats?.isDirectory() && realPath(path) === path) return { type: "folder", mode: permissionsOf(stats) };
      return codeOf(error) === "ENOTDIR" ? ABSENT : { type: "uncopied" };
    }
  }

  async #bytesOf(hash: string): Promise<Buffer | undefined> {
    const found = await this.#undoStore.call("load", hash);
    if (found) return Buffer.from(found.buffer, found.byteOffset, found.length);
    return this.#blobs.load(hash).catch((error: unknown) => {
      if (codeOf(error) !== "journal_failed") throw error;
      return undefined;
    });
  }
}
