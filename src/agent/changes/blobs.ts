import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { CodeModeError, messageOf } from "../../protocol/errors.ts";
import { contentOf, type FileState } from "../../tools/edits/file-state.ts";
import type { Version } from "./records.ts";

const sha256 = (bytes: Buffer): string => createHash("sha256").update(bytes).digest("hex");

export function versionOf(state: FileState): Version {
  if (state.type === "absent") return state;
  const hash = sha256(contentOf(state));
  return state.type === "file" ? { type: "file", hash, mode: state.mode } : { type: state.type, hash };
}

export function sameVersion(one: Version, other: Version): boolean {
  return one.type === "absent" ? other.type === "absent" : one.type === other.type && one.hash === other.hash;
}

/** Every version of every file that a thread has changed, each named by its SHA-256. */
export class Blobs {
  readonly folder: string;

  constructor(threadFolder: string) {
    this.folder = path.join(threadFolder, "files");
  }

  keep(state: FileState): Version {
    const version = versionOf(state);
    if (version.type === "absent") return version;
    const [file, bytes] = [path.join(this.folder, version.hash), contentOf(state)];
    if (statSync(file, { throwIfNoEntry: false })?.size === bytes.length) return version;
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(`${file}.new`, bytes, { mode: 0o600 });
      renameSync(`${file}.new`, file);
      return version;
    } catch (error) {
      rmSync(`${file}.new`, { force: true });
      const message = `The copy for undo cannot be saved in ${this.folder} (${messageOf(error)}). Free some disk space. No file was changed.`;
      throw new CodeModeError("journal_failed", message);
    }
  }

  load(version: Version): FileState {
    if (version.type === "absent") return version;
    const file = path.join(this.folder, version.hash);
    const bytes = statSync(file, { throwIfNoEntry: false }) && readFileSync(file);
    if (!bytes || sha256(bytes) !== version.hash)
      throw new CodeModeError(
        "journal_failed",
        `The saved copy ${file} is missing or damaged. Restore it from a backup.`,
      );
    if (version.type === "file") return { type: "file", bytes, mode: version.mode };
    return version.type === "link"
      ? { type: "link", target: bytes.toString() }
      : { type: "buffer", text: bytes.toString() };
  }
}
