import { HOST_LIMITS, RESULT_TOO_LARGE } from "../../src/protocol/host/limits.ts";
import type { ToolDefinition } from "./catalog.ts";

export interface ToolCall<Tool extends ToolDefinition = ToolDefinition> {
  /** 1, 2, 3… in the session. */
  id: number;
  cellId: string;
  /** 1, 2, 3… in the cell, in the order that the calls reach the listener. */
  sequence: number;
  tool: Tool;
  /** Absent for a call with no argument. */
  inputJson: string | undefined;
}

/** `json` reaches the cell unparsed. If it is not JSON, the call rejects there. */
export type CallResult = { json: string } | { error: string };

export interface CallListener<Tool extends ToolDefinition> {
  /** The listener may answer the call synchronously. */
  called(call: ToolCall<Tool>): void;
  /** The call was sent and not answered, and its cell has ended. */
  callCancelled(id: number): void;
}

/** The cell that made a call. */
export interface Caller {
  /** The sequence of its last call that reached the listener, or 0. */
  lastSequence: number;
  addText(sequence: number, text: string): Promise<void>;
  settle(sequence: number, result: CallResult): void;
}

type Unsent<Tool extends ToolDefinition> = Omit<ToolCall<Tool>, "id">;

function withinLimit(result: CallResult): CallResult {
  const limit = HOST_LIMITS.callResultBytes;
  const text = "json" in result ? result.json : result.error;
  if (text.length * 3 <= limit || Buffer.byteLength(text) <= limit) return result;
  return { error: RESULT_TOO_LARGE };
}

/** A session's tool calls. At most `maxOpen` are unanswered at a time, and the rest are queued. */
export class Calls<Tool extends ToolDefinition> {
  readonly maxOpen: number;
  readonly #listener: CallListener<Tool>;
  readonly #open = new Map<number, { caller: Caller; sequence: number; textChars: number }>();
  readonly #waiting = new Map<Unsent<Tool>, Caller>();
  #lastId = 0;
  #sending = false;

  constructor(maxOpen: number, listener: CallListener<Tool>) {
    this.maxOpen = maxOpen;
    this.#listener = listener;
  }

  add(caller: Caller, call: Unsent<Tool>): void {
    this.#waiting.set(call, caller);
    this.#sendWaiting();
  }

  /** False if the session never issued this id. A repeat, or the answer to a cancelled call, is ignored. */
  answer(id: number, result: CallResult): boolean {
    const call = this.#open.get(id);
    if (!call) return Number.isInteger(id) && id >= 1 && id <= this.#lastId;
    this.#open.delete(id);
    call.caller.settle(call.sequence, withinLimit(result));
    this.#sendWaiting();
    return true;
  }

  async answerText(id: number, text: string): Promise<void> {
    const call = this.#open.get(id);
    if (!call) return;
    if ((call.textChars += text.length) > HOST_LIMITS.callResultBytes) this.answer(id, { error: RESULT_TOO_LARGE });
    else await call.caller.addText(call.sequence, text);
  }

  cancel(caller: Caller): void {
    for (const [call, owner] of this.#waiting) if (owner === caller) this.#waiting.delete(call);
    for (const [id, call] of this.#open) {
      if (call.caller !== caller) continue;
      this.#open.delete(id);
      this.#listener.callCancelled(id);
    }
    this.#sendWaiting();
  }

  /** For a closing session: otherwise cancelling one cell's calls would make room to send another's queued ones. */
  dropWaiting(): void {
    this.#waiting.clear();
  }

  #sendWaiting(): void {
    // A listener that answers synchronously re-enters this method, while the loop below is still running.
    if (this.#sending || this.#waiting.size === 0) return;
    this.#sending = true;
    try {
      for (const [call, caller] of this.#waiting) {
        if (this.#open.size >= this.maxOpen) break;
        this.#waiting.delete(call);
        const { cellId, sequence, tool, inputJson } = call;
        this.#open.set(++this.#lastId, { caller, sequence, textChars: 0 });
        caller.lastSequence = sequence;
        this.#listener.called({ id: this.#lastId, cellId, sequence, tool, inputJson });
      }
    } finally {
      this.#sending = false;
    }
  }
}
