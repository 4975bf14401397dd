import type { CellItem } from "../../protocol/app/items.ts";
import type { Content } from "../../protocol/content.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { printLines, printOutput } from "./console.ts";
import { nameOf, readInput } from "./input.ts";
import { stopAtExit } from "./running-work.ts";
import type { TerminalRun } from "./terminal-run.ts";

function lineOf(piece: Content): string {
  if (piece.type !== "text") return `[${piece.type}]\n`;
  return piece.text.endsWith("\n") ? piece.text : `${piece.text}\n`;
}

interface CellToRun {
  source: string;
  /** Turns the cell's error into the text to print. */
  explain(error: string): string;
}

/** Stops at the first cell that fails, and returns whether none did. */
export async function runCells(run: TerminalRun, threadId: ThreadId, cells: readonly CellToRun[]): Promise<boolean> {
  const { client, beforeExit } = run;
  let ended = Promise.withResolvers<CellItem>();
  client.listenToEach(({ method, params }) => {
    if (method === "item/cell/outputDelta") printOutput(params.output.map(lineOf).join(""));
    else if (method === "item/completed" && params.item.type === "cell") ended.resolve(params.item);
  });

  beforeExit.defer(() => stopAtExit(client, threadId));
  for (const cell of cells) {
    const { source } = cell;
    if (source.trim() === "") continue;
    ended = Promise.withResolvers();
    await client.request("cell/run", { threadId, source });
    const { status, error } = await ended.promise;
    if (status === "completed") continue;
    printLines(cell.explain(error ?? ""));
    return false;
  }
  return true;
}

/** `code-mode run`. */
export async function runFiles(run: TerminalRun, threadId: ThreadId): Promise<boolean> {
  // Read first, so that a misspelt name is found before any cell has had an effect.
  const cells = run.invocation.operands.map(async (file): Promise<CellToRun> => ({
    source: await readInput(file),
    explain: (error) => `${nameOf(file)}: ${error}`,
  }));
  return runCells(run, threadId, await Promise.all(cells));
}
