import { formatAttachment } from "../../protocol/app/attachments.ts";
import type { Turn } from "../../protocol/app/thread.ts";
import type { TextContent } from "../../protocol/content.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { printLines, printMessage, printOutput, stripControls } from "./console.ts";
import { awaitCells, printFailure, printSummary, stopAtExit } from "./ending.ts";
import { isStdinRedirected, readInput } from "./input.ts";
import { watchAnswer } from "./replies.ts";
import type { TerminalRun } from "./terminal-run.ts";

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

/** `code-mode exec`. Returns whether the turn completed, and with it every cell that it left running. */
export async function execPrompt(
  { client, invocation, beforeExit }: TerminalRun,
  threadId: ThreadId,
): Promise<boolean> {
  const { operands, flags, settings } = invocation;
  const input = await readMessage(operands);
  const ended = Promise.withResolvers<Turn>();
  const answer = watchAnswer(client, (commentary) => flags.quiet || printLines(commentary));
  client.listen((notifications) => {
    if (flags.json) printOutput(notifications.map((each) => `${JSON.stringify(each)}\n`).join(""));
    for (const { method, params } of notifications) if (method === "turn/completed") ended.resolve(params.turn);
  });

  const started = await client.request("turn/start", { threadId, input });
  printMessage(`Thread ${threadId}`);
  beforeExit.defer(async () => {
    await stopAtExit(client, threadId);
    await printSummary(client, threadId, started.turn.id, flags.quiet);
  });
  const turn = await ended.promise;
  // What a failed turn said last is no answer, so it stays off stdout.
  if (turn.error && !flags.json && answer() !== "") printMessage(`The model's last words:\n${answer()}`);
  printFailure(turn);
  if (turn.status !== "completed") return false;
  if (!flags.json && answer() !== "") printOutput(`${stripControls(answer())}\n`);
  return awaitCells(client, threadId, settings.maxWaitMinutes);
}
