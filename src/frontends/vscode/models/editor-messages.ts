import type { LanguageModelV4Message, LanguageModelV4Prompt, LanguageModelV4ToolResultOutput } from "@ai-sdk/provider";
import * as vscode from "vscode";

const { User, Assistant } = vscode.LanguageModelChatMessageRole;

type PromptPart =
  | Exclude<LanguageModelV4Message["content"], string>[number]
  | Extract<LanguageModelV4ToolResultOutput, { type: "content" }>["value"][number];

function toEditorParts(part: PromptPart): vscode.LanguageModelInputPart[] {
  switch (part.type) {
    case "text":
      return [new vscode.LanguageModelTextPart(part.text)];
    case "file":
      if (part.data.type !== "data" || typeof part.data.data !== "string") return [];
      return [vscode.LanguageModelDataPart.image(Buffer.from(part.data.data, "base64"), part.mediaType)];
    case "tool-call":
      return [new vscode.LanguageModelToolCallPart(part.toolCallId, part.toolName, part.input as object)];
    case "tool-result": {
      const { output } = part;
      const parts: PromptPart[] =
        output.type === "content" ? output.value : output.type === "text" ? [{ type: "text", text: output.value }] : [];
      return [new vscode.LanguageModelToolResultPart(part.toolCallId, parts.flatMap(toEditorParts))];
    }
    default:
      return [];
  }
}

/** Converts a prompt for `vscode.lm`, which has no system or tool role: both become user messages. */
export function toEditorMessages(prompt: LanguageModelV4Prompt): vscode.LanguageModelChatMessage[] {
  return prompt.map(({ role, content }) => {
    const parts: PromptPart[] = typeof content === "string" ? [{ type: "text", text: content }] : content;
    if (role !== "assistant") return new vscode.LanguageModelChatMessage(User, parts.flatMap(toEditorParts));
    // Copilot reads only the first text of a reply.
    const text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
    const calls = parts.filter(({ type }) => type !== "text").flatMap(toEditorParts);
    return new vscode.LanguageModelChatMessage(
      Assistant,
      text ? [new vscode.LanguageModelTextPart(text), ...calls] : calls,
    );
  });
}
