import { closeSync, mkdirSync, openSync, writeSync } from "node:fs";
import { readFile } from "node:fs/promises";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import * as z from "zod";
import { CodeModeError, messageOf, parseJson } from "../protocol/errors.ts";
import { lockThread } from "./lock.ts";
import { JOURNAL_VERSION, JournalHeader, JournalRecord } from "./records.ts";

export const JOURNAL_FILE = "journal.jsonl";
const NEWLINE = 0x0a;
/** Reading gives way to other work this often, so that a long thread never stalls the editor. */
const BYTES_PER_TASK = 256 * 1024;

export interface JournalContents {
  header: JournalHeader;
  /** The numbers of the lines that could not be read. */
  damagedLines: number[];
  endsInMidLine: boolean;
}

function parseHeader(line: string, file: string): JournalHeader {
  const version = parseJson(z.object({ version: z.int() }), line)?.version ?? 0;
  if (version > JOURNAL_VERSION) {
    throw new CodeModeError("journal_failed", `${file} was written by a newer Code Mode. Update Code Mode to open it.`);
  }
  const header = parseJson(JournalHeader, line);
  if (header) return header;
  throw new CodeModeError("journal_failed", `The first line of ${file} is damaged. Restore the file from a backup.`);
}

/** Passes each whole record to `apply`, in order. */
export async function readJournal(folder: string, apply: (record: JournalRecord) => void): Promise<JournalContents> {
  const file = path.join(folder, JOURNAL_FILE);
  const bytes = await readFile(file);
  const decoder = new TextDecoder();
  let start = 0;
  const nextLine = (): string => {
    const newline = bytes.indexOf(NEWLINE, start);
    const end = newline < 0 ? bytes.length : newline + 1;
    return decoder.decode(bytes.subarray(start, (start = end)));
  };

  const header = parseHeader(nextLine(), file);
  const damagedLines: number[] = [];
  for (let number = 2, pauseAt = BYTES_PER_TASK; start < bytes.length; number++) {
    const line = nextLine();
    const record = parseJson(JournalRecord, line);
    if (record) apply(record);
    else if (line.trim() !== "") damagedLines.push(number);
    if (start > pauseAt) pauseAt = await setImmediate(start + BYTES_PER_TASK);
  }
  return { header, damagedLines, endsInMidLine: bytes.at(-1) !== NEWLINE };
}

/** Appends to a thread's journal, which only its user can read and only one process writes. */
export class JournalWriter {
  readonly folder: string;
  #unlock: (() => void) | undefined;
  #descriptor: number | undefined;
  #lines: string[] = [];
  /** What a failed write left over. It goes first next time, so a full disk tears no line. */
  #unwritten: Buffer = Buffer.alloc(0);

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Throws `thread_locked` if another process writes this journal. */
  lock(): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    this.#unlock ??= lockThread(path.join(this.folder, "lock"));
  }

  append(record: JournalHeader | JournalRecord): void {
    this.#lines.push(`${JSON.stringify(record)}\n`);
  }

  /** Closes a line that a crash cut short, so that it cannot spoil the next one. */
  endLine(): void {
    this.#lines.unshift("\n");
  }

  /** Hands everything appended to the system, after which it survives this process. */
  write(): void {
    try {
      if (this.#descriptor === undefined) {
        this.lock();
        this.#descriptor = openSync(path.join(this.folder, JOURNAL_FILE), "a", 0o600);
      }
      while (this.#unwritten.length > 0 || this.#lines.length > 0) {
        if (this.#unwritten.length === 0) this.#unwritten = Buffer.from(this.#lines.splice(0).join(""));
        this.#unwritten = this.#unwritten.subarray(writeSync(this.#descriptor, this.#unwritten));
      }
    } catch (error) {
      throw new CodeModeError(
        "journal_failed",
        `The thread cannot be saved in ${this.folder} (${messageOf(error)}). ` +
          "Free some disk space or mend the folder's permissions; until then, nothing is run.",
      );
    }
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#unlock?.();
    this.#descriptor = this.#unlock = undefined;
  }
}
