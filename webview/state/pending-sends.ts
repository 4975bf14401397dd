// A reload can come after the owner has taken a message and before the page has heard so. The draft is then still there,
// and would be sent again. So a draft is marked while it is on its way, and the next page looks for it in its thread.

import { typedIn } from "../../src/protocol/app/attachments.ts";
import type { AppClient } from "../../src/protocol/app/client.ts";
import type { Item } from "../../src/protocol/app/items.ts";
import type { PendingSend } from "../../src/protocol/app/sidebar.ts";
import type { ItemId } from "../../src/protocol/ids.ts";
import type { OpenThread } from "./open-thread.ts";

/** What the person typed, if the item is a message or a cell of theirs. */
export function typedTextOf(item: Item): string | undefined {
  if (item.type === "userMessage") return typedIn(item.content)?.text ?? "";
  return item.type === "cell" && item.author === "user" ? item.source : undefined;
}

function newestWith(items: Item[], text: string): ItemId | null {
  return items.findLast((item) => typedTextOf(item)?.trim() === text.trim())?.id ?? null;
}

/** The newest message or cell on show that already has this text. */
export function earlierWith(thread: OpenThread | null, text: string): ItemId | null {
  const rows = thread?.timeline.value.rows.value ?? [];
  return newestWith(
    rows.flatMap((row) => ("entry" in row ? row.entry.value.item : [])),
    text,
  );
}

/** False too if the thread cannot be read, as when nothing was ever saved in it. */
export async function hasArrived(client: AppClient, { threadId, sentAs, earlier }: PendingSend): Promise<boolean> {
  const read = await client.request("thread/read", { threadId }).catch(() => undefined);
  const newest = newestWith(read?.snapshot.entries.map(({ item }) => item) ?? [], sentAs);
  return newest !== null && newest !== earlier;
}
