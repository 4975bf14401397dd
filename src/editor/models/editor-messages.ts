import * as vscode from "vscode";
import { joinTexts, toParts } from "../../models/content.ts";
import type { AssistantPart, ModelContent, ModelRequest } from "../../models/model.ts";
import { argumentsOf } from "../../models/prompt.ts";

const { User, Assistant } = vscode.LanguageModelChatMessageRole;

function contentParts(content: ModelContent[], withImages: boolean): vscode.LanguageModelInputPart[] {
  return joinTexts(toParts(content, withImages)).flatMap((part): vscode.LanguageModelInputPart | [] => {
    if (part.type === "text") return new vscode.LanguageModelTextPart(part.text);
    if (part.data.type !== "data" || typeof part.data.data !== "string") return [];
    return vscode.LanguageModelDataPart.image(Buffer.from(part.data.data, "base64"), part.mediaType);
  });
}

function replyParts(part: AssistantPart): vscode.LanguageModelInputPart[] {
  if (part.type === "toolCall") return [new vscode.LanguageModelToolCallPart(part.id, part.name, argumentsOf(part))];
  return part.type === "text" ? contentParts([part], false) : [];
}

/** Our history as `vscode.lm` takes it. That has no system role, and tool results are the user's to give. */
export function toEditorMessages(request: ModelRequest, withImages: boolean): vscode.LanguageModelChatMessage[] {
  const messages = [vscode.LanguageModelChatMessage.User(request.instructions)];
  for (const [index, message] of request.messages.entries()) {
    if (message.role === "tool") {
      const result = new vscode.LanguageModelToolResultPart(message.callId, contentParts(message.content, withImages));
      // Some models want all the results of one reply in one message.
      const open = request.messages[index - 1]?.role === "tool" && messages.at(-1);
      if (open) open.content.push(result);
      else messages.push(new vscode.LanguageModelChatMessage(User, [result]));
    } else {
      const parts =
        message.role === "user" ? contentParts(message.content, withImages) : message.content.flatMap(replyParts);
      if (parts.length > 0)
        messages.push(new vscode.LanguageModelChatMessage(message.role === "user" ? User : Assistant, parts));
    }
  }
  return messages;
}
