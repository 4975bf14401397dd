import { open } from "node:fs/promises";
import * as z from "zod";
import { parseJson } from "../base/errors.ts";
import { replaceFromDraft } from "../os/atomic-file.ts";
import { Blobs } from "./blobs.ts";
import { removeCheckpoint } from "./checkpoint.ts";
import { encodeLine } from "./lines.ts";
import { journalIn, readHeader, readLines } from "./reading.ts";
import { HISTORY_TYPES, JOURNAL_VERSION, type JournalRecord, RESULT_TYPES } from "./records.ts";

/** What a rewind takes back. All else stays true without the conversation: changes to files, grants and the name. */
const CONVERSATION = new Set([
  ...HISTORY_TYPES,
  ...RESULT_TYPES,
  "event",
  "store",
  "output",
  "seen",
  "rewound",
  "damageTold",
]);

const Tagged = z.object({ type: z.string() });

function outlivesRewind(line: string): boolean {
  const type = parseJson(Tagged, line)?.type;
  return type !== undefined && !CONVERSATION.has(type);
}

/**
 * Replaces a journal with one whose conversation ends at byte `cut`, and goes on with `added`. So no reader has to know
 * what was taken back, and a kill leaves the old journal or the new. Call it with the lock held and the file closed.
 */
export function rewindJournal(folder: string, cut: number, added: readonly JournalRecord[]): Promise<void> {
  const { header, end } = readHeader(folder);
  const [journal, blobs] = [journalIn(folder), new Blobs(folder)];
  // The draft has a fixed name, so that one left by a crash is overwritten.
  return replaceFromDraft(journal, `${journal}.new`, async () => {
    await using draft = await open(`${journal}.new`, "w", 0o600);
    const rewinds = (header.rewinds ?? 0) + 1;
    const { version: _, ...identity } = header;
    await draft.appendFile(`${JSON.stringify({ version: JOURNAL_VERSION, ...identity, rewinds })}\n`);
    for await (const lines of readLines(folder, { from: end })) {
      const kept = lines.filter(({ start, text }) => start < cut || outlivesRewind(text));
      await draft.appendFile(kept.map(({ text }) => text).join(""));
    }
    await draft.appendFile(added.map((record) => `${encodeLine(record, blobs)}\n`).join(""));
    await draft.datasync();
    removeCheckpoint(folder);
  });
}
