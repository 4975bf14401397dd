import {
  APP_METHODS,
  type AppMethod,
  type AppParams,
  AppRequest,
  type AppResult,
  type ClientCapabilities,
  type ServerMessage,
} from "../protocol/app.ts";
import { keepCellOutput } from "../protocol/clip.ts";
import { CodeModeError, type ErrorCode, failureOf, parseInput } from "../protocol/errors.ts";
import type { ListEvent, NumberedEvent } from "../protocol/events.ts";
import type { ThreadId } from "../protocol/ids.ts";
import type { Log } from "../protocol/log.ts";

const MAX_OPEN_REQUESTS = 1024;

/** Codex's numbers. `data.code` tells our errors apart. */
const RPC_CODES: Partial<Record<ErrorCode, number>> = { overloaded: -32001, internal: -32603 };
const INVALID_REQUEST = -32600;

export type Handlers = {
  [Method in AppMethod]: (
    params: AppParams<Method>,
    client: Connection,
  ) => AppResult<Method> | Promise<AppResult<Method>>;
};

export interface ConnectionPorts {
  handlers: Handlers;
  log: Log;
  send(messages: ServerMessage[]): void;
  /** The threads that this client uses may have changed. */
  usageChanged(): void;
  closed(): void;
}

/** One client of the app protocol. */
export class Connection {
  /** Set by `initialize`. */
  capabilities: ClientCapabilities | undefined;
  readonly subscriptions = new Set<ThreadId>();
  readonly #ports: ConnectionPorts;
  /** The thread, if any, that each unanswered request is about. */
  readonly #open = new Map<AppRequest, ThreadId | undefined>();
  #outbox: ServerMessage[] = [];
  #closed = false;

  constructor(ports: ConnectionPorts) {
    this.#ports = ports;
  }

  /** Every request gets one answer. Anything else, such as the `initialized` notification, needs none. */
  receive(message: unknown): void {
    const { data: request } = AppRequest.safeParse(message);
    if (request && !this.#closed) void this.#answer(request);
  }

  close(): void {
    this.#closed = true;
    this.#ports.closed();
  }

  uses(threadId: ThreadId): boolean {
    return this.subscriptions.has(threadId) || this.#open.values().some((id) => id === threadId);
  }

  /** Takes events of one thread. */
  publish(events: readonly NumberedEvent[]): void {
    const threadId = events[0]?.params.threadId;
    if (!threadId || !(this.capabilities?.allThreads || this.subscriptions.has(threadId))) return;
    for (const event of events) {
      if (event.method !== "item/cell/outputDelta" || this.capabilities?.wholeOutput) this.#post(event);
      else this.#post({ ...event, params: { ...event.params, output: keepCellOutput(event.params.output) } });
    }
  }

  announce(event: ListEvent): void {
    if (this.capabilities) this.#post(event);
  }

  async #answer(request: AppRequest): Promise<void> {
    try {
      this.#post({ id: request.id, result: await this.#dispatch(request) });
    } catch (error) {
      const { code, message } = failureOf(error);
      if (code === "internal")
        this.#ports.log.error(`${request.method} failed: ${error instanceof Error ? error.stack : message}`);
      this.#post({ id: request.id, error: { code: RPC_CODES[code] ?? INVALID_REQUEST, message, data: { code } } });
    }
    this.#open.delete(request);
    this.#ports.usageChanged();
  }

  #dispatch(request: AppRequest): unknown {
    if (!Object.hasOwn(APP_METHODS, request.method))
      throw new CodeModeError("invalid_input", `There is no method ${request.method}.`);
    const method = request.method as AppMethod;
    if ((method === "initialize") === (this.capabilities !== undefined)) {
      throw new CodeModeError("invalid_input", "Send initialize first, and only once.");
    }
    if (this.#open.size >= MAX_OPEN_REQUESTS) {
      throw new CodeModeError("overloaded", `${MAX_OPEN_REQUESTS} requests are open already. Try again later.`);
    }
    const params = parseInput(APP_METHODS[method].params, request.params ?? {}, `parameters for ${method}`);
    this.#open.set(request, "threadId" in params ? params.threadId : undefined);
    // The schema and the handler were both chosen by `method`, which the compiler cannot follow.
    return this.#ports.handlers[method](params as never, this);
  }

  /** Sending later batches messages, and keeps a client in this process from calling back in mid-change. */
  #post(message: ServerMessage): void {
    if (this.#outbox.push(message) > 1) return;
    queueMicrotask(() => {
      const messages = this.#outbox.splice(0);
      if (!this.#closed) this.#ports.send(messages);
    });
  }
}
