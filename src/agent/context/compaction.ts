import { randomUUID } from "node:crypto";
import { CodeModeError } from "../../base/errors.ts";
import { formatNumber } from "../../base/text.ts";
import type { Recorder } from "../../journal/recorder.ts";
import { noticeOf } from "../../journal/state/history.ts";
import { SuspectedOverflow, type WindowExceeded } from "../../models/faults.ts";
import type { Model, ModelProgress, ModelRequest } from "../../models/model.ts";
import { LARGER_WINDOW } from "../../models/remedies.ts";
import { NO_USAGE } from "../../protocol/app/usage.ts";
import type { ItemId, TurnId } from "../../protocol/ids.ts";
import { carrySkills } from "../customisations/loaded-skills.ts";
import { type Meter, recordUsage } from "./meter.ts";
import { tellOfRetry } from "./reply-items.ts";
import { openRequest, retain } from "./retained.ts";
import { describeSituation } from "./situation.ts";
import { summarize } from "./summary.ts";
import { fixedTokens, requestTokens, tokensOf } from "./tokens.ts";

/** The rest of the window is for the reply, and for what our estimate misses. */
export const FULL_SHARE = 0.85;
/** With less than this for the history, a thread would be compacted at every step. */
const MIN_ROOM_TOKENS = 1500;
const MAX_SUMMARY_TOKENS = 8000;
const MAX_SITUATION_TOKENS = 4000;
const MAX_SKILL_TOKENS = 20_000;

const INTRODUCTION =
  "The conversation was compacted. This summary of yours stands for all of it. The user's earlier messages above, and the latest exchanges below, were kept. Carry on from where the work stands, and do not repeat what is done.";

/** A turn's next request, and the window that it must fit. */
export interface PreparedRequest {
  recorder: Recorder;
  meter: Meter;
  turnId: TurnId;
  model: Model;
  request: ModelRequest;
  window: number;
}

const roomIn = (request: ModelRequest, window: number): number => window * FULL_SHARE - fixedTokens(request);

/** Why no compaction could make the request fit, if none could. */
export function whyNothingFits({ model, request, window }: PreparedRequest): CodeModeError | undefined {
  const fixed = fixedTokens(request);
  const open = openRequest(request.messages);
  const asked = open ? tokensOf([open]) : 0;
  const refuse = (why: string): CodeModeError =>
    new CodeModeError(
      "model_failed",
      `${model.id} reads ${formatNumber(window)} tokens, and ${why} If that figure is wrong, set codeMode.contextTokens.`,
    );
  if (roomIn(request, window) < MIN_ROOM_TOKENS) {
    return refuse(
      `the instructions and tools take about ${formatNumber(fixed)}, which leaves too little to work in. ${LARGER_WINDOW}`,
    );
  }
  if (fixed + asked <= window) return undefined;
  return refuse(`the message alone takes about ${formatNumber(asked)}. Send less, or save it as a file and name that.`);
}

/** There is more to summarise than the message that is being answered. */
export function hasHistory({ messages }: ModelRequest): boolean {
  const open = openRequest(messages);
  return messages.some((message) => message !== open && !(message.role === "user" && message.notice));
}

/** The request with the smaller window that a provider's refusal shows. Throws if no compaction would help. */
export function narrowed(refused: PreparedRequest, error: WindowExceeded): PreparedRequest {
  const { request } = refused;
  const tokens = requestTokens(request);
  // With no limit named, or one that we thought we were under, we know only that this much is too much.
  const limit = error.limit !== undefined && error.limit < tokens ? error.limit : undefined;
  const named = error instanceof SuspectedOverflow ? undefined : limit;
  const open = openRequest(request.messages);
  // A suspected overflow gets one try, so it aims at the size that was last accepted, plus the message that must stay.
  const guess = Math.min(tokens * FULL_SHARE, (limit ?? Infinity) + tokensOf(open ? [open] : []));
  const least = (fixedTokens(request) + MIN_ROOM_TOKENS) / FULL_SHARE + 1;
  const window = Math.min(refused.window, named ?? Math.ceil(Math.max(least, guess)));
  const tooSmall = whyNothingFits({ ...refused, window });
  if (tooSmall && named) throw tooSmall;
  if (tooSmall || !hasHistory(request)) throw error;
  return { ...refused, window };
}

/** Replaces the history with a summary. That takes a single record, so a failure before it leaves the history whole. */
export async function compact(
  { recorder, meter, turnId, model, request, window }: PreparedRequest,
  signal: AbortSignal,
): Promise<void> {
  const [id, tokensBefore] = [randomUUID() as ItemId, requestTokens(request)];
  const item = {
    type: "contextCompaction",
    id,
    status: "inProgress",
    summary: "",
    tokensBefore,
    tokensAfter: null,
  } as const;
  recorder.emit({ method: "item/started", params: { turnId, item } });
  try {
    // Where the provider counts more than we do, what is kept must be smaller by as much.
    const accuracy = (fixedTokens(request) + tokensOf(request.messages)) / tokensBefore;
    const room = Math.max(MIN_ROOM_TOKENS, roomIn(request, window) * accuracy);
    const maxTokens = Math.floor(Math.min(MAX_SUMMARY_TOKENS, room / 5));
    const onProgress = (progress: ModelProgress): void => {
      if (progress.type === "retry") tellOfRetry(recorder, turnId, progress);
    };
    const job = { model: meter.wrap(model, turnId), request, window, maxTokens, onProgress };
    const summary = await summarize(job, signal);
    signal.throwIfAborted();

    const { userMessages, tail } = retain(request.messages, room);
    const situation = describeSituation(recorder.state, Math.min(MAX_SITUATION_TOKENS, room / 10));
    const skills = carrySkills(request.messages, tail, Math.min(MAX_SKILL_TOKENS, room / 10));
    const messages = [
      ...userMessages,
      noticeOf([[INTRODUCTION, summary, ...situation].join("\n\n"), ...skills]),
      ...tail,
    ];
    recorder.record({ type: "compacted", messages });
    const tokensAfter = requestTokens({ ...request, messages });
    recordUsage(recorder, turnId, NO_USAGE, { usedTokens: tokensAfter, windowTokens: window });
    recorder.emit({
      method: "item/completed",
      params: { turnId, item: { ...item, status: "completed", summary, tokensAfter } },
    });
  } catch (error) {
    recorder.emit({ method: "item/completed", params: { turnId, item: { ...item, status: "failed" } } });
    throw error;
  }
}
