import { styleText } from "node:util";
import { displayPath } from "../../os/paths.ts";
import type { FileSide, ReviewFile } from "../../protocol/app/changes.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { ThreadSummary } from "../../protocol/app/thread.ts";
import { type FilePair, gitPatch, type PatchedFile } from "./git-patch.ts";

const COLOURS = [
  [/^(?:diff --git |--- |\+\+\+ )/, "bold"],
  [/^@@/, "cyan"],
  [/^\+/, "green"],
  [/^-/, "red"],
] as const;

/** The rows as a patch, with paths from the thread's folder. */
export async function patchFor(client: AppClient, thread: ThreadSummary, rows: readonly ReviewFile[]): Promise<string> {
  const pairs = new Map<string, FilePair>();
  for (const row of rows) {
    if (row.isFolder || row.notCovered) continue;
    // A preview leaves out what others changed in the file. After a conflict it would show their lines as the agent's.
    const method = row.outOfDate ? "changes/read" : "changes/preview";
    const sides = await client.request(method, {
      threadId: thread.id,
      scope: { type: "thread" },
      path: row.path,
      exact: true,
    });
    const name = displayPath(thread.cwd, row.path);
    const [before, after] = [sides.before, sides.after].map((side) => patchedFile(name, side));
    const partner = row.partner === null ? undefined : pairs.get(row.partner);
    const joins = partner && !(partner.before && before) && !(partner.after && after);
    if (joins) Object.assign(partner, before && { before }, after && { after });
    else pairs.set(row.path, { before, after });
  }
  return gitPatch([...pairs.values()]);
}

function patchedFile(name: string, side: FileSide): PatchedFile | undefined {
  if (side.type === "absent") return undefined;
  const mode = side.link ? "link" : (side.mode ?? 0o644);
  return { path: name, mode, content: side.type === "text" ? { text: side.text } : { hash: side.hash ?? "unknown" } };
}

/** Coloured, and with control characters spelt out, so that a file's text can neither drive the terminal nor hide. */
export function forTerminal(patch: string): string {
  const spelt = patch.replace(
    /(?!\r\n)[^\P{Cc}\t\n]/gu,
    (each) => `\\x${each.charCodeAt(0).toString(16).padStart(2, "0")}`,
  );
  return spelt.replace(/[^\r\n]+/g, (line) => {
    const style = COLOURS.find(([start]) => start.test(line))?.[1];
    return style ? styleText(style, line) : line;
  });
}
