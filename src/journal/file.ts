import { closeSync, mkdirSync, openSync, writeSync } from "node:fs";
import { open } from "node:fs/promises";
import path from "node:path";
import { CodeModeError, messageOf } from "../base/errors.ts";
import { Blobs } from "./blobs.ts";
import { encodeLine, hashesIn, type JournalLine } from "./lines.ts";
import { tryLock } from "./lock.ts";
import { journalIn, journalSize } from "./reading.ts";
import type { JournalHeader } from "./records.ts";

/** The open journal file of a locked thread. It only appends. */
export class JournalFile {
  readonly #folder: string;
  readonly #blobs: Blobs;
  /** Takes the lock of a new thread, once there is something to write. */
  readonly #create: (() => void) | undefined;
  #unlock: (() => void) | undefined;
  #needsSync = true;
  #descriptor: number | undefined;
  #records: JournalLine[] = [];
  /** Encoded and not yet written. After a short write the rest stays first in line, so a full disk tears no record. */
  #unwritten: Buffer[] = [];
  #end = 0;
  /** How long the file is, if nothing else has touched it. */
  #size = 0;
  /** The files and folders that need an fsync. */
  readonly #unsynced = new Set<string>();
  /** The blobs that records have named since the last fsync. */
  readonly #namedBlobs = new Set<string>();
  /** A new version of a large blob shares most of its files with the last, and those need no second fsync. */
  readonly #syncedBlobFiles = new Set<string>();

  private constructor(folder: string, create?: () => void) {
    this.#folder = folder;
    this.#blobs = new Blobs(folder);
    this.#create = create;
  }

  /** Nothing is on disk before the first write. `locked` is called between taking the lock and making the file. */
  static begin(folder: string, header: JournalHeader, locked?: () => void): JournalFile {
    const journal: JournalFile = new JournalFile(folder, () => {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      journal.#unlock ??= tryLock(folder);
      locked?.();
      journal.#unsynced.add(folder).add(path.dirname(folder));
    });
    journal.append(header);
    return journal;
  }

  /**
   * A child agent's, which its root thread's lock covers. It is never fsynced: all that recovery needs of an agent is
   * in the root's journal.
   */
  static beginChild(folder: string, header: JournalHeader): JournalFile {
    const journal = new JournalFile(folder, () => mkdirSync(folder, { recursive: true, mode: 0o700 }));
    journal.#needsSync = false;
    journal.append(header);
    return journal;
  }

  /** Goes on with a journal that is `size` bytes long, and whose lock the caller hands over. */
  static resume(folder: string, size: number, unlock: () => void): JournalFile {
    const journal = new JournalFile(folder);
    journal.#end = journal.#size = size;
    journal.#unlock = unlock;
    return journal;
  }

  /** Where the next record will begin. */
  get end(): number {
    this.#encode();
    return this.#end;
  }

  /** Another program has removed, replaced or truncated the file. */
  get isDisplaced(): boolean {
    return this.#size > 0 && journalSize(this.#folder) !== this.#size;
  }

  append(record: JournalLine): void {
    this.#records.push(record);
  }

  /** Ends a line that a crash cut short, so that it cannot spoil the next one. */
  endLine(): void {
    this.#unwritten.push(Buffer.from("\n"));
    this.#end++;
  }

  /** Writes all that was appended, after which it survives a kill. False if there was nothing. */
  write(): boolean {
    if (this.#records.length === 0 && this.#unwritten.length === 0) return false;
    try {
      this.#refuseIfDisplaced();
      if (this.#descriptor === undefined) {
        this.#create?.();
        this.#descriptor = openSync(journalIn(this.#folder), "a", 0o600);
      }
      this.#encode();
      for (let bytes; (bytes = this.#unwritten[0]);) {
        const written = writeSync(this.#descriptor, bytes);
        this.#size += written;
        if (written === bytes.length) this.#unwritten.shift();
        else this.#unwritten[0] = bytes.subarray(written);
      }
      // If the file was swapped for a copy of the same length, we can tell only now: the copy has not grown.
      this.#refuseIfDisplaced();
      this.#unsynced.add(journalIn(this.#folder));
      return true;
    } catch (error) {
      throw cannotSave(this.#folder, error);
    }
  }

  /** Fsyncs what has been written, and the blobs that it names, after which they survive a power cut. */
  async sync(): Promise<void> {
    if (!this.#needsSync) return;
    const [hashes, paths] = [[...this.#namedBlobs], [...this.#unsynced]];
    const failures: unknown[] = [];
    this.#namedBlobs.clear();
    this.#unsynced.clear();
    const named = await this.#blobs.filesOf(hashes).catch((error: unknown) => void failures.push(error));
    const blobFiles = [...(named ?? [])].filter((name) => !this.#syncedBlobFiles.has(name));
    for (const name of blobFiles) this.#syncedBlobFiles.add(name);
    if (blobFiles.length > 0) paths.push(this.#blobs.folder);
    for (const each of [...blobFiles.map((name) => path.join(this.#blobs.folder, name)), ...paths]) {
      // Windows flushes only what is open for writing, and opens no folder.
      await using handle = await open(each, process.platform === "win32" ? "r+" : "r").catch(() => undefined);
      await handle?.datasync().catch((error: unknown) => failures.push(error));
    }
    if (failures.length > 0) throw failures[0];
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#unlock?.();
    this.#descriptor = this.#unlock = undefined;
  }

  #refuseIfDisplaced(): void {
    if (!this.isDisplaced) return;
    const message = `Another program changed or removed ${journalIn(this.#folder)}. Try again, and it is read anew.`;
    throw new CodeModeError("journal_failed", message);
  }

  #encode(): void {
    if (this.#records.length === 0) return;
    const lines = this.#records.splice(0).map((record) => encodeLine(record, this.#blobs));
    const text = `${lines.join("\n")}\n`;
    for (const hash of hashesIn(text)) this.#namedBlobs.add(hash);
    const bytes = Buffer.from(text);
    this.#unwritten.push(bytes);
    this.#end += bytes.length;
  }
}

export function cannotSave(folder: string, error: unknown): CodeModeError {
  if (error instanceof CodeModeError) return error;
  return new CodeModeError(
    "journal_failed",
    `The thread cannot be saved in ${folder} (${messageOf(error)}). ` +
      "Free some disk space or mend the folder's permissions; until then, nothing is run.",
  );
}
