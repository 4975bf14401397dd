import { CodeModeError } from "../../src/base/errors.ts";
import type { EditorAnswers, EditorMethod, EditorParams } from "../../src/protocol/app/editor-requests.ts";
import type { EditorAnswer, FromSidebar } from "../../src/protocol/app/sidebar.ts";

/** Sends requests from the page to the extension, and matches the answers to them. */
export class EditorLink {
  readonly #post: (message: FromSidebar) => void;
  readonly #pending = new Map<string, PromiseWithResolvers<unknown>>();

  constructor(post: (message: FromSidebar) => void) {
    this.#post = post;
  }

  ask<Method extends EditorMethod>(method: Method, params: EditorParams<Method>): Promise<EditorAnswers[Method]> {
    // A picker may outlive the page that opened it, and its answer must not match a request of the next page.
    const id = crypto.randomUUID();
    const answer = Promise.withResolvers<unknown>();
    this.#pending.set(id, answer);
    this.#post({ type: "ask", id, method, params });
    return answer.promise as Promise<EditorAnswers[Method]>;
  }

  receive(message: EditorAnswer): void {
    const answer = this.#pending.get(message.id);
    this.#pending.delete(message.id);
    if ("failure" in message) answer?.reject(new CodeModeError(message.failure.code, message.failure.message));
    else answer?.resolve(message.result);
  }
}
