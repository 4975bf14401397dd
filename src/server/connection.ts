import { CodeModeError, type ErrorCode, failureOf, invalid, parseInput } from "../base/errors.ts";
import { Limiter } from "../base/limiter.ts";
import type { Log } from "../base/log.ts";
import type { ListEvent, NumberedEvent } from "../protocol/app/events.ts";
import { keepCellOutput } from "../protocol/app/kept-output.ts";
import {
  APP_METHODS,
  type AppMethod,
  type AppNotification,
  type AppParams,
  AppRequest,
  type AppResult,
  type ClientCapabilities,
  type ServerMessage,
} from "../protocol/app/methods.ts";
import { MIB } from "../protocol/host/limits.ts";
import type { ThreadId } from "../protocol/ids.ts";

/** Further requests wait, in their order of arrival. */
const MAX_RUNNING_REQUESTS = 128;
/** Past either, a request is answered with "overloaded". */
const MAX_OPEN = { requests: 20_000, chars: 128 * MIB };

/** The JSON-RPC error codes that Codex uses. Our own error code goes in `data.code`. */
const RPC_CODES: Partial<Record<ErrorCode, number>> = { overloaded: -32001, internal: -32603 };
const INVALID_REQUEST = -32600;

/** A handler whose result has no fields returns nothing. */
type Returned<Result> = Result extends Record<string, never> ? void : Result;

export type Handlers = {
  [Method in AppMethod]: (
    params: AppParams<Method>,
    client: ClientConnection,
  ) => Returned<AppResult<Method>> | Promise<Returned<AppResult<Method>>>;
};

/** Translates for a client that speaks another protocol, such as Codex's. */
export interface Dialect {
  /** The requests that it serves in its own way. All others are served as usual. */
  readonly methods: ReadonlyMap<string, (params: unknown) => unknown>;
  notify(notification: AppNotification): void;
  /** Takes the client's answer to a request of ours. Returns whether there is one with that id. */
  answered(id: AppRequest["id"], answer: unknown): boolean;
}

/** Carries messages to one client. */
export interface Transport {
  send(messages: ServerMessage[]): void;
  /** Backpressure: while too many responses are unread, a promise that resolves when the client catches up. */
  congestion?: (() => Promise<void> | undefined) | undefined;
}

interface ConnectionOptions {
  handlers: Handlers;
  log: Log;
  /** The threads that this client uses may have changed. */
  threadsInUseChanged(): void;
  closed(): void;
}

/** An event as a client gets it unless it asks for `wholeOutput`. */
export function clipped(event: NumberedEvent): NumberedEvent {
  if (event.method !== "item/cell/outputDelta") return event;
  return { ...event, params: { ...event.params, output: keepCellOutput(event.params.output) } };
}

/** One client of the app protocol. */
export class ClientConnection {
  /** Set by `initialize`. */
  capabilities: ClientCapabilities | undefined;
  dialect: Dialect | undefined;
  readonly subscriptions = new Set<ThreadId>();
  readonly #transport: Transport;
  readonly #options: ConnectionOptions;
  readonly #slots = new Limiter(MAX_RUNNING_REQUESTS);
  readonly #closing = new AbortController();
  readonly #unanswered = new Set<Promise<void>>();
  /** The parameters of the requests that are being served. */
  readonly #running = new Set<{ threadId?: unknown }>();
  #openChars = 0;
  #outbox: ServerMessage[] = [];

  constructor(transport: Transport, options: ConnectionOptions) {
    this.#transport = transport;
    this.#options = options;
  }

  /** Every request gets one answer. Anything else, such as the `initialized` notification, needs none. */
  receive(message: unknown, chars = 0): void {
    const { data: request } = AppRequest.safeParse(message);
    if (!request || this.#closing.signal.aborted) return;
    const answered = this.#answer(request, chars).then(() => void this.#unanswered.delete(answered));
    this.#unanswered.add(answered);
  }

  /** Serves a request in our own shapes, on this client's behalf. */
  async call<Method extends AppMethod>(method: Method, params: unknown): Promise<AppResult<Method>> {
    const parsed = parseInput(APP_METHODS[method].params, params, `parameters for ${method}`);
    // The schema and the handler were both chosen by `method`, which the compiler cannot follow.
    return ((await this.#options.handlers[method](parsed as never, this)) ?? {}) as AppResult<Method>;
  }

  /** Resolves once every request so far has been answered. */
  async settled(): Promise<void> {
    await Promise.all(this.#unanswered);
  }

  close(): void {
    this.#closing.abort();
    this.#options.closed();
  }

  uses(threadId: ThreadId): boolean {
    return this.subscriptions.has(threadId) || this.#running.values().some((params) => params.threadId === threadId);
  }

  /** Takes events of one thread. */
  publish(events: readonly NumberedEvent[], isOfAgent = false): void {
    const threadId = events[0]?.params.threadId;
    if (!threadId || !((this.capabilities?.allThreads && !isOfAgent) || this.subscriptions.has(threadId))) return;
    for (const event of events) this.#notify(this.capabilities?.wholeOutput ? event : clipped(event));
  }

  announce(event: ListEvent): void {
    if (this.capabilities) this.#notify(event);
  }

  /** Sends in a microtask, to batch messages and so that an in-process client cannot call back in mid-change. */
  post(message: ServerMessage): void {
    if (this.#outbox.push(message) > 1) return;
    queueMicrotask(() => {
      const messages = this.#outbox.splice(0);
      if (!this.#closing.signal.aborted) this.#transport.send(messages);
    });
  }

  #notify(notification: AppNotification): void {
    if (this.dialect) this.dialect.notify(notification);
    else this.post(notification);
  }

  async #answer(request: AppRequest, chars: number): Promise<void> {
    this.#openChars += chars;
    try {
      if (this.#unanswered.size >= MAX_OPEN.requests || this.#openChars > MAX_OPEN.chars)
        throw new CodeModeError("overloaded", "Too many requests are open already. Try again later.");
      this.post({ id: request.id, result: await this.#slots.run(() => this.#serve(request), this.#closing.signal) });
    } catch (error) {
      if (this.#closing.signal.aborted) return;
      const { code, message } = failureOf(error);
      if (code === "internal")
        this.#options.log.error(`${request.method} failed: ${error instanceof Error ? error.stack : message}`);
      this.post({ id: request.id, error: { code: RPC_CODES[code] ?? INVALID_REQUEST, message, data: { code } } });
    }
    this.#openChars -= chars;
    this.#options.threadsInUseChanged();
  }

  async #serve({ method, params }: AppRequest): Promise<unknown> {
    const congestion = this.#transport.congestion?.();
    if (congestion) await congestion;
    if ((method === "initialize") === (this.capabilities !== undefined))
      throw invalid("Send initialize first, and only once.");
    const translated = this.dialect?.methods.get(method);
    if (!translated && !Object.hasOwn(APP_METHODS, method))
      throw invalid(`There is no method ${method.slice(0, 200)}.`);
    const given = params ?? {};
    this.#running.add(given);
    try {
      return await (translated ? translated(given) : this.call(method as AppMethod, given));
    } finally {
      this.#running.delete(given);
    }
  }
}
