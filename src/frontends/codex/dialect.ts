import type { AppScope } from "../../agent/app-scope.ts";
import type { ListEvent } from "../../protocol/app/events.ts";
import { type AppNotification, type AppRequest, isThreadEvent } from "../../protocol/app/methods.ts";
import { threadSettings } from "../../protocol/app/thread-options.ts";
import type { ThreadId } from "../../protocol/ids.ts";
import type { ClientConnection, Dialect } from "../../server/connection.ts";
import { Attachment } from "./subscription.ts";
import { Client } from "./client.ts";
import { startupMethods } from "./startup.ts";
import { threadMethods, toThread } from "./thread-methods.ts";
import { turnMethods } from "./turn-methods.ts";

/** Serves a client of Codex's app server, by way of our own requests and events. */
export class CodexDialect implements Dialect {
  readonly methods: Dialect["methods"];
  readonly #app: AppScope;
  readonly #client: Client;
  readonly #attachments = new Map<ThreadId, Attachment>();

  constructor(connection: ClientConnection, app: AppScope) {
    this.#app = app;
    const client = (this.#client = new Client(connection));
    const context = { app, client, within: this.#within.bind(this) };
    this.methods = new Map(
      Object.entries({ ...startupMethods(context), ...threadMethods(context), ...turnMethods(context) }),
    );
  }

  notify(notification: AppNotification): void {
    const { method, params } = notification;
    const threadId = "threadId" in params ? params.threadId : "thread" in params ? params.thread.id : undefined;
    const attachment = threadId && this.#attachments.get(threadId);
    if (!attachment) return isThreadEvent(notification) ? undefined : this.#announce(notification);
    // We announce a thread with its first item, and this client has known of it since it started it.
    if (method !== "thread/started") attachment.notify(notification);
  }

  /** Takes the client's answer to a request of ours. Returns whether there is one with that id. */
  answered(id: AppRequest["id"], answer: unknown): boolean {
    return this.#attachments.values().some((attachment) => attachment.answered(id, answer));
  }

  /** An attachment that the work leaves closed is forgotten. */
  async #within<Result>(threadId: ThreadId, work: (attachment: Attachment) => Promise<Result>): Promise<Result> {
    const ports = {
      settings: this.#app.userSettings,
      resolveModel: this.#app.resolveModel,
      client: this.#client,
      announce: (event: ListEvent) => this.#announce(event),
    };
    const attachment = this.#attachments.get(threadId) ?? new Attachment(ports, threadId);
    this.#attachments.set(threadId, attachment);
    try {
      return await attachment.answering(() => work(attachment));
    } finally {
      attachment.later(() => !attachment.isOpen && this.#attachments.delete(threadId));
    }
  }

  #announce({ method, params }: ListEvent): void {
    switch (method) {
      case "thread/started":
        return this.#client.tell(method, {
          thread: toThread(params.thread, threadSettings(this.#app.userSettings(), {})),
        });
      case "thread/status/changed":
      case "thread/deleted":
        return this.#client.tell(method, params);
      case "thread/updated": {
        const { id: threadId, name, archived } = params.thread;
        if (archived) return this.#client.tell("thread/archived", { threadId });
        return this.#client.tell("thread/name/updated", { threadId, threadName: name });
      }
      default:
    }
  }
}
