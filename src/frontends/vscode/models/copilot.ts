// Where Copilot's models differ from what `vscode.lm` says of them. The source is `languageModelAccess.ts` in VS Code.
import * as vscode from "vscode";
import * as z from "zod";
import { parseJson } from "../../../base/errors.ts";
import { lookUpModel } from "../../../models/catalog/catalog.ts";
import { beforeDearerTier } from "../../../models/catalog/price.ts";
import { DEFAULT_WINDOW } from "../../../models/context-window.ts";

export const isCopilot = ({ vendor }: vscode.LanguageModelChat): boolean => vendor === "copilot";

/** Copilot also lists the models that it uses internally, and hides them only in its picker. Some refuse extensions. */
export function isInternal(chat: vscode.LanguageModelChat): boolean {
  return isCopilot(chat) && (chat.id.startsWith("copilot-") || chat.id === "gpt-4o-mini");
}

/** Copilot marks every request of an extension as one that the person made. */
export const BILLING = "Billed to your Copilot plan for each request, and a turn makes several";

/**
 * Copilot reports a model's whole window, but by default keeps to the cheaper tier, and drops early messages to fit
 * without a word. Auto may route to any model, and an unlisted one may have any tier.
 */
export async function copilotWindow({ id, maxInputTokens }: vscode.LanguageModelChat): Promise<number> {
  const price = (await lookUpModel("copilot", id))?.price;
  return price ? beforeDearerTier(maxInputTokens, price) : Math.min(maxInputTokens, DEFAULT_WINDOW);
}

/** Auto routes by the text of the last message, and throws if that has only results of tools. */
export function routable(
  chat: vscode.LanguageModelChat,
  messages: vscode.LanguageModelChatMessage[],
): vscode.LanguageModelChatMessage[] {
  const hasText = messages
    .at(-1)
    ?.content.some((part) => part instanceof vscode.LanguageModelTextPart && part.value.trim());
  if (hasText || !isCopilot(chat) || chat.id !== "auto") return messages;
  return [...messages, vscode.LanguageModelChatMessage.User("Those are the results of your calls. Go on.")];
}

const ReportedUsage = z.object({
  prompt_tokens: z.number(),
  completion_tokens: z.number(),
  prompt_tokens_details: z.object({ cached_tokens: z.number().optional() }).nullish(),
});
export type ReportedUsage = z.infer<typeof ReportedUsage>;

/** Copilot ends a reply with its token counts in a data part, and other extensions follow it. */
export function usageIn(part: unknown): ReportedUsage | undefined {
  if (!(part instanceof vscode.LanguageModelDataPart) || part.mimeType !== "usage") return undefined;
  return parseJson(ReportedUsage, new TextDecoder().decode(part.data));
}
