import { clip } from "../../base/text.ts";
import type { ThreadState } from "../../protocol/app/reducer.ts";
import { tokensOfText } from "./tokens.ts";

const MAX_QUOTED = 200;

const quote = (text: string): string => JSON.stringify(clip(text, MAX_QUOTED));

function list(title: string, lines: readonly string[], budget: number): string[] {
  let left = budget;
  const shown = lines.filter((line) => (left -= tokensOfText(line) + 1) >= 0);
  if (shown.length < lines.length) shown.push(`and ${lines.length - shown.length} more`);
  return lines.length > 0 ? [[title, ...shown].join("\n- ")] : [];
}

/**
 * Lists the store's keys, running cells, processes and the plan after a compaction, which a summary might leave out.
 */
export function describeSituation({ storeKeys, entries, processes, plan }: ThreadState, budget: number): string[] {
  const cells = [...entries.values()].flatMap(({ item }) =>
    item.type === "cell" && item.status === "inProgress" ? item : [],
  );
  const lists = {
    "Store keys (read one with load(key), list all with store.keys()):": [...storeKeys.values()]
      .reverse()
      .map(({ key, bytes }) => `${quote(key)}, ${bytes} bytes`),
    "Cells still running (use wait):": cells.map(({ cellId, source }) => `cell ${cellId}: ${quote(source)}`),
    "Background processes (use write_stdin):": [...processes.values()].map(
      ({ sessionId, command }) => `session ${sessionId}: ${quote(command)}`,
    ),
    "Your plan:": (plan?.plan ?? []).map(({ status, step }) => `${status}: ${quote(step)}`),
  };
  const filled = Object.entries(lists).filter(([, lines]) => lines.length > 0);
  return filled.flatMap(([title, lines]) => list(title, lines, budget / filled.length));
}
