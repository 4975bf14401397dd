import { closeSync, fstatSync, openSync, readSync, statSync } from "node:fs";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { CodeModeError, parseJson } from "../base/errors.ts";
import { sha256 } from "../os/digest.ts";
import { Blobs } from "./blobs.ts";
import { decodeLine, type UnknownRecord } from "./lines.ts";
import { JOURNAL_VERSION, JournalHeader, type JournalRecord, VersionLine } from "./records.ts";

const NEWLINE = 0x0a;
/** Reading gives way to other work this often, so that a long thread never stalls the editor. */
const BYTES_PER_TASK = 256 * 1024;
const MAX_HEADER_BYTES = 64 * 1024;
const TAIL_BYTES = 4096;

export const journalIn = (folder: string): string => path.join(folder, "journal.jsonl");

/** Zero if there is none. */
export function journalSize(folder: string): number {
  return statSync(journalIn(folder), { throwIfNoEntry: false })?.size ?? 0;
}

/** The journal is from a newer release. Deleting refuses such a thread, but not a damaged one, so it needs a class. */
export class NewerVersion extends CodeModeError {}

export function readBytes(folder: string, start: number, length: number): Buffer {
  const descriptor = openSync(journalIn(folder), "r");
  try {
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(length, fstatSync(descriptor).size - start)));
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start));
  } finally {
    closeSync(descriptor);
  }
}

/** A hash of the bytes just before `end`. It shows whether the journal has only been appended to since. */
export function tailHashOf(folder: string, end: number): string {
  const from = Math.max(0, end - TAIL_BYTES);
  return sha256(readBytes(folder, from, end - from));
}

/** The version that a line names, or 0. Throws if it is above ours. */
function versionIn(line: string, folder: string): number {
  const version = parseJson(VersionLine, line)?.version ?? 0;
  if (version <= JOURNAL_VERSION) return version;
  const message = `${journalIn(folder)} was written by a newer Code Mode. Update Code Mode to open it.`;
  throw new NewerVersion("journal_failed", message);
}

/** `end` is where the records begin. */
export function readHeader(folder: string): { header: JournalHeader; end: number } {
  const bytes = readBytes(folder, 0, MAX_HEADER_BYTES);
  const end = bytes.indexOf(NEWLINE) + 1 || bytes.length;
  const line = new TextDecoder().decode(bytes.subarray(0, end));
  versionIn(line, folder);
  const header = parseJson(JournalHeader, line);
  if (header) return { header, end };
  const message = `The first line of ${journalIn(folder)} is damaged. Restore the file from a backup, or delete the thread.`;
  throw new CodeModeError("journal_failed", message);
}

/** A part of a journal, in bytes. */
export interface Range {
  from: number;
  to?: number | undefined;
}

/** Yields complete lines in batches. A last line with no newline is torn or still being written, and is left out. */
export async function* readLines(folder: string, { from, to = Infinity }: Range): AsyncIterable<Line[]> {
  for (let [position, length] = [from, BYTES_PER_TASK]; position < to; await setImmediate()) {
    const bytes = readBytes(folder, position, Math.min(length, to - position));
    const lines: Line[] = [];
    let start = 0;
    for (let end; (end = bytes.indexOf(NEWLINE, start) + 1) > 0; start = end)
      lines.push({ text: bytes.toString("utf8", start, end), start: position + start, end: position + end });
    yield lines;
    if (bytes.length < length) return;
    position += start;
    length = start === 0 ? length * 4 : BYTES_PER_TASK;
  }
}

interface Line {
  text: string;
  start: number;
  end: number;
}

interface Selection extends Range {
  /** A line that this refuses is not even parsed. */
  wanted?: (line: string) => boolean;
  /** Takes the records of kinds that this release does not know, which are otherwise skipped. */
  unknown?: (record: UnknownRecord["unknown"]) => void;
}

/** Passes on each record in order. `version` is the highest that a line among them names, or 0. */
export async function readRecords(
  folder: string,
  selection: Selection,
  take: (record: JournalRecord, start: number) => void,
): Promise<{ end: number; damagedLines: number; version: number }> {
  const blobs = new Blobs(folder);
  const result = { end: selection.from, damagedLines: 0, version: 0 };
  for await (const lines of readLines(folder, selection)) {
    for (const { text, start, end } of lines) {
      result.end = end;
      const version = text.startsWith('{"version"') ? versionIn(text, folder) : 0;
      result.version = Math.max(result.version, version);
      if (version > 0 || selection.wanted?.(text) === false) continue;
      const decoded = decodeLine(text, blobs);
      const record = decoded instanceof Promise ? await decoded : decoded;
      if (!record) result.damagedLines += Number(text.trim() !== "");
      else if ("unknown" in record) selection.unknown?.(record.unknown);
      else take(record, start);
    }
  }
  return result;
}
