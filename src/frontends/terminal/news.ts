import { formatNumber } from "../../base/text.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { Item } from "../../protocol/app/items.ts";
import { say } from "./console.ts";

export function newsOf(item: Item): string | undefined {
  if (item.type === "notice") return item.text;
  if (item.type !== "contextCompaction" || item.status !== "completed") return undefined;
  return `The model's history was compacted from ${formatNumber(item.tokensBefore)} tokens to ${formatNumber(item.tokensAfter ?? 0)}.`;
}

/** Tells the person what the sidebar would show beside the work. */
export function tellNews(client: AppClient): void {
  client.listen((notifications) => {
    for (const { method, params } of notifications) {
      const news = method === "item/completed" && newsOf(params.item);
      if (news) say(news);
    }
  });
}
