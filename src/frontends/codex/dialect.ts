import type { AppScope } from "../../agent/app-scope.ts";
import type { ListEvent } from "../../protocol/app/events.ts";
import { type AppNotification, type AppRequest, isThreadEvent } from "../../protocol/app/methods.ts";
import { threadSettings } from "../../protocol/app/thread-options.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { ClientConnection, Dialect } from "../../server/connection.ts";
import { type CodexClient, codexClient } from "./client.ts";
import { startupMethods } from "./startup.ts";
import { ThreadSubscription } from "./subscription.ts";
import { threadMethods, toThread } from "./thread-methods.ts";
import { turnMethods } from "./turn-methods.ts";

/** Serves a client of Codex's app server, by way of our own requests and events. */
export class CodexDialect implements Dialect {
  readonly methods: Dialect["methods"];
  readonly #app: AppScope;
  readonly #client: CodexClient;
  readonly #subscriptions = new Map<ThreadId, ThreadSubscription>();

  constructor(connection: ClientConnection, app: AppScope) {
    this.#app = app;
    const client = (this.#client = codexClient(connection));
    const withThread = this.#withThread.bind(this);
    this.methods = new Map(
      Object.entries({
        ...startupMethods(client, app),
        ...threadMethods(client, app, withThread),
        ...turnMethods(client, withThread),
      }),
    );
  }

  notify(notification: AppNotification): void {
    const { method, params } = notification;
    const threadId = "threadId" in params ? params.threadId : "thread" in params ? params.thread.id : undefined;
    const subscription = threadId && this.#subscriptions.get(threadId);
    if (!subscription) return isThreadEvent(notification) ? undefined : this.#announce(notification);
    // Our `thread/started` comes with a thread's first item, and a subscribed client already knows the thread.
    if (method !== "thread/started") subscription.notify(notification);
  }

  /** Takes the client's answer to a request of ours. Returns whether there is one with that id. */
  answered(id: AppRequest["id"], answer: unknown): boolean {
    return this.#subscriptions.values().some((subscription) => subscription.answered(id, answer));
  }

  /** Forgets the subscription afterwards if the work leaves it closed. */
  async #withThread<Result>(
    threadId: ThreadId,
    work: (subscription: ThreadSubscription) => Promise<Result>,
  ): Promise<Result> {
    const subscription =
      this.#subscriptions.get(threadId) ??
      new ThreadSubscription(threadId, this.#client, this.#app, (event) => this.#announce(event));
    this.#subscriptions.set(threadId, subscription);
    try {
      return await subscription.holdingNotifications(() => work(subscription));
    } finally {
      subscription.afterResponse(() => !subscription.isOpen && this.#subscriptions.delete(threadId));
    }
  }

  #announce({ method, params }: ListEvent): void {
    switch (method) {
      case "thread/started":
        return this.#client.notify(method, {
          thread: toThread(params.thread, threadSettings(this.#app.userSettings(), {})),
        });
      case "thread/status/changed":
      case "thread/deleted":
        return this.#client.notify(method, params);
      case "thread/updated": {
        const { id: threadId, name, archived } = params.thread;
        if (archived) return this.#client.notify("thread/archived", { threadId });
        return this.#client.notify("thread/name/updated", { threadId, threadName: name });
      }
      default:
    }
  }
}
