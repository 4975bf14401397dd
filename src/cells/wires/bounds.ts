// The host checks its limits too, but a message far past them would end the link for every thread.
import { CodeModeError } from "../../base/errors.ts";
import { HOST_LIMITS, RESULT_TOO_LARGE, SOURCE_TOO_LARGE } from "../../protocol/host/limits.ts";
import { Batch } from "../../protocol/host/link.ts";
import type { Answer } from "../../protocol/host/wire.ts";
import type { CallId } from "../../protocol/ids.ts";
import type { CallResult } from "../host.ts";

const ERROR_CHARS = 1_000_000;

/** A UTF-16 unit is at most three bytes, so most text needs no measuring. */
export const isOver = (text: string, limit: number): boolean =>
  text.length * 3 > limit && Buffer.byteLength(text) > limit;

export function checkSource(source: string): void {
  if (isOver(source, HOST_LIMITS.sourceBytes)) throw new CodeModeError("limit_exceeded", SOURCE_TOO_LARGE);
}

/** Makes a session's `answer` method. The answers of one turn of the event loop reach `send` together. */
export function answerQueue(send: (answers: Answer[]) => void): (callId: CallId, result: CallResult) => void {
  const batch = new Batch(setImmediate, send);
  return (callId, result) => {
    if ("error" in result) batch.add({ callId, error: result.error.slice(0, ERROR_CHARS) }, result.error.length);
    else if (isOver(result.json, HOST_LIMITS.callResultBytes)) batch.add({ callId, error: RESULT_TOO_LARGE });
    else batch.add({ callId, json: result.json }, result.json.length);
  };
}
