import type {
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  LanguageModelV4TextPart,
  LanguageModelV4ToolCallPart,
  LanguageModelV4ToolResultOutput,
} from "@ai-sdk/provider";
import * as z from "zod";
import { parseJson } from "../base/errors.ts";
import { type ImageContent, joinTexts } from "../protocol/content.ts";
import type { CatalogEntry } from "./catalog/catalog.ts";
import { MESSAGE_FIELDS } from "./chat-reasoning.ts";
import type { ApiDialect } from "./dialects.ts";
import type { AssistantPart, Message, ModelRequest, ModelTool, ToolCall } from "./model.ts";
import type { Refusals } from "./refusals.ts";

/** The model that a request is written for. */
export interface Recipient {
  id: string;
  known?: CatalogEntry;
  dialect: ApiDialect;
  refused: Refusals;
}

type From<Role> = Extract<Message, { role: Role }>;
type SdkAssistantPart = Extract<LanguageModelV4Message, { role: "assistant" }>["content"][number];
type Part = LanguageModelV4TextPart | LanguageModelV4FilePart;

const COMMON_IMAGE = /^data:(image\/(?:png|jpeg|gif|webp))(?:;[^;,]+)*;base64,/i;

/** Half a surrogate pair, which a cell gets by slicing a string, makes a request invalid JSON to some providers. */
function textPart(text: string): LanguageModelV4TextPart {
  return { type: "text", text: text.toWellFormed() };
}

function imagePart({ url, detail }: ImageContent, refusesGif = false): Part {
  const [head, mediaType] = COMMON_IMAGE.exec(url) ?? [];
  if (!head || !mediaType)
    return textPart("[An image was left out: only base64 PNG, JPEG, GIF and WebP can be shown.]");
  if (refusesGif && /gif/i.test(mediaType)) return textPart("[A GIF was left out. Convert it to PNG to see it.]");
  return {
    type: "file",
    mediaType: mediaType.toLowerCase(),
    data: { type: "data", data: url.slice(head.length) },
    providerOptions: detail && { openai: { imageDetail: detail } },
  };
}

/** Makes neighbouring texts one, each starting a line, and drops blank ones, which providers refuse. */
function mergeTexts(parts: readonly Part[]): Part[] {
  const joined = joinTexts(parts, (text) => (text.endsWith("\n") ? "" : "\n"));
  return joined.filter((part) => part.type !== "text" || /\S/.test(part.text));
}

/** The field that the model writes as raw text, for each tool that has one. */
export function freeformFields(tools: readonly ModelTool[], { dialect, refused }: Recipient): Map<string, string> {
  if (!dialect.freeformTools || refused.has("freeform")) return new Map();
  return new Map(tools.flatMap(({ name, freeformField }) => (freeformField ? [[name, freeformField]] : [])));
}

/** The signature that Gemini accepts for a call that it did not write. The SDK adds it only for Google's own API. */
const NO_SIGNATURE = { google: { thoughtSignature: "skip_thought_signature_validator" } };

const Arguments = z.record(z.string(), z.unknown());

/** Providers demand an object, also for a call that the model got wrong. */
function argumentsOf({ inputJson }: ToolCall): Record<string, unknown> {
  return parseJson(Arguments, inputJson || "{}") ?? { invalid_arguments: inputJson.toWellFormed() };
}

/** A model may have called a name that no provider accepts back. */
function safeName(name: string): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || "_";
}

/** Turns our history into one that the recipient's provider accepts, whichever models wrote it. */
export function writePrompt(
  { messages: history, tools }: ModelRequest,
  recipient: Recipient,
): LanguageModelV4Message[] {
  const { dialect, refused } = recipient;
  const messages: LanguageModelV4Message[] = [];
  const usedIds = new Set<string>();
  const sentIds = new Map<string, string>();
  /** The next user message. It is held back, since nothing may come between the results of one reply's calls. */
  let userParts: Part[] = [];
  const freeform = freeformFields(tools, recipient);
  /** Some providers refuse calls in a request that declares no tools, so there they are told as text. */
  const callsAsText = tools.length === 0;

  function partsOf(message: From<"user" | "tool">): Part[] {
    const parts = message.content.map((piece) => {
      if (piece.type === "text") return textPart(piece.text);
      if (refused.has("images", message)) return textPart("[An image was left out: the provider refused it.]");
      return imagePart(refused.has("detail") ? { ...piece, detail: undefined } : piece, dialect.refusesGif);
    });
    return mergeTexts(parts);
  }

  function endUserMessage(): void {
    const content = mergeTexts(userParts);
    userParts = [];
    if (content.length === 0) return;
    if (messages.at(-1)?.role === "tool" && refused.has("userAfterResult")) {
      messages.push({ role: "assistant", content: [textPart("I have the results.")] });
    }
    messages.push({ role: "user", content });
  }

  function addReply(message: From<"assistant">): void {
    const own = message.model === recipient.id && !refused.has("reasoning", message) && !refused.has("anyReasoning");
    const fields = own ? message.content.at(-1)?.providerData?.[MESSAGE_FIELDS] : undefined;
    const fieldsHoldReasoning = fields?.reasoning || fields?.reasoning_details;
    const parts = fieldsHoldReasoning ? message.content.filter(({ type }) => type !== "reasoning") : message.content;
    const content = parts.flatMap((part) => replyPart(part, own));
    // Reasoning that led to nothing, as when a reply was cut off, is refused.
    while (content.at(-1)?.type === "reasoning") content.pop();
    if (content.length === 0) return;
    if (refused.has("bareCalls") && content.every(({ type }) => type !== "reasoning")) {
      content.unshift({ type: "reasoning", text: "(not kept)" });
    }
    endUserMessage();
    const last = messages.at(-1);
    if (last?.role === "assistant") last.content.push(...content);
    else messages.push({ role: "assistant", content, providerOptions: fields && { openaiCompatible: fields } });
  }

  function replyPart(part: AssistantPart, own: boolean): SdkAssistantPart[] {
    const providerOptions = own ? part.providerData : undefined;
    switch (part.type) {
      case "reasoning":
        return own ? [{ type: "reasoning", text: part.text, providerOptions }] : [];
      case "text": {
        // Gemini may sign a reply on an empty last part. Other providers refuse blank text.
        const matters = /\S/.test(part.text) || providerOptions?.google !== undefined;
        return matters ? [{ ...textPart(part.text), providerOptions }] : [];
      }
      case "toolCall":
        return [callsAsText ? textPart(`[Called ${part.name} with ${part.inputJson}]`) : callPart(part, own)];
    }
  }

  function callPart(call: ToolCall, own: boolean): LanguageModelV4ToolCallPart {
    const head = { type: "tool-call", toolCallId: idFor(call, own), toolName: safeName(call.name) } as const;
    const input = argumentsOf(call);
    const field = freeform.get(call.name);
    const standIn = refused.has("unsignedCalls") ? NO_SIGNATURE : undefined;
    if (field === undefined) return { ...head, input, providerOptions: own ? call.providerData : standIn };
    return { ...head, input: typeof input[field] === "string" ? input[field] : call.inputJson };
  }

  /** Another model's id, or a repeated one, becomes nine letters and digits: the one form that every provider takes. */
  function idFor(call: ToolCall, own: boolean): string {
    let id: string | undefined = own ? call.id : undefined;
    for (let serial = usedIds.size; id === undefined || usedIds.has(id); serial++) {
      id = `call${serial.toString(36).padStart(5, "0")}`;
    }
    usedIds.add(id);
    sentIds.set(call.id, id);
    return id;
  }

  function addResult(message: From<"tool">): void {
    if (callsAsText) {
      userParts.push(textPart(`[Result of ${message.name}]`), ...partsOf(message));
      return;
    }
    const result = {
      type: "tool-result",
      toolCallId: sentIds.get(message.callId) ?? message.callId,
      toolName: safeName(message.name),
      output: outputOf(message),
    } as const;
    const last = messages.at(-1);
    if (last?.role === "tool") last.content.push(result);
    else messages.push({ role: "tool", content: [result] });
  }

  function outputOf(message: From<"tool">): LanguageModelV4ToolResultOutput {
    const { imagesInResults, errorFlag } = dialect;
    const parts = partsOf(message);
    const images = parts.filter((part) => part.type === "file");
    if (images.length > 0 && imagesInResults) return { type: "content", value: parts };
    if (images.length > 0) userParts.push(textPart(`[Images from the result of ${message.name}]`), ...images);
    const text = parts.map((part) => (part.type === "text" ? part.text : "[An image, shown below.]")).join("\n");
    return { type: message.isError && errorFlag ? "error-text" : "text", value: text || "(no output)" };
  }

  for (const message of history) {
    if (message.role === "assistant") addReply(message);
    else if (message.role === "tool") addResult(message);
    else userParts.push(...partsOf(message));
  }
  endUserMessage();
  return messages;
}
