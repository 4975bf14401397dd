import { renameSync, writeFileSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import path from "node:path";
import type * as z from "zod";
import { sliceWhole } from "../protocol/clip.ts";
import { textOf } from "../protocol/content.ts";
import { parseJson } from "../protocol/errors.ts";
import { ThreadId } from "../protocol/ids.ts";
import type { ThreadState } from "../protocol/reducer.ts";
import { ThreadSummary } from "../protocol/thread.ts";
import { codeOf } from "../tools/file-errors.ts";
import { readJournal } from "./journal.ts";
import { ThreadData } from "./thread-data.ts";

const SUMMARY_FILE = "summary.json";
const PREVIEW_LENGTH = 120;
const READS_AT_ONCE = 64;

/** What a list needs, kept beside the journal so that listing opens none. The journal alone can rebuild it. */
const SavedSummary = ThreadSummary.omit({ status: true });
export type SavedSummary = z.infer<typeof SavedSummary>;

/** A thread's title: its first message or, until it has one, its first cell. */
export function previewOf({ entries }: ThreadState): string {
  let text = "";
  for (const { item } of entries.values()) {
    if (item.type === "cell") text ||= item.source;
    if (item.type !== "userMessage") continue;
    text = textOf(item.content);
    break;
  }
  const start = sliceWhole(text.trimStart(), 0, PREVIEW_LENGTH * 10);
  return sliceWhole(start.replaceAll(/\s+/g, " "), 0, PREVIEW_LENGTH).trimEnd();
}

export function writeSummary(folder: string, summary: SavedSummary): void {
  const file = path.join(folder, SUMMARY_FILE);
  writeFileSync(`${file}.new`, JSON.stringify(summary), { mode: 0o600 });
  renameSync(`${file}.new`, file);
}

/** Undefined for a folder that holds no thread that this release can open. */
export async function readSummary(folder: string): Promise<SavedSummary | undefined> {
  const saved = parseJson(SavedSummary, await readFile(path.join(folder, SUMMARY_FILE), "utf8").catch(() => ""));
  if (saved) return saved;
  const data = new ThreadData();
  const contents = await readJournal(folder, (record) => data.apply(record)).catch(() => undefined);
  if (!contents) return undefined;
  const { id, cwd, createdAt } = contents.header;
  return { id, cwd, createdAt, updatedAt: createdAt, preview: previewOf(data.state) };
}

export async function readSummaries(threadsFolder: string): Promise<SavedSummary[]> {
  const names = await readdir(threadsFolder).catch((error: unknown) => {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  });
  const folders = names.filter((name) => ThreadId.safeParse(name).success).map((id) => path.join(threadsFolder, id));
  const summaries: SavedSummary[] = [];
  while (folders.length > 0) {
    const batch = await Promise.all(folders.splice(-READS_AT_ONCE).map(readSummary));
    summaries.push(...batch.filter((summary) => summary !== undefined));
  }
  return summaries;
}
