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

/** One cell's calls. */
interface Share<Tool extends ToolDefinition> {
  open: number;
  waiting: Set<Unsent<Tool>>;
}

/**
 * A session's tool calls. At most `maxOpen` are unanswered at a time, and the rest are queued. Past that, each cell may
 * still have `assured` open: the calls that fill the session may be waiting for this cell, as those to a saved cell do.
 */
export class Calls<Tool extends ToolDefinition> {
  readonly maxOpen: number;
  readonly #assured: number;
  readonly #listener: CallListener<Tool>;
  readonly #open = new Map<number, { caller: Caller; sequence: number; textChars: number }>();
  readonly #waiting = new Map<Unsent<Tool>, Caller>();
  readonly #shares = new Map<Caller, Share<Tool>>();
  /** The cells whose assured calls may have room, or more to send. */
  readonly #changed = new Set<Caller>();
  #lastId = 0;
  #sending = false;

  constructor(maxOpen: number, assured: number, listener: CallListener<Tool>) {
    this.maxOpen = maxOpen;
    this.#assured = assured;
    this.#listener = listener;
  }

  add(caller: Caller, call: Unsent<Tool>): void {
    this.#waiting.set(call, caller);
    this.#shareOf(caller).waiting.add(call);
    this.#changed.add(caller);
    this.#sendWaiting();
  }

  /** False if the session never issued this id. A repeat, or the answer to a cancelled call, is ignored. */
  answer(id: number, result: CallResult): boolean {
    const call = this.#open.get(id);
    if (!call) return Number.isInteger(id) && id >= 1 && id <= this.#lastId;
    this.#open.delete(id);
    this.#shareOf(call.caller).open--;
    this.#changed.add(call.caller);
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
    for (const call of this.#shares.get(caller)?.waiting ?? []) this.#waiting.delete(call);
    this.#shares.delete(caller);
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
    this.#shares.clear();
  }

  #shareOf(caller: Caller): Share<Tool> {
    const share = this.#shares.get(caller) ?? { open: 0, waiting: new Set() };
    this.#shares.set(caller, share);
    return share;
  }

  /** The next call that may be sent, if there is one. */
  #next(): [Unsent<Tool>, Caller] | undefined {
    if (this.#open.size < this.maxOpen) return this.#waiting.entries().next().value;
    for (const caller of this.#changed) {
      const share = this.#shares.get(caller);
      const [call] = share && share.open < this.#assured ? share.waiting : [];
      if (call) return [call, caller];
      this.#changed.delete(caller);
    }
    return undefined;
  }

  #sendWaiting(): void {
    // A listener that answers synchronously re-enters this method, while the loop below is still running.
    if (this.#sending) return;
    this.#sending = true;
    try {
      for (let next = this.#next(); next; next = this.#next()) this.#send(...next);
    } finally {
      this.#changed.clear();
      this.#sending = false;
    }
  }

  #send(call: Unsent<Tool>, caller: Caller): void {
    const share = this.#shareOf(caller);
    this.#waiting.delete(call);
    share.waiting.delete(call);
    share.open++;
    const { cellId, sequence, tool, inputJson } = call;
    this.#open.set(++this.#lastId, { caller, sequence, textChars: 0 });
    caller.lastSequence = sequence;
    this.#listener.called({ id: this.#lastId, cellId, sequence, tool, inputJson });
  }
}
