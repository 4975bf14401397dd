import { setTimeout as sleep } from "node:timers/promises";
import { CodeModeError } from "../base/errors.ts";
import { callOptions } from "./call-options.ts";
import type { ApiDialect } from "./dialects.ts";
import { BrokenReply, type Fault, OutdatedRequest, RequestRefused, StalledReply, WindowExceeded } from "./faults.ts";
import type { Model, ModelProgress, ModelReply, ModelRequest } from "./model.ts";
import { freeformFields, type Recipient } from "./prompt.ts";
import { type RequestFeature, Refusals, WORKAROUNDS } from "./refusals.ts";
import { ReplyBuilder } from "./reply.ts";
import { separatingThoughts } from "./streams/think-tags.ts";
import { reportWarnings } from "./warnings.ts";

export interface RetryPolicy {
  /** Doubles with each retry. */
  firstRetryMs: number;
  /** A provider that asks for a longer wait fails the request. */
  longestRetryMs: number;
  /** The longest silence from the provider. Google asks for 20 minutes, and a local model may read for as long. */
  stallMs: number;
}

export const DEFAULT_RETRY_POLICY: RetryPolicy = { firstRetryMs: 500, longestRetryMs: 60_000, stallMs: 1_200_000 };

const DRAIN_MS = 1000;

/** A response that is read to its end leaves its connection open, which saves the next request a handshake. */
async function drain(stream: ReadableStream, connection: AbortController): Promise<void> {
  const late = setTimeout(() => connection.abort(), DRAIN_MS);
  await stream.pipeTo(new WritableStream()).catch(() => {});
  clearTimeout(late);
}

async function requestOnce(
  request: ModelRequest,
  recipient: Recipient,
  stallMs: number,
  onProgress: (progress: ModelProgress) => void,
  signal: AbortSignal,
): Promise<ModelReply> {
  const connection = new AbortController();
  const stall = setTimeout(() => connection.abort(new StalledReply(`Nothing came for ${stallMs / 1000} s.`)), stallMs);
  const abortSignal = AbortSignal.any([signal, connection.signal]);
  let rest: ReadableStream | undefined;
  try {
    // Raw chunks reset the stall timer for pings and other events that the SDK would not pass on.
    const options = { ...callOptions(request, recipient), abortSignal, includeRawChunks: true };
    const { stream } = await recipient.dialect.sdk.doStream(options);
    const builder = new ReplyBuilder(request.tools, freeformFields(request.tools, recipient), onProgress);
    for await (const event of stream.values({ preventCancel: true })) {
      abortSignal.throwIfAborted();
      stall.refresh();
      if (event.type === "stream-start") reportWarnings(event.warnings, request, recipient);
      const reply = builder.add(event);
      if (event.type === "finish") rest = stream;
      if (reply) return reply;
    }
    throw new BrokenReply();
  } catch (error) {
    throw abortSignal.aborted ? abortSignal.reason : error;
  } finally {
    clearTimeout(stall);
    if (rest) void drain(rest, connection);
    else connection.abort();
  }
}

export interface SdkModelOptions {
  id: string;
  known?: Model["known"];
  window: Model["window"];
  dialect: ApiDialect;
  diagnose: (error: unknown, signal: AbortSignal) => Fault | Promise<Fault>;
}

/** The wait before a retry. Throws if none is due, and omits the SDK's error as `cause`, since it may hold the key. */
function delayFor(fault: Fault, retries: number, policy: RetryPolicy): number {
  if (fault.overflow) throw new WindowExceeded(`${fault.cause} ${fault.remedy}`, fault.overflow.limit);
  if (fault.mayBeOverflow) throw new RequestRefused(`${fault.cause} ${fault.remedy}`);
  if (retries >= fault.retries) throw new CodeModeError(fault.code, `${fault.cause} ${fault.remedy}`);
  const delayMs = fault.retryAfterMs ?? Math.round(policy.firstRetryMs * 2 ** retries * (0.75 + Math.random() / 2));
  if (delayMs <= policy.longestRetryMs) return delayMs;
  throw new CodeModeError(fault.code, `${fault.cause} Try again in ${Math.ceil(delayMs / 60_000)} minutes.`);
}

/** The request for its next try, which is paid for like any other. Rejects if its sender has a newer one. */
export async function readyForRetry(request: ModelRequest): Promise<ModelRequest> {
  if (request.isOutdated?.()) throw new OutdatedRequest();
  return request.reserveRetry ? { ...request, maxOutputTokens: await request.reserveRetry() } : request;
}

/** Our model interface over one SDK model, with the retries that the SDK's `doStream` leaves to its caller. */
export function sdkModel({ id, known, dialect, window, diagnose }: SdkModelOptions, policy: RetryPolicy): Model {
  const ownRefusals = new Refusals();
  return separatingThoughts({
    id,
    known,
    window,
    async respond(request, onProgress, signal) {
      const recipient: Recipient = { id, known, dialect, refused: request.refusals ?? ownRefusals };
      const undos: (() => void)[] = [];
      const leaveOut = (feature: RequestFeature): boolean => {
        const undo = recipient.refused.add(feature, request.messages, id, () =>
          JSON.stringify(callOptions(request, recipient)),
        );
        if (undo) undos.push(undo);
        return undo !== undefined;
      };
      try {
        for (let retries = 0; ;) {
          signal.throwIfAborted();
          const { dropped } = recipient.refused;
          try {
            return await requestOnce(request, recipient, policy.stallMs, onProgress, signal);
          } catch (error) {
            if (error instanceof BrokenReply && error.usage) request.onUnusable?.(error.usage);
            signal.throwIfAborted();
            const fault = await diagnose(error, signal);
            // Each server words its refusal of a schema in its own way.
            const suspects = [...(fault.refused ?? []), ...(fault.mayBeOverflow ? (["schema"] as const) : [])];
            // A request that was sent beside this one may have met the same refusal first.
            const leftOut = suspects.find(
              (feature) => leaveOut(feature) || (!dropped.has(feature) && recipient.refused.has(feature)),
            );
            const delayMs = leftOut ? 0 : delayFor(fault, retries++, policy);
            onProgress({
              type: "retry",
              cause: leftOut ? `${fault.cause} ${WORKAROUNDS[leftOut]}` : fault.cause,
              delayMs,
              ...(fault.isRateLimit && { isRateLimit: true }),
            });
            await sleep(delayMs, undefined, { signal }).catch(() => signal.throwIfAborted());
            request = await readyForRetry(request);
          }
        }
      } catch (error) {
        // Leaving things out did not help, so they were not the cause.
        for (const undo of undos) undo();
        throw error;
      }
    },
  });
}
