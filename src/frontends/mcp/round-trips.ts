import { randomUUID } from "node:crypto";
import type { ToolResult } from "../../cells/code-tools.ts";
import type { Question } from "./questions.ts";

/** A call that has been answered with a question, and that the client will send again with the reply. */
interface PausedCall {
  result: Promise<ToolResult>;
  cancel: AbortController;
  question: Question;
}

export type Round = { result: ToolResult } | { state: string; question: Question };

/**
 * Questions for a client on MCP 2026-07-28 or later, where a server sends no requests. A call is answered with the
 * question instead, while its cell waits in place. A question that comes between calls goes out with the next.
 */
export class RoundTrips {
  readonly #unasked: Question[] = [];
  readonly #paused = new Map<string, PausedCall>();
  #arrival = Promise.withResolvers<undefined>();

  add(question: Question): void {
    this.#unasked.push(question);
    this.#arrival.resolve(undefined);
    this.#arrival = Promise.withResolvers();
  }

  start(call: (signal: AbortSignal) => Promise<ToolResult>, signal: AbortSignal): Promise<Round> {
    const cancel = new AbortController();
    return this.#untilQuestion(call(cancel.signal), cancel, signal);
  }

  /** Undefined if no call is paused under `state`. */
  async resume(state: string, reply: unknown, signal: AbortSignal): Promise<Round | undefined> {
    const paused = this.#paused.get(state);
    if (!paused) return undefined;
    this.#paused.delete(state);
    await paused.question.answer(reply);
    return this.#untilQuestion(paused.result, paused.cancel, signal);
  }

  async #untilQuestion(result: Promise<ToolResult>, cancel: AbortController, signal: AbortSignal): Promise<Round> {
    if (signal.aborted) cancel.abort();
    signal.addEventListener("abort", () => cancel.abort());
    for (;;) {
      const question = signal.aborted ? undefined : this.#unasked.shift();
      if (question?.withdrawn.aborted) continue;
      if (question) {
        const state = randomUUID();
        this.#paused.set(state, { result, cancel, question });
        return { state, question };
      }
      const ended = await Promise.race([result, this.#arrival.promise]);
      if (ended) return { result: ended };
    }
  }
}
