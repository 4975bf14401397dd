import { hash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import path from "node:path";
import type { ItemId } from "../../protocol/ids.ts";
import type { Snapshot } from "../../protocol/thread.ts";
import { VERSION } from "../../protocol/version.ts";
import type { Listing } from "./listing.ts";
import type { SavedPages } from "./pages.ts";
import { journalIn, readBytes } from "./reading.ts";

const WITNESS_BYTES = 4096;

/** What the journal up to `end` adds up to, as far as showing the thread goes. */
export interface Checkpoint {
  end: number;
  snapshot: Snapshot;
  pages: SavedPages;
  listing: Listing;
  traces: Traces;
}

/** What the next writer has to see to. */
export interface Traces {
  /** The generation of the latest cell. */
  usedGeneration: number;
  openEdits: ItemId[];
  damagedLines: number;
  damagedLinesTold: number;
}

const fileIn = (folder: string): string => path.join(folder, "checkpoint");

/** Ties a checkpoint to this release, to the journal that it came from and to its own text, so it needs no parsing. */
function sealOf(folder: string, end: number, body: string): string {
  const from = Math.max(0, end - WITNESS_BYTES);
  return hash("sha256", `${VERSION} ${hash("sha256", readBytes(folder, from, end - from))} ${body}`);
}

/** The journal must end at `checkpoint.end` when this is called. Resolves to the size of the file. */
export async function writeCheckpoint(folder: string, checkpoint: Checkpoint): Promise<number> {
  const body = JSON.stringify({ ...checkpoint, mtimeMs: statSync(journalIn(folder)).mtimeMs });
  const file = fileIn(folder);
  await writeFile(`${file}.new`, `${sealOf(folder, checkpoint.end, body)}\n${body}`, { mode: 0o600 });
  await rename(`${file}.new`, file);
  return body.length;
}

/** Undefined if there is none that fits the journal. */
export function readCheckpoint(folder: string): Checkpoint | undefined {
  try {
    const [seal, body = ""] = readFileSync(fileIn(folder), "utf8").split("\n");
    const checkpoint = JSON.parse(body) as Checkpoint & { mtimeMs: number };
    const { size, mtimeMs } = statSync(journalIn(folder));
    const wasEdited = size === checkpoint.end && mtimeMs !== checkpoint.mtimeMs;
    return !wasEdited && seal === sealOf(folder, checkpoint.end, body) ? checkpoint : undefined;
  } catch {
    return undefined;
  }
}
