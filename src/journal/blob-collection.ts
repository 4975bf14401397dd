import { rm } from "node:fs/promises";
import path from "node:path";
import { parseJson } from "../base/errors.ts";
import { Blobs } from "./blobs.ts";
import { namesIn } from "./directory.ts";
import { hashesIn } from "./lines.ts";
import { readLines } from "./reading.ts";
import { JournalRecord } from "./records.ts";

/**
 * Garbage-collects a thread's blobs: those that a crash orphaned, and stored values that were replaced within one turn.
 * A value that was current as a turn began or ended stays, for a rewind or a fork. Call it with the lock held, once
 * writing has stopped.
 */
export async function collectBlobs(folder: string): Promise<void> {
  const blobs = new Blobs(folder);
  const names = namesIn(blobs.folder);
  if (names.length === 0) return;
  const needed = new Set<string>();
  /** The values that have been stored since a turn last began or ended. */
  const stored = new Map<string, string>();
  const keepStored = (): void => {
    for (const hash of stored.values()) needed.add(hash);
    stored.clear();
  };
  for await (const lines of readLines(folder, { from: 0 })) {
    for (const { text } of lines) {
      const isPlainStore = text.startsWith('{"type":"store"') && !text.includes('"apart"');
      const record = isPlainStore ? parseJson(JournalRecord, text) : undefined;
      if (record?.type === "store") {
        for (const key of [...record.removed, ...record.written.map((value) => value.key)]) stored.delete(key);
        for (const value of record.written) if ("hash" in value) stored.set(value.key, value.hash);
        continue;
      }
      for (const hash of hashesIn(text)) needed.add(hash);
      if (/"turn\/(?:started|completed)"/.test(text)) keepStored();
    }
  }
  keepStored();
  const kept = await blobs.filesOf(needed);
  for (const name of names) if (!kept.has(name)) await rm(path.join(blobs.folder, name), { force: true });
}
