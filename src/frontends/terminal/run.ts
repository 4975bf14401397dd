import type { CellItem } from "../../protocol/app/items.ts";
import type { Content } from "../../protocol/content.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { printLines, printOutput } from "./console.ts";
import { stopAtExit } from "./ending.ts";
import { nameOf, readInput } from "./input.ts";
import type { TerminalRun } from "./terminal-run.ts";

function lineOf(piece: Content): string {
  if (piece.type !== "text") return `[${piece.type}]\n`;
  return piece.text.endsWith("\n") ? piece.text : `${piece.text}\n`;
}

/** `code-mode run`. Stops at the first cell that fails, and returns whether none did. */
export async function runFiles({ client, invocation, beforeExit }: TerminalRun, threadId: ThreadId): Promise<boolean> {
  // Read first, so that a misspelt name is found before any cell has had an effect.
  const cells = await Promise.all(invocation.operands.map(async (file) => ({ file, source: await readInput(file) })));
  let ended = Promise.withResolvers<CellItem>();
  client.listenToEach(({ method, params }) => {
    if (method === "item/cell/outputDelta") printOutput(params.output.map(lineOf).join(""));
    else if (method === "item/completed" && params.item.type === "cell") ended.resolve(params.item);
  });

  beforeExit.defer(() => stopAtExit(client, threadId));
  for (const { file, source } of cells) {
    if (source.trim() === "") continue;
    ended = Promise.withResolvers();
    await client.request("cell/run", { threadId, source });
    const { status, error } = await ended.promise;
    if (status === "completed") continue;
    printLines(`${nameOf(file)}: ${error}`);
    return false;
  }
  return true;
}
