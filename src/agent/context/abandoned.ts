import type { Message } from "../../models/model.ts";

/**
 * Leaves out each reply that broke off and was then asked for again, so that a retry is the request that failed. A reply
 * with no calls ends the model's work, so only a retry makes the model speak next. `modelIsNext`: it is about to.
 */
export function withoutAbandonedReplies(messages: readonly Message[], modelIsNext: boolean): Message[] {
  let isBeforeReply = modelIsNext;
  const kept = messages.toReversed().filter((message) => {
    if (message.role === "user" && message.notice) return true;
    const isAbandoned =
      isBeforeReply && message.role === "assistant" && message.content.every(({ type }) => type !== "toolCall");
    isBeforeReply = message.role === "assistant";
    return !isAbandoned;
  });
  return kept.reverse();
}
