import { CodeModeError } from "../../base/errors.ts";
import type { AppMethod, AppNotification, AppParams, AppRequest, AppResult, ServerMessage } from "./methods.ts";

type Listener = (notifications: AppNotification[]) => void;
type EachListener = (notification: AppNotification) => void;

/** The client end of the app protocol, over any channel that keeps order. */
export class AppClient {
  readonly #send: (request: AppRequest) => void;
  readonly #pending = new Map<AppRequest["id"], PromiseWithResolvers<unknown>>();
  readonly #listeners = new Set<Listener>();
  readonly #eachListeners = new Set<EachListener>();
  #lastId = 0;

  constructor(send: (request: AppRequest) => void) {
    this.#send = send;
  }

  /** Rejects with a `CodeModeError` whose message is fit to show. */
  request<Method extends AppMethod>(method: Method, params: AppParams<Method>): Promise<AppResult<Method>> {
    const answer = Promise.withResolvers<unknown>();
    this.#pending.set(++this.#lastId, answer);
    this.#send({ id: this.#lastId, method, params });
    return answer.promise as Promise<AppResult<Method>>;
  }

  /** Returns the function that stops listening. */
  listen(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** All such listeners hear of one notification before any hears of the next, so what they print stays in order. */
  listenToEach(listener: EachListener): () => void {
    this.#eachListeners.add(listener);
    return () => this.#eachListeners.delete(listener);
  }

  /** Takes one batch from the server. */
  receive(messages: readonly ServerMessage[]): void {
    const notifications: AppNotification[] = [];
    for (const message of messages) {
      if ("method" in message) {
        notifications.push(message);
        continue;
      }
      const answer = this.#pending.get(message.id);
      this.#pending.delete(message.id);
      if ("error" in message) answer?.reject(new CodeModeError(message.error.data.code, message.error.message));
      else answer?.resolve(message.result);
    }
    for (const notification of notifications) for (const listener of this.#eachListeners) listener(notification);
    if (notifications.length > 0) for (const listener of this.#listeners) listener(notifications);
  }
}
