import type { Message, ModelContent } from "../../models/model.ts";

/** Anthropic refuses large images once a request has more than 20, and Gemini a request over 20 MB. */
const MAX_IMAGES = 20;
const MAX_BYTES = 16_000_000;

const DROPPED: ModelContent = { type: "text", text: "[An image was dropped to make room for newer ones.]" };

export function hasImage({ content }: Message): boolean {
  return content.some(({ type }) => type === "image");
}

/** Past a limit, drops the oldest images down to half of it, so that the cached prefix changes seldom. */
export function limitImages(messages: Message[]): void {
  const images = messages.flatMap((message) =>
    message.role === "assistant" ? [] : message.content.filter((part) => part.type === "image"),
  );
  let [count, bytes] = [images.length, images.reduce((sum, { url }) => sum + url.length, 0)];
  const over = (share: number): boolean => count > MAX_IMAGES * share || bytes > MAX_BYTES * share;
  if (!over(1)) return;

  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  for (const [index, message] of messages.entries()) {
    // An image that the model has not seen yet is dropped only if there is no other way.
    const share = index > lastReply ? 1 : 0.5;
    if (message.role === "assistant" || !hasImage(message) || !over(share)) continue;
    const content = message.content.map((part) => {
      if (part.type !== "image" || !over(share)) return part;
      count--;
      bytes -= part.url.length;
      return DROPPED;
    });
    messages[index] = { ...message, content };
  }
}
