import { constants, existsSync } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import path from "node:path";
import { CodeModeError, codeOf } from "../base/errors.ts";
import type { TurnId } from "../protocol/ids.ts";
import { copyAgents } from "./agent-folders.ts";
import { Blobs } from "./blobs.ts";
import type { JournalFile } from "./file.ts";
import { hashesIn, type UnknownRecord } from "./lines.ts";
import { journalIn, readHeader, readLines, readRecords } from "./reading.ts";
import { CHANGE_TYPES, type JournalRecord, RESULT_TYPES } from "./records.ts";

/** Edits stay the source's to undo, and what was allowed there is asked again. */
const NOT_INHERITED = new Set([...CHANGE_TYPES, ...RESULT_TYPES, "grant", "named", "archived", "damageTold"]);

/** Where the records of a turn's start and end begin in the journal, by their method. */
async function findTurn(folder: string, turnId: TurnId): Promise<Map<string, number>> {
  const wanted = (line: string): boolean => line.includes(JSON.stringify(turnId)) && line.includes('"turn/');
  const seen = new Map<string, number>();
  await readRecords(folder, { from: readHeader(folder).end, wanted }, (record, start) => {
    const event = record.type === "event" ? record.event : undefined;
    if (event && "turn" in event.params && "id" in event.params.turn && event.params.turn.id === turnId)
      seen.set(event.method, start);
  });
  if (seen.size === 0) throw new CodeModeError("not_found", "This thread has no such turn.");
  return seen;
}

/** Where in the journal a rewind to before this turn cuts. */
export async function startOfTurn(folder: string, turnId: TurnId): Promise<number> {
  const start = (await findTurn(folder, turnId)).get("turn/started");
  if (start !== undefined) return start;
  throw new CodeModeError("journal_failed", "The record of that turn's start is damaged. Choose another message.");
}

/**
 * Where in the journal a fork from this turn ends. Undefined is the journal's end, for a turn that is still running.
 */
export async function endOfTurn(folder: string, turnId: TurnId): Promise<number | undefined> {
  const from = (await findTurn(folder, turnId)).get("turn/completed");
  if (from !== undefined) for await (const [line] of readLines(folder, { from })) if (line) return line.end;
  return undefined;
}

/** Writes what a fork inherits from the journal in `source`, up to `to`, with copies of the blobs that it needs. */
export async function copyThread(
  source: string,
  to: number | undefined,
  target: string,
  journal: JournalFile,
): Promise<void> {
  const hashes = new Set<string>();
  let count = 0;
  journal.write();
  function unknown(record: UnknownRecord["unknown"]): void {
    if (NOT_INHERITED.has(record.type)) return;
    journal.append(record);
    for (const hash of hashesIn(JSON.stringify(record))) hashes.add(hash);
  }
  await readRecords(source, { from: readHeader(source).end, to, unknown }, (record) => {
    const inherited = inheritedFrom(record);
    if (inherited) journal.append(inherited);
    if (record.type === "output") hashes.add(record.hash);
    if (record.type === "store") for (const value of record.written) if ("hash" in value) hashes.add(value.hash);
    if (++count % 100 === 0) journal.write();
  });
  journal.write();

  const [from, into] = [new Blobs(source), new Blobs(target)];
  const names = await from.filesOf(hashes);
  if (names.size > 0) await mkdir(into.folder, { recursive: true, mode: 0o700 });
  for (const name of names) {
    await copyFile(path.join(from.folder, name), path.join(into.folder, name), constants.COPYFILE_FICLONE).catch(
      (error: unknown) => {
        // A blob that was garbage-collected is not needed, and one that was lost is reported when it is read.
        if (codeOf(error) !== "ENOENT") throw error;
      },
    );
  }
  await copyAgents(source, target);
  if (!existsSync(journalIn(source)))
    throw new CodeModeError("not_found", "The thread was deleted while it was forked.");
}

/** The record as the fork gets it, if it does. A notice loses its remedy, which only the source should offer. */
function inheritedFrom(record: JournalRecord): JournalRecord | undefined {
  if (NOT_INHERITED.has(record.type)) return undefined;
  if (record.type !== "event") return record;
  const { method, params } = record.event;
  if (method === "changes/updated") return undefined;
  if (method !== "item/completed" || params.item.type !== "notice") return record;
  const { remedy: _remedy, itemId: _itemId, ...item } = params.item;
  return { ...record, event: { method, params: { ...params, item } } };
}
