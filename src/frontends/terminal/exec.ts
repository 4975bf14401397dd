import { CodeModeError, invalid, messageOf } from "../../base/errors.ts";
import { parseJsonc } from "../../base/jsonc.ts";
import { compileSchema, type JsonSchema } from "../../models/schemas/json-schema.ts";
import { parseAnswer } from "../../models/schemas/shaped-answer.ts";
import { formatAttachment } from "../../protocol/app/attachments.ts";
import type { Turn } from "../../protocol/app/thread.ts";
import type { TextContent } from "../../protocol/content.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import { printLines, printMessage, printOutput, stripControls } from "./console.ts";
import { isStdinRedirected, readInput } from "./input.ts";
import { watchAnswer } from "./replies.ts";
import { awaitCells, stopAtExit } from "./running-work.ts";
import type { TerminalRun } from "./terminal-run.ts";
import { printFailure, printSummary } from "./turn-summary.ts";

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

async function readSchema(file: string): Promise<JsonSchema> {
  return compileSchema(parseJsonc(await readInput(file), file)).catch((error: unknown) => {
    throw invalid(`${file}: ${messageOf(error)}`);
  });
}

/** The owner has checked the answer, which may still have a fence or prose around it. */
function asJson(schema: JsonSchema, answer: string): string {
  const parsed = parseAnswer(schema, answer);
  if (!parsed.fits) throw new CodeModeError("model_failed", `The answer does not fit the schema. ${parsed.problem}`);
  // JSON.stringify does not escape the control characters above 126, and a terminal would obey them.
  return JSON.stringify(parsed.value).replace(/\p{Cc}/gu, (each) => `\\u00${each.charCodeAt(0).toString(16)}`);
}

/** `code-mode exec`. Returns whether the turn completed, and with it every cell that it left running. */
export async function execPrompt(
  { client, invocation, beforeExit }: TerminalRun,
  threadId: ThreadId,
): Promise<boolean> {
  const { operands, flags, settings } = invocation;
  const schema = flags["output-schema"] === undefined ? undefined : await readSchema(flags["output-schema"]);
  const input = await readMessage(operands);
  const ended = Promise.withResolvers<Turn>();
  const answer = watchAnswer(client, (commentary) => flags.quiet || printLines(commentary));
  client.listen((notifications) => {
    if (flags.json) printOutput(notifications.map((each) => `${JSON.stringify(each)}\n`).join(""));
    for (const { method, params } of notifications) if (method === "turn/completed") ended.resolve(params.turn);
  });

  const started = await client.request("turn/start", { threadId, input, outputSchema: schema?.json });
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
  if (!flags.json && answer() !== "") printOutput(`${schema ? asJson(schema, answer()) : stripControls(answer())}\n`);
  return awaitCells(client, threadId, settings.maxWaitMinutes);
}
