import type { EventSink } from "../../protocol/app/events.ts";
import type { TurnId } from "../../protocol/ids.ts";

/** What hooks need of a thread's recorder. */
export interface HookRecorder extends EventSink {
  readonly currentTurn: TurnId | null;
  /** Tells the person. */
  notice(level: "info" | "warning", text: string, turnId: TurnId | null): void;
  /** Tells the model, with its next request. */
  record(note: { type: "note"; topic?: string; text: string }): void;
}

export interface HookThread {
  recorder: HookRecorder;
  /** `isWaiting`: whether the model has yet to get the note with that topic. */
  contents: { history: { messages: readonly unknown[]; isWaiting(topic: string): boolean } };
}
