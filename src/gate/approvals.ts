import { randomUUID } from "node:crypto";
import type { Action, Approval, Decision } from "../protocol/approvals.ts";
import type { EventSink } from "../protocol/events.ts";
import type { RequestId } from "../protocol/ids.ts";

export type Answer = { approved: true } | { approved: false; reason: string | undefined };

/** What the person has allowed for the rest of the thread. */
export interface Grants {
  has(action: Action): boolean;
  add(action: Action): void;
}

interface Question {
  action: Action;
  settle(answer: Answer): void;
}

/** A thread's open questions. They have no timeout, and the first answer to each wins. */
export class Approvals {
  readonly #events: EventSink;
  readonly #grants: Grants;
  readonly #open = new Map<RequestId, Question>();

  constructor(events: EventSink, grants: Grants) {
    this.#events = events;
    this.#grants = grants;
  }

  isGranted(action: Action): boolean {
    return this.#grants.has(action);
  }

  /** Rejects with the signal's reason, and withdraws the question, on abort. */
  ask(question: Omit<Approval, "requestId">, signal: AbortSignal): Promise<Answer> {
    signal.throwIfAborted();
    const requestId = randomUUID() as RequestId;
    const { promise, resolve, reject } = Promise.withResolvers<Answer>();
    const close = (): void => {
      signal.removeEventListener("abort", withdraw);
      this.#open.delete(requestId);
      this.#events.emit({ method: "serverRequest/resolved", params: { requestId } });
    };
    const withdraw = (): void => {
      close();
      reject(signal.reason);
    };
    const settle = (answer: Answer): void => {
      close();
      resolve(answer);
    };
    signal.addEventListener("abort", withdraw);
    this.#open.set(requestId, { action: question.action, settle });
    this.#events.emit({ method: "approval/requested", params: { approval: { requestId, ...question } } });
    return promise;
  }

  /** Returns false, and does nothing, if the question is no longer open. */
  answer(requestId: RequestId, decision: Decision, reason?: string): boolean {
    const question = this.#open.get(requestId);
    if (!question) return false;
    if (decision === "acceptForSession") {
      this.#grants.add(question.action);
      for (const other of this.#open.values()) if (this.#grants.has(other.action)) other.settle({ approved: true });
    } else {
      question.settle(decision === "accept" ? { approved: true } : { approved: false, reason });
    }
    return true;
  }
}
