import { count, formatNumber } from "../../base/text.ts";
import { formatAttachment } from "../../protocol/app/attachments.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { isCall } from "../../protocol/app/items.ts";
import type { Turn } from "../../protocol/app/thread.ts";
import { describeCost, type Usage } from "../../protocol/app/usage.ts";
import type { TextContent } from "../../protocol/content.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { Invocation } from "./command-line.ts";
import { printMessage, stripControls } from "./console.ts";
import { isStdinRedirected, readInput } from "./input.ts";
import { reportSilence } from "./silence.ts";

function describeUsage(usage: Usage): string {
  const { requests, inputTokens, cachedInputTokens, outputTokens, estimated } = usage;
  const cost = describeCost(usage);
  const tokens = `${formatNumber(inputTokens)} in (${formatNumber(cachedInputTokens)} cached), ${formatNumber(outputTokens)} out`;
  return `Tokens${estimated ? ", estimated" : ""}: ${tokens}${cost ? `, for ${cost}` : ""}, in ${count(requests, "request")}.`;
}

/** A last `-` stands for stdin: the prompt if there is no other, and otherwise an attachment to it. */
async function readMessage(operands: readonly string[]): Promise<TextContent[]> {
  const piece = (text: string): TextContent => ({ type: "text", text });
  if (operands.at(-1) !== "-") {
    // Reading stdin without being asked would hang under a caller that leaves the pipe open.
    if (isStdinRedirected()) printMessage("stdin is not read. To send it with the prompt, add - at the end.");
    return [piece(operands.join(" "))];
  }
  const [typed, piped] = [operands.slice(0, -1).join(" "), await readInput("-")];
  return typed ? [piece(typed), piece(formatAttachment("stdin", piped))] : [piece(piped)];
}

/** Gathers the text of a turn's last reply, which comes as several messages if the model reasons in between. */
function watchFinalMessage(client: AppClient): () => string {
  let parts: string[] = [];
  let replyEnded = false;
  client.listenToEach(({ method, params }) => {
    if (method === "thread/usage/updated") replyEnded = true;
    if (method === "item/completed" && params.item.type === "agentMessage") parts.push(params.item.text);
    if (method !== "item/started") return;
    const { item } = params;
    // What the model said on its way to a call is not its answer.
    const isModelsCall = item.type === "cell" || (isCall(item) && !item.cellId);
    if (isModelsCall || (item.type === "agentMessage" && replyEnded)) [parts, replyEnded] = [[], false];
  });
  return () => parts.filter(Boolean).join("\n\n");
}

/** `code-mode exec`. Returns whether the turn completed. */
export async function execPrompt(
  client: AppClient,
  threadId: ThreadId,
  { operands, flags }: Invocation,
): Promise<boolean> {
  const input = await readMessage(operands);
  const ended = Promise.withResolvers<Turn>();
  const finalMessage = watchFinalMessage(client);
  reportSilence(client);
  client.listen((notifications) => {
    if (flags.json) process.stdout.write(notifications.map((each) => `${JSON.stringify(each)}\n`).join(""));
    for (const { method, params } of notifications) if (method === "turn/completed") ended.resolve(params.turn);
  });

  await client.request("turn/start", { threadId, input });
  printMessage(`Thread ${threadId}`);
  const { status, error, usage } = await ended.promise;
  // What a failed turn said last is no answer, so it stays off stdout.
  if (error && !flags.json && finalMessage() !== "") printMessage(`The model's last words:\n${finalMessage()}`);
  if (error) printMessage(error.message);
  if (status === "completed" && !flags.json && finalMessage() !== "")
    process.stdout.write(`${stripControls(finalMessage())}\n`);
  if (status === "interrupted") printMessage("The turn was stopped.");
  if (usage) printMessage(describeUsage(usage));
  return status === "completed";
}
