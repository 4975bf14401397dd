import { getOrInsert } from "../../base/maps.ts";
import { clip, formatNumber } from "../../base/text.ts";
import type { CommandChanges } from "../../protocol/app/changes.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { ItemId } from "../../protocol/ids.ts";
import { printMessage, shownPath } from "./console.ts";

const MAX_LISTED_FILES = 10;
/** A log gets a line of progress this often. */
const PROGRESS_MS = 2000;
const LETTERS = { add: "A", delete: "D", update: "M" };

interface Counts {
  added: number;
  removed: number;
}

export const describeCounts = ({ added, removed }: Counts): string =>
  `+${formatNumber(added)} -${formatNumber(removed)}`;

/** As in "M src/a.ts +3 -1". */
export function describeFile(file: Counts & { path: string; kind: keyof typeof LETTERS }): string {
  return `${LETTERS[file.kind]} ${shownPath(file.path)} ${describeCounts(file)}`;
}

function describe(command: string, { files, total, shared, notCovered }: CommandChanges): string {
  const lines = files.slice(0, MAX_LISTED_FILES).map(describeFile);
  if (total > lines.length) lines.push(`and ${formatNumber(total - lines.length)} more`);
  for (const { path, why } of notCovered) lines.push(`Undo does not cover ${shownPath(path)}: ${why}`);
  const author = shared ? "Commands that ran together" : `"${clip(command.replaceAll(/\s+/g, " "), 80)}"`;
  return [total > 0 ? `${author} changed:` : `${author} ran:`, ...lines].join("\n  ");
}

/** Tells the person which files each command changed, and why one waits while the workspace is copied. */
export function reportCommandChanges(client: AppClient): void {
  let progressAtMs = -Infinity;
  /** For each command, the reports printed while it ran that may be about it. An item can complete more than once. */
  const printed = new Map<ItemId, Set<string>>();
  const running = new Set<Set<string>>();
  client.listenToEach(({ method, params }) => {
    if (method !== "item/started" && method !== "item/updated" && method !== "item/completed") return;
    if (params.item.type !== "commandExecution") return;
    const { id, command, progress, changed } = params.item;
    const own = getOrInsert(printed, id, () => new Set());
    if (method === "item/completed") running.delete(own);
    else running.add(own);
    if (progress && performance.now() - progressAtMs >= PROGRESS_MS) {
      progressAtMs = performance.now();
      printMessage(progress);
    }
    if (!changed || changed.total + changed.notCovered.length === 0) return;
    const report = describe(command, changed);
    // Each update of an item repeats its list, and commands that ran together all carry the same one.
    if (own.has(report)) return;
    printMessage(report);
    own.add(report);
    if (changed.shared) for (const other of running) other.add(report);
  });
}
