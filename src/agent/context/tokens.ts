import { countTokens, truncate } from "../../base/truncate.ts";
import type { AssistantPart, Message, ModelContent, ModelRequest, ModelTool } from "../../models/model.ts";

/** About what providers charge for a screenshot. */
const IMAGE_TOKENS = 1600;
const FRAME_TOKENS = 5;

const counted = new WeakMap<Message | ModelTool, number>();

/** What starts a token of its own: a digit, for most local models, and a capital within a word or within base64. */
const DENSE = /\d+|(?<=[a-z])[A-Z]/g;

/**
 * A careful estimate. Four bytes a token undercounts logs, tables and hashes, and Ollama silently cuts a long prompt.
 */
export function tokensOfText(text: string): number {
  const dense = text.length - text.replace(DENSE, "").length;
  return dense + countTokens(Buffer.byteLength(text) - dense);
}

/** Keeps the start and the end of a text, in about this many tokens by our estimate. */
export function cutText(text: string, tokens: number): string {
  const estimate = tokensOfText(text);
  return estimate <= tokens ? text : truncate(text, countTokens((Buffer.byteLength(text) * tokens) / estimate));
}

function tokensOfPart(part: AssistantPart | ModelContent): number {
  if (part.type === "image") return IMAGE_TOKENS;
  if (part.type === "toolCall") return FRAME_TOKENS + tokensOfText(part.name) + tokensOfText(part.inputJson);
  // Many providers drop earlier reasoning. Where it stays, their own count shows it.
  return part.type === "text" ? tokensOfText(part.text) : 0;
}

function countOnce(piece: Message | ModelTool): number {
  let tokens = counted.get(piece);
  if (tokens === undefined) {
    const parts: readonly (AssistantPart | ModelContent)[] =
      "role" in piece ? piece.content : [{ type: "text", text: JSON.stringify(piece) }];
    tokens = parts.reduce((sum, part) => sum + tokensOfPart(part), FRAME_TOKENS);
    counted.set(piece, tokens);
  }
  return tokens;
}

/** Our own estimate. */
export function tokensOf(pieces: readonly (Message | ModelTool)[]): number {
  return pieces.reduce((sum, piece) => sum + countOnce(piece), 0);
}

/** The part of a request that no compaction shrinks. */
export function fixedTokens({ instructions, tools }: ModelRequest): number {
  return tokensOfText(instructions) + tokensOf(tools);
}

/** The provider's last count and our estimate of what came since, unless our estimate of the whole is higher. */
export function requestTokens(request: ModelRequest): number {
  const { messages } = request;
  const at = messages.findLastIndex((message) => message.role === "assistant" && message.filled !== undefined);
  const last = messages[at];
  const reported = last?.role === "assistant" ? (last.filled ?? 0) + tokensOf(messages.slice(at + 1)) : 0;
  return Math.max(reported, fixedTokens(request) + tokensOf(messages));
}

/** Providers add text of their own about tools, and their tokenizers differ. */
const FIXED_MARGIN = 1.5;
const MOST_IMAGE_TOKENS = 5000;

function mostTokensOfPart(part: AssistantPart | ModelContent): number {
  if (part.type === "image") return MOST_IMAGE_TOKENS;
  return FRAME_TOKENS + Buffer.byteLength(part.type === "toolCall" ? part.id + part.name + part.inputJson : part.text);
}

/** An upper estimate: this model's last count, and a token for each byte since, which no tokenizer exceeds. */
export function mostRequestTokens(request: ModelRequest, modelId: string): number {
  const { messages } = request;
  const at = messages.findLastIndex((each) => each.role === "assistant" && each.model === modelId && each.filled);
  const last = messages[at];
  const before = last?.role === "assistant" ? (last.filled ?? 0) : Math.ceil(fixedTokens(request) * FIXED_MARGIN);
  const since = messages.slice(at + 1).flatMap<AssistantPart | ModelContent>(({ content }) => content);
  const frames = (messages.length - at) * FRAME_TOKENS;
  return Math.max(
    requestTokens(request),
    since.reduce((sum, part) => sum + mostTokensOfPart(part), before + frames),
  );
}
