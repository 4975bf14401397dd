import { sliceWhole } from "../../base/text.ts";
import { parseAttachment } from "../../protocol/app/attachments.ts";
import type { ThreadStatus, ThreadSummary } from "../../protocol/app/thread.ts";
import { textOf } from "../../protocol/content.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { JournalHeader, JournalRecord } from "../records.ts";

const PREVIEW_LENGTH = 120;

/** A thread's row in the thread list. A thread with no preview is still empty, and is not listed. */
export interface Listing extends Omit<ThreadSummary, "status"> {
  /** The preview is the first message. Until there is one, it is the first cell. */
  hasMessage: boolean;
}

/** A thread is known by its folder's name, so a folder that was copied by hand is a thread of its own. */
export function newListing(id: ThreadId, { parentId, cwd, createdAt }: JournalHeader): Listing {
  return { id, ...(parentId && { parentId }), cwd, createdAt, updatedAt: createdAt, preview: "", hasMessage: false };
}

export function summaryOf(listing: Listing, status: ThreadStatus = { type: "notLoaded" }): ThreadSummary {
  const { hasMessage: _, ...summary } = listing;
  return { ...summary, status };
}

/** True of each line that `afterRecord` or `searchableText` has a use for. */
export function concernsList(line: string): boolean {
  return /"(?:userMessage|agentMessage|turn\/started|named|archived|rewound)"|"author":\s*"(?:user|client)"/.test(line);
}

/** Gives the same object for a record that changes nothing. */
export function afterRecord(listing: Listing, record: JournalRecord): Listing {
  if (record.type === "named") return { ...listing, name: record.name || undefined };
  if (record.type === "archived") return { ...listing, archived: record.archived || undefined };
  const usedAt = (ms = 0): number => Math.max(listing.updatedAt, ms / 1000);
  if (record.type === "rewound")
    return { ...listing, updatedAt: usedAt(record.atMs), preview: listing.preview || record.preview };
  if (record.type !== "event") return listing;
  const { method, params } = record.event;
  if (method === "turn/started") return { ...listing, updatedAt: usedAt(record.atMs) };
  if (method !== "item/started") return listing;
  const { item } = params;
  if (item.type === "cell" && item.author !== "model")
    return { ...listing, updatedAt: usedAt(item.startedAtMs), preview: listing.preview || previewOf(item.source) };
  if (item.type !== "userMessage" || listing.hasMessage) return listing;
  const first = item.content.find((piece) => piece.type === "text")?.text ?? "";
  return { ...listing, preview: previewOf(parseAttachment(first)?.label ?? first) || "Image", hasMessage: true };
}

export function searchableText(record: JournalRecord): string | undefined {
  if (record.type !== "event" || record.event.method !== "item/completed") return undefined;
  const { item } = record.event.params;
  return item.type === "userMessage" ? textOf(item.content) : item.type === "agentMessage" ? item.text : undefined;
}

function previewOf(text: string): string {
  const start = sliceWhole(text.trimStart(), 0, PREVIEW_LENGTH * 10);
  return sliceWhole(start.replaceAll(/\s+/g, " "), 0, PREVIEW_LENGTH).trimEnd();
}
