import { readFileSync, rmSync, statSync } from "node:fs";
import path from "node:path";
import { VERSION } from "../base/version.ts";
import { writeAtomically } from "../os/atomic-file.ts";
import { sha256 } from "../os/digest.ts";
import type { Snapshot } from "../protocol/app/thread.ts";
import type { ItemId } from "../protocol/ids.ts";
import { journalIn, tailHashOf } from "./reading.ts";
import { JOURNAL_VERSION } from "./records.ts";
import type { Listing } from "./state/listing.ts";
import type { SavedPages } from "./state/pages.ts";

/** A saved `ThreadView` for the journal up to byte `end`, so that opening a thread replays only the rest. */
export interface Checkpoint {
  end: number;
  /** The highest version that the journal names. */
  version: number;
  snapshot: Snapshot;
  pages: SavedPages;
  listing: Listing;
  recovery: RecoveryState;
}

/** Work that a crash may have left unfinished. The next process to lock the thread settles it. */
export interface RecoveryState {
  /** The generation of the latest cell. */
  usedGeneration: number;
  openEdits: ItemId[];
  damagedLines: number;
  damagedLinesTold: number;
}

const fileIn = (folder: string): string => path.join(folder, "checkpoint");

/** A checksum of the release, the journal and the checkpoint's text. If it matches, the text needs no validation. */
function checksumOf(folder: string, end: number, body: string): string {
  return sha256(`${VERSION} ${JOURNAL_VERSION} ${tailHashOf(folder, end)} ${body}`);
}

/** The journal must end at `checkpoint.end` when this is called. Resolves to the size of the file. */
export async function writeCheckpoint(folder: string, checkpoint: Checkpoint): Promise<number> {
  const body = JSON.stringify({ ...checkpoint, mtimeMs: statSync(journalIn(folder)).mtimeMs });
  // The draft has a fixed name, so that one left by a crash is overwritten.
  await writeAtomically(
    fileIn(folder),
    `${checksumOf(folder, checkpoint.end, body)}\n${body}`,
    `${fileIn(folder)}.new`,
  );
  return body.length;
}

export function removeCheckpoint(folder: string): void {
  rmSync(fileIn(folder), { force: true });
}

/** Undefined if there is none that fits the journal. */
export function readCheckpoint(folder: string): Checkpoint | undefined {
  try {
    const [checksum, body = ""] = readFileSync(fileIn(folder), "utf8").split("\n");
    const checkpoint = JSON.parse(body) as Checkpoint & { mtimeMs: number };
    const { size, mtimeMs } = statSync(journalIn(folder));
    const wasEdited = size === checkpoint.end && mtimeMs !== checkpoint.mtimeMs;
    return !wasEdited && checksum === checksumOf(folder, checkpoint.end, body) ? checkpoint : undefined;
  } catch {
    return undefined;
  }
}
