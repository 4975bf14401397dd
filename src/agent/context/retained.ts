import type { Message } from "../../models/model.ts";
import { textOf } from "../../protocol/content.ts";
import { cutText, tokensOf } from "./tokens.ts";

/** The most that the latest exchanges may take, and the most for the person's earlier messages. */
const MAX_TOKENS = 20_000;
/** A message cut to less than this says nothing. */
const MIN_CUT_TOKENS = 50;
/** The frame of a message, and the marks of a cut. */
const CUT_OVERHEAD_TOKENS = 50;

type Spoken = Exclude<Message, { role: "assistant" }>;

function isFromPerson(message: Message): message is Extract<Message, { role: "user" }> {
  return message.role === "user" && !message.notice;
}

/** The person's last message, if the model has not answered it. It is never cut. */
export function openRequest(messages: readonly Message[]): Message | undefined {
  const last = messages.findLast((message) => message.role === "assistant" || isFromPerson(message));
  return last?.role === "user" ? last : undefined;
}

function cutTo(message: Spoken, tokens: number): Spoken {
  if (tokensOf([message]) <= tokens) return message;
  const text = textOf(
    message.content.map((part) => (part.type === "text" ? part : { type: "text", text: "[An image was dropped.]" })),
  );
  return {
    ...message,
    content: [
      { type: "text", text: cutText(text, Math.max(MIN_CUT_TOKENS, Math.floor(tokens) - CUT_OVERHEAD_TOKENS)) },
    ],
  };
}

/**
 * Providers sign reasoning against the history before it, so a reply that is kept through a compaction loses its
 * reasoning.
 */
function unsigned(message: Message): Message {
  if (message.role !== "assistant") return message;
  const content = message.content.flatMap((part) =>
    part.type === "reasoning" ? [] : { ...part, providerData: undefined },
  );
  return { role: "assistant", model: "", content };
}

/** The newest messages that fit. A reply and its results stay or go together, and the last results are cut to fit. */
function latest(messages: readonly Message[], budget: number): Message[] {
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  let kept: Message[] = [];
  for (let [start, end, left] = [messages.length - 1, messages.length, budget]; start >= 0; start--) {
    if (messages[start]?.role === "tool") continue;
    let exchange = messages.slice(start, end).map(unsigned);
    if (start === lastReply && tokensOf(exchange) > left) {
      const share = (left - tokensOf(exchange.slice(0, 1))) / (exchange.length - 1);
      exchange = exchange.map((message) => (message.role === "tool" ? cutTo(message, share) : message));
    }
    left -= tokensOf(exchange);
    if (left < 0) break;
    kept = [...exchange, ...kept];
    end = start;
  }
  return kept;
}

/** What stays word for word, in at most half of `room`: the latest exchanges, and before them the person's messages. */
export function retain(messages: readonly Message[], room: number): { userMessages: Message[]; tail: Message[] } {
  const tail = latest(messages, Math.min(MAX_TOKENS, room / 4, tokensOf(messages) / 2));
  const open = openRequest(messages);
  const earlier = messages.slice(0, messages.length - tail.length).filter(isFromPerson);
  const userMessages: Message[] = [];
  let left = Math.min(MAX_TOKENS, room / 4);
  for (const message of earlier.reverse()) {
    if (left < MIN_CUT_TOKENS + CUT_OVERHEAD_TOKENS) break;
    // The request that is being worked on may take more than the others.
    const allowed = userMessages.length === 0 && !tail.some(isFromPerson) ? room / 2 - tokensOf(tail) : left;
    const kept = message === open ? message : cutTo(message, allowed);
    userMessages.unshift(kept);
    left -= tokensOf([kept]);
  }
  return { userMessages, tail };
}
