import * as vscode from "vscode";
import { abortable } from "../../cells/abortable.ts";
import type { AssistantPart, Model, ModelProgress, ModelReply, ModelRequest } from "../../models/model.ts";
import { CodeModeError, messageOf } from "../../protocol/errors.ts";
import type { CallId } from "../../protocol/ids.ts";
import { toEditorMessages } from "./editor-messages.ts";

/** Models that other extensions give to VS Code are `vscode/VENDOR/ID`. */
export const EDITOR_PROVIDER = "vscode";

export function editorModelId({ vendor, id }: vscode.LanguageModelChat): string {
  return `${EDITOR_PROVIDER}/${vendor}/${id}`;
}

export async function resolveEditorModel(id: string): Promise<Model> {
  const candidates = await vscode.lm.selectChatModels({ vendor: id.split("/")[1] });
  const chat = candidates.find((candidate) => editorModelId(candidate) === id);
  if (!chat) throw new CodeModeError("no_model", notOffered(id));
  return {
    id,
    async respond(request, onProgress, signal) {
      try {
        // VS Code may not pass a cancellation on once a reply has begun, and Stop must not wait for the rest.
        return await abortable(askLeniently(chat, request, onProgress, signal), signal);
      } catch (error) {
        signal.throwIfAborted();
        throw new CodeModeError("model_failed", explain(error, chat), { cause: error });
      }
    },
  };
}

function notOffered(name: string): string {
  return `VS Code does not offer the model ${name} now. Check that its extension is enabled and signed in, or choose another model.`;
}

function explain(error: unknown, { name }: vscode.LanguageModelChat): string {
  switch (error instanceof vscode.LanguageModelError && error.code) {
    case "NoPermissions":
      return `Code Mode has no permission to use ${name}. Try again and allow it when VS Code asks, or choose another model.`;
    case "Blocked":
      return `${name} refused the request, as it does when a quota is used up (${messageOf(error)}). Wait, or choose another model.`;
    case "NotFound":
      return notOffered(name);
    default:
      return `${name} failed: ${messageOf(error)}`;
  }
}

type Report = (progress: ModelProgress) => void;

/** VS Code does not say which models take images, and one that is refused would fail every later request too. */
async function askLeniently(
  chat: vscode.LanguageModelChat,
  request: ModelRequest,
  report: Report,
  signal: AbortSignal,
): Promise<ModelReply> {
  try {
    return await ask(chat, request, true, report, signal);
  } catch (error) {
    const hasImages = request.messages.some(({ content }) => content.some(({ type }) => type === "image"));
    if (signal.aborted || !hasImages) throw error;
    report({ type: "retry", cause: `${chat.name} may not take images.`, delayMs: 0 });
    return ask(chat, request, false, report, signal);
  }
}

async function ask(
  chat: vscode.LanguageModelChat,
  request: ModelRequest,
  withImages: boolean,
  report: Report,
  signal: AbortSignal,
): Promise<ModelReply> {
  signal.throwIfAborted();
  const cancellation = new vscode.CancellationTokenSource();
  const cancel = (): void => cancellation.cancel();
  signal.addEventListener("abort", cancel);
  try {
    const options = {
      justification: "Code Mode sends your messages, and what its tools read, to this model.",
      tools: request.tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
    };
    const { stream } = await chat.sendRequest(toEditorMessages(request, withImages), options, cancellation.token);
    const content: AssistantPart[] = [];
    for await (const part of stream) {
      signal.throwIfAborted();
      if (part instanceof vscode.LanguageModelToolCallPart) {
        const id = (part.callId || crypto.randomUUID()) as CallId;
        content.push({ type: "toolCall", id, name: part.name, inputJson: JSON.stringify(part.input ?? {}) });
      } else if (part instanceof vscode.LanguageModelTextPart) {
        const last = content.at(-1);
        if (last?.type === "text") last.text += part.value;
        else content.push({ type: "text", text: part.value });
        report({ type: "text", delta: part.value });
      }
    }
    return { content, stop: "finished" };
  } finally {
    signal.removeEventListener("abort", cancel);
    cancellation.dispose();
  }
}
