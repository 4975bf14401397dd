import type { Offer } from "../cells/catalog/thread-catalog.ts";
import type { ToolResult } from "../cells/code-tools.ts";
import type { TurnHooks } from "../gate/hooks/turn-hooks.ts";
import type { Recorder } from "../journal/recorder.ts";
import { type Model, type ModelReply, saidIn, type ToolCall } from "../models/model.ts";
import type { TurnId } from "../protocol/ids.ts";
import { AGENT_TOOL } from "../tools/agent.ts";
import { CUT_SHORT, failureFor, whyNoAnswer } from "./answers.ts";
import type { Conversation } from "./context/conversation.ts";
import { Repeats } from "./repeats.ts";
import type { Steering } from "./steering.ts";
import { textResult, type Toolbox } from "./toolbox.ts";

export interface TurnContext {
  turnId: TurnId;
  conversation: Conversation;
  model: Model;
  steering: Steering;
  recorder: Recorder;
  toolbox: Toolbox;
  hooks: TurnHooks;
}

/** Asks the model, carries out its calls, and goes round again until it answers without any. Gives that answer. */
export async function runTurn(context: TurnContext, signal: AbortSignal): Promise<string> {
  const { turnId, model, steering, conversation, recorder, toolbox, hooks } = context;
  const repeats = new Repeats();
  let flawsInARow = 0;
  for (;;) {
    const offer = await toolbox.offer(turnId, signal);
    signal.throwIfAborted();
    const { applied } = steering;
    const reply = await conversation.ask({ turnId, model, offer }, steering, signal);
    if (steering.applied > applied) repeats.forget();

    const calls = reply.content.filter((part) => part.type === "toolCall");
    const flaw = calls.length === 0 ? whyNoAnswer(reply, offer.tools, flawsInARow > 0) : undefined;
    if (calls.length === 0 && !steering.hasQueued) {
      if (flaw && flawsInARow >= (flaw.correction?.maxTimes ?? 0)) throw failureFor(flaw);
      // The person may say more while a hook runs.
      if (!flaw && !(await hooks.keepsGoing(turnId, reply, signal)) && !steering.hasQueued)
        return saidIn(reply.content);
    }
    flawsInARow = flaw?.correction ? flawsInARow + 1 : 0;
    if (flaw?.correction) {
      recorder.notice("warning", `${flaw.cause} Asking again.`, turnId);
      recorder.note(flaw.correction.text);
    } else if (reply.stop !== "finished") {
      recorder.notice("warning", `The reply was ${CUT_SHORT[reply.stop]}.`, turnId);
    }
    // A correction or a Stop hook keeps the turn going, and the model must see the reply that it speaks of.
    if (calls.length === 0) recorder.record({ type: "notesGiven", aboutReply: true });

    await runCalls(reply, offer, repeats, context, signal);
    signal.throwIfAborted();
    repeats.endReply();
  }
}

/** Carries out a reply's calls, and adds each result to the history. */
async function runCalls(
  reply: ModelReply,
  offer: Offer,
  repeats: Repeats,
  { turnId, steering, recorder, toolbox }: TurnContext,
  signal: AbortSignal,
): Promise<void> {
  const calls = reply.content.filter((part) => part.type === "toolCall");
  let userSteppedIn = false;
  const carryOut = async (call: ToolCall): Promise<[ToolCall, ToolResult]> => [
    call,
    whyNotRun(reply, userSteppedIn, signal) ??
      (await toolbox.call(call, { offer, turnId, wake: steering.wake }, signal).catch((error: unknown) => {
        // The history gives an unanswered call a result only when a message follows, and a retry sends no other.
        recorder.note(`The turn ended during your call to ${call.name}.`);
        throw error;
      })),
  ];
  for (const batch of batchesOf(calls)) {
    const startedAt = performance.now();
    for (const [call, result] of await Promise.all(batch.map(carryOut))) {
      userSteppedIn ||= result.isStillRunning === true && steering.wake.aborted;
      const { content, isError } = result;
      recorder.record({
        type: "message",
        message: { role: "tool", callId: call.id, name: call.name, content, isError },
      });
      const warning = repeats.add(call, result, performance.now() - startedAt);
      if (warning) recorder.note(warning);
    }
  }
}

/** A turn that only compacts the history, unless the person says something meanwhile. */
export async function compactNow(context: TurnContext, signal: AbortSignal): Promise<void> {
  const { turnId, model, steering, conversation, toolbox } = context;
  await conversation.compact({ turnId, model, offer: await toolbox.offer(turnId, signal) }, signal);
  if (steering.hasQueued) await runTurn(context, signal);
}

/**
 * Calls run one at a time, since a model that sends an edit and a command together means them in that order. Only
 * agents in a row run side by side.
 */
function batchesOf(calls: readonly ToolCall[]): ToolCall[][] {
  const batches: ToolCall[][] = [];
  for (const call of calls) {
    const last = batches.at(-1);
    if (call.name === AGENT_TOOL && last?.[0]?.name === AGENT_TOOL) last.push(call);
    else batches.push([call]);
  }
  return batches;
}

function whyNotRun({ stop }: ModelReply, userSteppedIn: boolean, signal: AbortSignal): ToolResult | undefined {
  if (signal.aborted) return textResult("Not run: the turn was interrupted.", true);
  if (userSteppedIn)
    return textResult("Not run: the user stepped in while the call before it was still running.", true);
  // A call in a reply that was cut off is never run, since half a program or half a file may still parse.
  if (stop !== "finished") return textResult(`Not run: your reply was ${CUT_SHORT[stop]}. Send less at a time.`, true);
  return undefined;
}
