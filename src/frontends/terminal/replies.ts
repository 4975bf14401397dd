import type { AppClient } from "../../protocol/app/client.ts";
import { isCall, isHookCall } from "../../protocol/app/items.ts";
import type { ItemId } from "../../protocol/ids.ts";
import { printOutput, stripControls } from "./console.ts";

/**
 * Separates a turn's final answer from commentary, which is any text that a call or a later reply follows. Returns a
 * function that gives the answer. That comes as several messages if the model reasons in between.
 */
export function watchAnswer(client: AppClient, onCommentary: (text: string) => void): () => string {
  let parts: string[] = [];
  let replyEnded = false;
  const text = (): string => parts.filter(Boolean).join("\n\n");
  client.listenToEach(({ method, params }) => {
    if (method === "thread/usage/updated") replyEnded = true;
    if (method === "item/completed" && params.item.type === "agentMessage") parts.push(params.item.text);
    if (method !== "item/started") return;
    const { item } = params;
    if (isHookCall(item)) return;
    const isModelsCall = (item.type === "cell" && item.author === "model") || (isCall(item) && !item.cellId);
    if (!isModelsCall && !(item.type === "agentMessage" && replyEnded)) return;
    if (text()) onCommentary(text());
    [parts, replyEnded] = [[], false];
  });
  return text;
}

/** Prints all that the model says on stdout, a line at a time as it comes. */
export function printReplies(client: AppClient): void {
  /** For each open message: its last line, which is not whole yet. */
  const unprinted = new Map<ItemId, string>();
  client.listenToEach(({ method, params }) => {
    if (method === "item/agentMessage/delta") {
      const text = (unprinted.get(params.itemId) ?? "") + params.delta;
      const end = text.lastIndexOf("\n") + 1;
      if (end > 0) printOutput(stripControls(text.slice(0, end)));
      unprinted.set(params.itemId, text.slice(end));
    } else if (method === "item/completed" && params.item.type === "agentMessage") {
      const rest = unprinted.get(params.item.id) ?? params.item.text;
      unprinted.delete(params.item.id);
      if (rest) printOutput(`${stripControls(rest)}\n`);
    }
  });
}
