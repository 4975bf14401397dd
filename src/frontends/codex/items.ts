// Our items and turns in Codex's shapes.

import type { FileChange } from "../../protocol/app/changes.ts";
import type { Item, ToolCallItem } from "../../protocol/app/items.ts";
import type { Entry, Page, Turn } from "../../protocol/app/thread.ts";
import { textOf } from "../../protocol/content.ts";
import type { CellId } from "../../protocol/ids.ts";

const PLAIN_WORD = /^[\w@%+:,./-]+$/;

/** Codex's clients split a command into words as a shell would, and show those. */
export function commandLine(words: readonly string[]): string {
  return words.map((word) => (PLAIN_WORD.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`)).join(" ");
}

/** Codex's clients show a script unchanged only when it is a shell's argument. */
export function scriptLine(script: string): string {
  return script.split(" ").every((word) => PLAIN_WORD.test(word)) ? script : commandLine(["sh", "-c", script]);
}

/** For a file that is added or deleted, Codex's `diff` is the file's text. */
function toChange({ path, kind, diff }: FileChange): object {
  return { path, kind, diff: kind.type === "update" ? diff : diff.replace(/(?<=^|\n)(?:[@\\][^\n]*\n?|[+-])/g, "") };
}

function toToolCall({ id, tool, server, subject, status, error, durationMs }: ToolCallItem): object {
  const call = { id, tool, arguments: subject, status: status === "declined" ? "failed" : status, durationMs };
  if (server === undefined) {
    const contentItems = error && [{ type: "inputText", text: error.message }];
    return { type: "dynamicToolCall", ...call, contentItems, success: successOf(status) };
  }
  // A call's result goes to its caller and is not recorded, but a client takes a call without one for a failure.
  const result = status === "completed" ? { content: [] } : null;
  const name = tool.replace(/^mcp__.+?__/, "");
  return { type: "mcpToolCall", ...call, server, tool: name, result, error: error && { message: error.message } };
}

function successOf(status: string): boolean | null {
  return status === "inProgress" ? null : status === "completed";
}

/** Undefined for what Codex has no item for. */
export function toItem(item: Item): object | undefined {
  const { type, id } = item;
  switch (type) {
    case "userMessage":
      return { type, id, content: item.content };
    case "agentMessage":
    case "reasoning":
      return item;
    case "contextCompaction":
      return { type, id };
    case "imageView":
      return { type, id, path: item.path };
    case "cell": {
      const text = [textOf(item.output), item.error].filter(Boolean).join("\n");
      return {
        type: "dynamicToolCall",
        id,
        tool: "exec",
        arguments: item.source,
        status: item.status === "inProgress" || item.status === "completed" ? item.status : "failed",
        contentItems: [{ type: "inputText", text }],
        success: successOf(item.status),
        durationMs: item.durationMs === null ? null : Math.round(item.durationMs),
      };
    }
    case "commandExecution": {
      const { command, cwd, status, exitCode, durationMs } = item;
      const aggregatedOutput = [item.aggregatedOutput, item.error?.message].filter(Boolean).join("\n");
      const shown = { command: scriptLine(command), commandActions: [{ type: "unknown", command }] };
      return { type, id, ...shown, cwd, status, aggregatedOutput, exitCode, durationMs };
    }
    case "fileChange":
      return { type, id, changes: item.changes.map(toChange), status: item.status };
    case "toolCall":
      return toToolCall(item);
    case "notice":
      return undefined;
  }
}

/** Whether to show the item as it is now. Codex's clients can neither fold a cell's calls nor remove an item. */
export function isShown(item: Item): boolean {
  switch (item.type) {
    case "userMessage":
      return item.steering === undefined || item.steering === "applied";
    case "contextCompaction":
      return item.status === "completed";
    case "fileChange":
      return item.status !== "inProgress" || item.changes.length > 0;
    case "toolCall":
      // A cell may read thousands of files.
      return item.cellId === null || !item.readOnly || item.server !== undefined || item.status === "declined";
    default:
      return item.type !== "notice";
  }
}

/** In Codex every item has a turn, so a cell that was run by hand gets a synthetic one. */
export function turnIdOf({ turnId, item }: Pick<Entry, "turnId" | "item">): string {
  return turnId ?? `cell-${"cellId" in item ? item.cellId : item.id}`;
}

export function cellOf(turnId: string): CellId | undefined {
  return /^cell-(.+)/.exec(turnId)?.[1] as CellId | undefined;
}

export type ShownTurn = Omit<Turn, "id"> & { id: string };

export function toTurn({ id, status, error }: ShownTurn, items: unknown[] = []): object {
  return { id, items, status, error: error && { message: error.message } };
}

/** Takes pages oldest first. Where two have the same item or turn, the later one is the newer. */
export function toTurns(pages: readonly Page[]): object[] {
  const turns = new Map<string, Turn>(pages.flatMap((page) => page.turns).map((turn) => [turn.id, turn]));
  // A steering message belongs where the model received it, which may be a later page than where it was queued.
  const placed = pages
    .flatMap((page) => page.entries)
    .filter(({ item }) => item.type !== "userMessage" || isShown(item));
  const entries = new Map(placed.map((entry) => [entry.item.id, entry]));
  const shown = entries.values().filter(({ item }) => isShown(item));
  const all = Array.from(Map.groupBy(shown, turnIdOf), ([id, own]) => {
    const turn: ShownTurn = turns.get(id) ?? { id, status: "completed", error: null };
    return { turn, items: own.map(({ item }) => toItem(item)) };
  });
  // Clients look for the running turn at the end.
  return all
    .sort((a, b) => Number(a.turn.status === "inProgress") - Number(b.turn.status === "inProgress"))
    .map(({ turn, items }) => toTurn(turn, items));
}
