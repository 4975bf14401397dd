import { ReadableStream } from "node:stream/web";
import type { LanguageModelV4CallOptions, LanguageModelV4StreamPart, LanguageModelV4Usage } from "@ai-sdk/provider";
import * as vscode from "vscode";
import { abortable } from "../../../base/abortable.ts";
import { CodeModeError, messageOf } from "../../../base/errors.ts";
import { DEFAULT_WINDOW } from "../../../models/context-window.ts";
import type { ApiDialect } from "../../../models/dialects.ts";
import { BrokenReply, type Fault, overflowIn } from "../../../models/faults.ts";
import type { Model } from "../../../models/model.ts";
import { DEFAULT_RETRY_POLICY, sdkModel } from "../../../models/sdk-model.ts";
import { copilotWindow, isCopilot, type ReportedUsage, routable, usageIn } from "./copilot.ts";
import { toEditorMessages } from "./editor-messages.ts";

/** Models that other extensions give to VS Code are `vscode/VENDOR/ID`. */
export const EDITOR_PROVIDER = "vscode";

/** VS Code's errors have no HTTP status, and each extension words its own, so they are recognised by their text. */
const NO_QUOTA = /quota|allowance|(?:monthly|premium).{0,40}limit/i;
const BUSY = /rate.?limit|overloaded/i;
const TRANSIENT = /server error|network|timed? ?out|ECONN|net::ERR|Request Failed: 5|closed prematurely|Invalid JSON/i;

function toSdkUsage(usage: ReportedUsage | undefined): LanguageModelV4Usage {
  const cacheRead = usage?.prompt_tokens_details?.cached_tokens;
  return {
    inputTokens: { total: usage?.prompt_tokens, noCache: undefined, cacheRead, cacheWrite: undefined },
    outputTokens: { total: usage?.completion_tokens, text: undefined, reasoning: undefined },
  };
}

export function editorModelId({ vendor, id }: vscode.LanguageModelChat): string {
  return `${EDITOR_PROVIDER}/${vendor}/${id}`;
}

export async function resolveEditorModel(id: string): Promise<Model> {
  const candidates = await vscode.lm.selectChatModels({ vendor: id.split("/")[1] });
  const chat = candidates.find((candidate) => editorModelId(candidate) === id);
  if (!chat) throw new CodeModeError("no_model", `${notOffered(id)} ${SIGN_IN}`);
  const dialect: ApiDialect = {
    sdk: { doStream: (options) => Promise.resolve({ stream: ReadableStream.from(streamReply(chat, options)) }) },
    freeformTools: false,
    imagesInResults: true,
    errorFlag: false,
  };
  const window = async (): Promise<number> =>
    Math.floor(isCopilot(chat) ? await copilotWindow(chat) : chat.maxInputTokens) || DEFAULT_WINDOW;
  return sdkModel({ id, dialect, window, diagnose: (error) => diagnose(error, chat.name) }, DEFAULT_RETRY_POLICY);
}

const notOffered = (name: string): string => `VS Code does not offer the model ${name} now.`;
const SIGN_IN = "Check that its extension is enabled and signed in, or choose another model.";

function diagnose(error: unknown, name: string): Fault {
  const code = error instanceof vscode.LanguageModelError && error.code;
  const words = messageOf(error);
  // Copilot puts the kind of failure in the error's name.
  const evidence = `${error instanceof Error ? error.name : ""} ${words}`;
  const fault = (cause: string, remedy: string): Fault => ({ code: "model_failed", cause, remedy, retries: 0 });
  if (code === "NoPermissions") {
    return fault(
      `Code Mode has no permission to use ${name}.`,
      "Try again and allow it when VS Code asks, or choose another model.",
    );
  }
  if (code === "NotFound") return fault(notOffered(name), SIGN_IN);
  if (code === "Blocked" || NO_QUOTA.test(evidence)) {
    return fault(
      `${name} refused the request, as it does when a quota is used up (${words}).`,
      "Wait, or choose another model.",
    );
  }
  const failed = fault(`${name} failed (${words}).`, "Try again, or choose another model.");
  if (BUSY.test(evidence)) return { ...failed, retries: 2, isRateLimit: true };
  if (error instanceof BrokenReply || TRANSIENT.test(evidence)) return { ...failed, retries: 2 };
  const overflow = overflowIn(words);
  // VS Code does not say which models take images, so any other failure may be a refusal of them.
  return overflow ? { ...failed, overflow } : { ...failed, refused: ["images"] };
}

async function* streamReply(
  chat: vscode.LanguageModelChat,
  {
    prompt,
    tools = [],
    maxOutputTokens,
    abortSignal: signal = new AbortController().signal,
  }: LanguageModelV4CallOptions,
): AsyncGenerator<LanguageModelV4StreamPart> {
  const cancellation = new vscode.CancellationTokenSource();
  const cancel = (): void => cancellation.cancel();
  signal.addEventListener("abort", cancel);
  const options = {
    justification: "Code Mode sends your messages, and what its tools read, to this model.",
    ...(maxOutputTokens && { modelOptions: { max_tokens: maxOutputTokens } }),
    tools: tools.flatMap((tool) =>
      tool.type === "function"
        ? { name: tool.name, description: tool.description ?? "", inputSchema: tool.inputSchema }
        : [],
    ),
  };
  // VS Code may not pass a cancellation on once a reply has begun, and Stop must not wait for the rest.
  const sent = chat.sendRequest(routable(chat, toEditorMessages(prompt)), options, cancellation.token);
  const parts = (await abortable(Promise.resolve(sent), signal)).stream[Symbol.asyncIterator]();
  let usage: ReportedUsage | undefined;
  for (let calls = 0; ;) {
    const { done, value: part }: IteratorResult<unknown> = await abortable(parts.next(), signal);
    if (done) break;
    usage = usageIn(part) ?? usage;
    if (part instanceof vscode.LanguageModelTextPart) {
      yield { type: "text-delta", id: String(calls), delta: part.value };
    } else if (part instanceof vscode.LanguageModelToolCallPart) {
      calls++;
      yield {
        type: "tool-call",
        toolCallId: part.callId,
        toolName: part.name,
        input: JSON.stringify(part.input ?? {}),
      };
    }
  }
  signal.removeEventListener("abort", cancel);
  cancellation.dispose();
  yield { type: "finish", finishReason: { unified: "stop", raw: undefined }, usage: toSdkUsage(usage) };
}
