import type { AppClient } from "../../protocol/app/client.ts";
import type { CellItem } from "../../protocol/app/items.ts";
import type { Content } from "../../protocol/content.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { stripControls } from "./console.ts";
import { nameOf, readInput } from "./input.ts";

function lineOf(piece: Content): string {
  if (piece.type !== "text") return `[${piece.type}]\n`;
  return piece.text.endsWith("\n") ? piece.text : `${piece.text}\n`;
}

/** `code-mode run`. Stops at the first cell that fails, and returns whether none did. */
export async function runFiles(client: AppClient, threadId: ThreadId, files: readonly string[]): Promise<boolean> {
  // Read first, so that a misspelt name is found before any cell has had an effect.
  const cells = await Promise.all(files.map(async (file) => ({ file, source: await readInput(file) })));
  let ended = Promise.withResolvers<CellItem>();
  client.listenToEach(({ method, params }) => {
    if (method === "item/cell/outputDelta") process.stdout.write(params.output.map(lineOf).join(""));
    else if (method === "item/completed" && params.item.type === "cell") ended.resolve(params.item);
  });

  for (const { file, source } of cells) {
    if (source.trim() === "") continue;
    ended = Promise.withResolvers();
    await client.request("cell/run", { threadId, source });
    const { status, error } = await ended.promise;
    if (status === "completed") continue;
    process.stderr.write(stripControls(`${nameOf(file)}: ${error}\n`));
    return false;
  }
  return true;
}
