import type { MessageInitShape } from "@bufbuild/protobuf";
import type * as codex from "../../protocol/host/proto/codex_pb.ts";
import type { StoreChunk } from "../../protocol/host/store.ts";
import type { Answer } from "../../protocol/host/wire.ts";

export type ExecuteInit = MessageInitShape<typeof codex.ExecuteRequestSchema> & { source: string };
export type WaitInit = MessageInitShape<typeof codex.WaitRequestSchema>;

/** A day, so that the host never yields on time alone. The owner runs its own timers, and flushes to get a yield. */
export const YIELD_TIME_MS = 86_400_000n;

export interface Watched {
  outcome: codex.ExecutionOutcome;
  /** Undefined if the host does not say. */
  byCell?: boolean;
  /** How many notifications the session had sent by then, if the host says. */
  notifications?: number;
}

export interface SessionStreamListener {
  event(event: codex.SessionEvent["event"]): void;
  commit(executionId: string, chunk: StoreChunk): void;
}

/** The calls that differ between our host and one that has only Codex's service. Each rejects with its status. */
export interface GrpcService {
  /** Opens a session. Resolves when its stream ends. */
  openSession(listener: SessionStreamListener): Promise<void>;
  /** Undefined if the stream ended with no outcome. */
  execute(request: ExecuteInit, started: (hostCellId: string) => void): Promise<Watched | undefined>;
  /** Undefined if the host has no such cell. */
  wait(request: WaitInit): Promise<Watched | undefined>;
  answer(sessionId: string, answers: Answer[]): Promise<unknown>;
  restore(sessionId: string, chunk: StoreChunk): Promise<unknown>;
}

export function toCompletion(
  sessionId: string,
  answer: Answer,
): MessageInitShape<typeof codex.CompleteToolCallRequestSchema> {
  return {
    sessionId,
    invocationId: answer.callId,
    outcome:
      "json" in answer
        ? { case: "succeeded", value: { outputJson: Buffer.from(answer.json) } }
        : { case: "failed", value: { message: answer.error } },
  };
}
