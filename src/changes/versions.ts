import { CodeModeError, codeOf, messageOf } from "../base/errors.ts";
import type { Blobs } from "../journal/blobs.ts";
import type { Version } from "../journal/change-records.ts";
import type { Step } from "../journal/state/ledger.ts";
import { sha256 } from "../os/digest.ts";
import type { Buffers } from "../tools/edits/buffers.ts";
import { textOf } from "../tools/edits/encoding.ts";
import { sameLines } from "../tools/edits/file-edit.ts";
import { ABSENT, contentOf, type FileState, readState } from "../tools/edits/file-state.ts";

function versionOf(state: FileState, hash = sha256(contentOf(state))): Version {
  if (state.type === "absent") return state;
  return state.type === "file" ? { type: "file", hash, mode: state.mode } : { type: state.type, hash };
}

function sameVersion(one: Version, other: Version): boolean {
  return one.type === "absent" ? other.type === "absent" : one.type === other.type && one.hash === other.hash;
}

/** Keeps every version of every file that a thread changes, and compares them with the files as they are now. */
export class Versions {
  readonly #blobs: Blobs;
  readonly #buffers: Buffers | undefined;

  constructor(blobs: Blobs, buffers: Buffers | undefined) {
    this.#blobs = blobs;
    this.#buffers = buffers;
  }

  async keep(state: FileState): Promise<Version> {
    try {
      return state.type === "absent" ? state : versionOf(state, await this.#blobs.keep(contentOf(state)));
    } catch (error) {
      const message = `The copy for undo cannot be saved in ${this.#blobs.folder} (${messageOf(error)}). Free some disk space. No file was changed.`;
      throw new CodeModeError("journal_failed", message);
    }
  }

  async load(version: Version): Promise<FileState> {
    if (version.type === "absent") return version;
    const bytes = await this.#blobs.load(version.hash);
    if (version.type === "file") return { type: "file", bytes, mode: version.mode };
    return version.type === "link"
      ? { type: "link", target: bytes.toString() }
      : { type: "buffer", text: bytes.toString() };
  }

  /** The file as it is now. Undefined if the path is a folder, say, or now leads through a link. */
  current(path: string): Promise<FileState | undefined> {
    return readState(path, path, this.#buffers).catch((error: unknown) =>
      codeOf(error) === "ENOTDIR" ? ABSENT : undefined,
    );
  }

  /** Whether these changes, oldest first, account for `current`, with no other change between or after them. */
  async accountFor(
    changes: readonly Pick<Step, "path" | "before" | "after" | "savedAs">[],
    current: FileState | undefined,
  ): Promise<boolean> {
    if (!current) return false;
    for (const [index, { path, after, savedAs }] of changes.entries()) {
      const next = changes[index + 1]?.before;
      const found = next ?? versionOf(current);
      if (sameVersion(after, found) || (found.type === "file" && found.hash === savedAs)) continue;
      // Saving a buffer changes nothing that the person would see, so a buffer is compared by its text.
      const types = [after.type, found.type];
      if (!types.includes("buffer") || types.includes("absent") || types.includes("link")) return false;
      const states = [await this.load(after), next ? await this.load(next) : current];
      const [one, other] = await Promise.all(states.map((state) => textOf(path, state, this.#buffers)));
      if (one === undefined || other === undefined || !sameLines(one, other)) return false;
    }
    return true;
  }
}
