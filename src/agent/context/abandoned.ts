import type { Message } from "../../models/model.ts";

/**
 * Leaves out each reply that broke off and was then asked for again, so that a retry is the request that failed. Such a
 * reply has no calls, and nobody responded to it before the model spoke again. `modelIsNext`: it is about to speak.
 */
export function withoutAbandonedReplies(messages: readonly Message[], modelIsNext: boolean): Message[] {
  let isBeforeReply = modelIsNext;
  const kept = messages.toReversed().filter((message) => {
    if (message.role === "user" && message.notice && !message.aboutReply) return true;
    const isAbandoned =
      isBeforeReply && message.role === "assistant" && message.content.every(({ type }) => type !== "toolCall");
    isBeforeReply = message.role === "assistant";
    return !isAbandoned;
  });
  return kept.reverse();
}
