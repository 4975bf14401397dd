import { setTimeout as sleep } from "node:timers/promises";
import { CodeModeError } from "../protocol/errors.ts";
import type { Dialect } from "./dialects.ts";
import { type Account, BrokenReply, diagnose } from "./faults.ts";
import type { Model, ModelProgress, ModelReply, ModelRequest } from "./model.ts";
import { callOptions, type Extra, freeformFields, type Reader } from "./prompt.ts";
import { ReplyBuilder } from "./reply.ts";

export interface Patience {
  /** Doubles with each retry. */
  firstRetryMs: number;
  /** A provider that asks for a longer wait fails the request. */
  longestRetryMs: number;
  /** The longest silence from the provider. A model may reason for minutes before its first word. */
  stallMs: number;
}

export const PATIENCE: Patience = { firstRetryMs: 500, longestRetryMs: 60_000, stallMs: 290_000 };

async function requestOnce(
  request: ModelRequest,
  reader: Reader,
  stallMs: number,
  onProgress: (progress: ModelProgress) => void,
  signal: AbortSignal,
): Promise<ModelReply> {
  const connection = new AbortController();
  const stall = setTimeout(() => connection.abort(new BrokenReply(`Nothing came for ${stallMs / 1000} s.`)), stallMs);
  const abortSignal = AbortSignal.any([signal, connection.signal]);
  try {
    // Raw chunks are asked for as signs of life: pings and events that the SDK has no part for.
    const options = { ...callOptions(request, reader), abortSignal, includeRawChunks: true };
    const { stream } = await reader.dialect.sdk.doStream(options);
    const builder = new ReplyBuilder(freeformFields(request.tools, reader), onProgress);
    for await (const event of stream.values({ preventCancel: true })) {
      abortSignal.throwIfAborted();
      stall.refresh();
      const reply = builder.add(event);
      if (reply) return reply;
    }
    throw new BrokenReply();
  } catch (error) {
    throw abortSignal.aborted ? abortSignal.reason : error;
  } finally {
    clearTimeout(stall);
    connection.abort();
  }
}

/** Our model interface over one SDK model, with the retries that the SDK's `doStream` leaves to its caller. */
export function sdkModel(account: Account, dialect: Dialect, patience: Patience): Model {
  const refused = new Set<Extra>();
  const reader: Reader = { id: `${account.provider.id}/${account.name}`, dialect, refused };

  /** One bad image or stale signature would fail every later request of a thread. Says if leaving it out changes this one. */
  function leaveOut(extra: Extra, request: ModelRequest): boolean {
    const before = JSON.stringify(callOptions(request, reader));
    const without = { ...reader, refused: new Set([...refused, extra]) };
    if (JSON.stringify(callOptions(request, without)) === before) return false;
    refused.add(extra);
    return true;
  }

  return {
    id: reader.id,
    async respond(request, onProgress, signal) {
      for (let retries = 0; ; retries++) {
        signal.throwIfAborted();
        try {
          return await requestOnce(request, reader, patience.stallMs, onProgress, signal);
        } catch (error) {
          signal.throwIfAborted();
          const fault = diagnose(error, account);
          const backoffMs = Math.round(patience.firstRetryMs * 2 ** retries * (0.75 + Math.random() / 2));
          const changed = fault.refused !== undefined && leaveOut(fault.refused, request);
          const delayMs = changed ? 0 : (fault.retryAfterMs ?? backoffMs);
          // The SDK's error is not kept as the cause: it holds the request, and may hold the key.
          if (delayMs > patience.longestRetryMs) {
            throw new CodeModeError(fault.code, `${fault.cause} Try again in ${Math.ceil(delayMs / 60_000)} minutes.`);
          }
          if (!changed && retries >= fault.retries)
            throw new CodeModeError(fault.code, `${fault.cause} ${fault.remedy}`);
          onProgress({ type: "retry", cause: fault.cause, delayMs });
          await sleep(delayMs, undefined, { signal }).catch(() => signal.throwIfAborted());
        }
      }
    },
  };
}
