// What a thread's journal says about the copies that the thread holds.
import { existsSync } from "node:fs";
import { journalIn, readHeader, readRecords } from "../../journal/reading.ts";
import { CHANGE_TYPES, isChangeRecord } from "../../journal/records.ts";
import { type Step, type Transition, transitionsFor } from "../../journal/state/file-history.ts";
import { Ledger } from "../../journal/state/ledger.ts";
import type { Hold } from "./copies.ts";

/**
 * - `waiting`: a review or a redo needs it. What a forced undo overwrote is among these.
 * - `settled`: only a rewind, or an undo of a kept change, does.
 * - `unknown`: the journal does not have the step yet, or cannot be read.
 * - `none`: the thread has been deleted.
 */
export type Need = "waiting" | "settled" | "unknown" | "none";

const CHANGE_LINE = new RegExp(`"type":\\s*"(?:${[...CHANGE_TYPES].join("|")})"`);

const hashesOf = ({ before, after, sparing }: Transition): string[] =>
  [before, after, sparing].flatMap((version) => (version && "hash" in version ? version.hash : []));

const withOriginals = (step: Step): Step[] => [step, ...(step.splitFrom?.flatMap(withOriginals) ?? [])];

async function readLedger(folder: string): Promise<Ledger> {
  const ledger = new Ledger();
  const selection = { from: readHeader(folder).end, wanted: (line: string) => CHANGE_LINE.test(line) };
  await readRecords(folder, selection, (record) => isChangeRecord(record) && ledger.apply(record));
  return ledger;
}

export async function needsOf(threadFolder: string): Promise<(hold: Hold) => Need> {
  if (!existsSync(journalIn(threadFolder))) return () => "none";
  const ledger = await readLedger(threadFolder).catch(() => new Ledger());
  const stepIds = new Set<string>();
  const needs = new Map<string, Need>();
  const waiting: Transition[][] = [];
  for (const [path, steps] of Map.groupBy(ledger.steps(), (step) => step.path)) {
    const history = ledger.historyOf(path);
    for (const entry of history) {
      const change = entry.kind === "step" ? entry : entry.write;
      if (entry.kind !== "redo") stepIds.add(entry.kind === "step" ? entry.id : entry.undoId);
      for (const hash of change ? hashesOf(change) : []) needs.set(hash, "settled");
    }
    const pending = steps.filter(({ status, isShown }) => status === "pending" && isShown);
    waiting.push(transitionsFor(history, pending), pending.flatMap(withOriginals));
  }
  for (const undos of ledger.undos.values())
    for (const { steps, write } of undos) waiting.push(steps.flatMap(withOriginals), write ? [write] : []);
  for (const hash of waiting.flat().flatMap(hashesOf)) needs.set(hash, "waiting");
  return ({ stepId, hash }) => (stepIds.has(stepId) && needs.get(hash)) || "unknown";
}
