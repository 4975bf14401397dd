import { CodeModeError, messageOf } from "../protocol/errors.ts";
import type { Log } from "../protocol/log.ts";
import type { HostStatus } from "../protocol/thread.ts";
import type { HostConnection, HostProvider } from "./host.ts";

const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 30_000;
/** A link that lasted this long was healthy, so its loss starts the backoff afresh. */
const HEALTHY_MS = 10_000;
/** How long work waits for a link that may come back, before it is told that there is no host. */
const GRACE_MS = 15_000;
/** A host that has never answered is more likely absent than away, so work waits only for this many tries. */
const FIRST_TRIES = 3;

/** The owner's one connection to its host, made when first needed and made again when lost. */
export class HostLink {
  readonly #log: Log;
  readonly #listeners = new Set<() => void>();
  #provider: HostProvider;
  #status: HostStatus;
  /** Aborted when the provider's connection is given up on purpose. */
  #life = new AbortController();
  #connection: HostConnection | undefined;
  #attempt: Promise<void> | undefined;
  #waiting: PromiseWithResolvers<HostConnection> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;
  #grace = { endsAt: 0, tries: 0 };

  constructor(provider: HostProvider, log: Log) {
    this.#provider = provider;
    this.#log = log;
    this.#status = { name: provider.name, state: "idle", detail: null };
  }

  get status(): HostStatus {
    return this.#status;
  }

  /** Returns the function that stops listening. */
  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** The open connection, or a new attempt at one. Rejects with `host_unavailable`. */
  connect(): Promise<HostConnection> {
    if (this.#connection) return Promise.resolve(this.#connection);
    if (this.#life.signal.aborted)
      return Promise.reject(new CodeModeError("host_unavailable", "Code Mode is shutting down."));
    const waiting = (this.#waiting ??= Promise.withResolvers());
    this.#tryNow();
    return waiting.promise;
  }

  /** Ends the connection, and with it every session. The next one is made through `provider`. */
  async replace(provider: HostProvider): Promise<void> {
    if (this.#life.signal.aborted) return;
    const ended = this.#end();
    this.#life = new AbortController();
    this.#provider = provider;
    this.#failures = 0;
    this.#show("idle");
    if (this.#waiting) this.#tryNow();
    await ended;
  }

  close(): Promise<void> {
    this.#refuseWaiting("Code Mode is shutting down.");
    return this.#end();
  }

  async #end(): Promise<void> {
    const [connection, attempt] = [this.#connection, this.#attempt];
    this.#connection = this.#attempt = undefined;
    this.#life.abort();
    clearTimeout(this.#retry);
    await Promise.all([connection?.close(), attempt]);
  }

  #tryNow(): void {
    clearTimeout(this.#retry);
    this.#attempt ??= this.#try(this.#life.signal);
  }

  #tryLater(): void {
    const ceiling = Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LAST_RETRY_MS);
    // Jitter keeps the owners of one restarted host from all coming back at once.
    this.#retry = setTimeout(() => this.#tryNow(), ceiling * (0.5 + Math.random() / 2));
  }

  async #try(life: AbortSignal): Promise<void> {
    // A retry keeps showing why the host is unavailable.
    if (this.#status.state === "idle") {
      this.#grace = { endsAt: Date.now() + GRACE_MS, tries: FIRST_TRIES };
      this.#show("connecting");
    }
    let connection: HostConnection;
    try {
      connection = await this.#provider.connect(life);
    } catch (error) {
      if (!life.aborted) this.#failed(error);
      return;
    }
    if (life.aborted) await connection.close();
    else this.#connected(connection, life);
  }

  #connected(connection: HostConnection, life: AbortSignal): void {
    const since = Date.now();
    this.#attempt = undefined;
    this.#connection = connection;
    this.#log.info(`Connected to the host (${this.#provider.name}).`);
    this.#show("ready");
    this.#waiting?.resolve(connection);
    this.#waiting = undefined;

    void connection.ended.then((cause) => {
      if (life.aborted) return;
      this.#log.warn(cause.message);
      this.#connection = undefined;
      this.#grace = { endsAt: Date.now() + GRACE_MS, tries: Infinity };
      if (Date.now() - since > HEALTHY_MS) this.#failures = 0;
      this.#show("connecting", cause.message);
      this.#tryLater();
    });
  }

  #failed(error: unknown): void {
    const detail = messageOf(error);
    const mayPass = error instanceof CodeModeError && error.code === "host_lost";
    this.#attempt = undefined;
    if (detail !== this.#status.detail) this.#log.warn(detail);
    if (mayPass && --this.#grace.tries > 0 && Date.now() < this.#grace.endsAt) {
      // Work may be waiting, so the retries stay close together until the grace is over.
      this.#failures = Math.min(this.#failures, 3);
      this.#show("connecting", detail);
    } else {
      this.#show("unavailable", detail);
      this.#refuseWaiting(detail);
    }
    if (mayPass) this.#tryLater();
  }

  #refuseWaiting(cause: string): void {
    this.#waiting?.reject(new CodeModeError("host_unavailable", cause));
    this.#waiting = undefined;
  }

  #show(state: HostStatus["state"], detail: string | null = null): void {
    const { name } = this.#provider;
    if (name === this.#status.name && state === this.#status.state && detail === this.#status.detail) return;
    this.#status = { name, state, detail };
    for (const listener of this.#listeners) listener();
  }
}
