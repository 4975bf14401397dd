import type { LanguageModelV4FilePart, LanguageModelV4TextPart } from "@ai-sdk/provider";
import { type ImageContent, joinTexts } from "../protocol/content.ts";

export type Part = LanguageModelV4TextPart | LanguageModelV4FilePart;

const COMMON_IMAGE = /^data:(image\/(?:png|jpeg|gif|webp))(?:;[^;,]+)*;base64,/i;

/** Half a surrogate pair, which a cell gets by slicing a string, makes a request invalid JSON to some providers. */
export function textPart(text: string): LanguageModelV4TextPart {
  return { type: "text", text: text.toWellFormed() };
}

export function imagePart({ url, detail }: ImageContent, refusesGif = false): Part {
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
export function tidy(parts: readonly Part[]): Part[] {
  const joined = joinTexts(parts, (text) => (text.endsWith("\n") ? "" : "\n"));
  return joined.filter((part) => part.type !== "text" || /\S/.test(part.text));
}
