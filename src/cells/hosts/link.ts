import { setTimeout as pause } from "node:timers/promises";
import { CodeModeError, messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { HostStatus } from "../../protocol/app/thread.ts";
import type { HostConnection, HostProvider } from "../host.ts";
import { type Lease, SharedConnection, type LeaseHolder } from "./shared-connection.ts";

const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 30_000;
/** A link that lasted this long was healthy, so its loss starts the backoff afresh. */
const HEALTHY_MS = 10_000;
/** How long work waits for a link that may come back, before it is told that there is no host. */
const GRACE_MS = 15_000;
/** A host that has never answered is more likely absent than restarting, so work waits only for this many tries. */
const FIRST_TRIES = 3;
/** The longest pause between two hosts that refuse a session. */
const LAST_REFUSAL_MS = 1000;
const SHUTTING_DOWN = "Code Mode is shutting down.";

/** Jitter keeps the owners of one restarted host from all coming back at once. */
function backoff(failures: number, longestMs: number): number {
  return Math.min(FIRST_RETRY_MS * 2 ** failures, longestMs) * (0.5 + Math.random() / 2);
}

/** The owner's connection to its host, which all threads share, made when first needed and made again when lost. */
export class HostLink {
  readonly #log: Log;
  readonly #listeners = new Set<() => void>();
  #provider: HostProvider;
  #status: HostStatus;
  /** Aborted when the provider's connection is given up on purpose. */
  #lifetime = new AbortController();
  /** The connection that new sessions open on. */
  #current: { shared: SharedConnection; since: number } | undefined;
  /** The current connection, and earlier ones to a full or draining host that still have sessions. */
  readonly #open = new Set<HostConnection>();
  #attempt: Promise<void> | undefined;
  #waiting: PromiseWithResolvers<SharedConnection> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;
  /** Until when, and for how many more tries, work waits for a connection before the host counts as unavailable. */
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
  connect(): Promise<SharedConnection> {
    if (this.#current) return Promise.resolve(this.#current.shared);
    if (this.#lifetime.signal.aborted) return Promise.reject(new CodeModeError("host_unavailable", SHUTTING_DOWN));
    const waiting = (this.#waiting ??= Promise.withResolvers());
    this.#tryNow();
    return waiting.promise;
  }

  /** Opens a session. If the host is full or draining, tries again on a new connection, for up to `GRACE_MS`. */
  async lease(holder: LeaseHolder): Promise<Lease> {
    const giveUpAt = Date.now() + GRACE_MS;
    for (let refusals = 0; ; refusals++) {
      const shared = await this.connect();
      const { signal } = this.#lifetime;
      // A wire knows only that it was closed, not why.
      const lost = (cause: CodeModeError): void => holder.lost(signal.aborted ? signal.reason : cause);
      try {
        return await shared.lease({ ...holder, lost });
      } catch (error) {
        if (!(error instanceof CodeModeError && error.code === "overloaded")) throw error;
        if (Date.now() > giveUpAt) throw new CodeModeError("host_unavailable", error.message);
        this.#reconnect(shared, error.message);
        await pause(backoff(refusals, LAST_REFUSAL_MS));
      }
    }
  }

  /** Ends the connection, and with it every session. The next one is made through `provider`. */
  async replace(provider: HostProvider): Promise<void> {
    if (this.#lifetime.signal.aborted) return;
    const isSame = provider.name === this.#provider.name;
    const ended = this.#end(isSame ? "The host was restarted." : "The setting for the host was changed.");
    this.#lifetime = new AbortController();
    this.#provider = provider;
    this.#failures = 0;
    this.#setStatus("idle");
    if (this.#waiting) this.#tryNow();
    await ended;
  }

  close(): Promise<void> {
    this.#refuseWaiting(SHUTTING_DOWN);
    return this.#end(SHUTTING_DOWN);
  }

  async #end(why: string): Promise<void> {
    const attempt = this.#attempt;
    this.#current = this.#attempt = undefined;
    this.#lifetime.abort(new CodeModeError("host_lost", why));
    clearTimeout(this.#retry);
    await Promise.all([...Array.from(this.#open, (connection) => connection.close()), attempt]);
  }

  #tryNow(): void {
    clearTimeout(this.#retry);
    this.#attempt ??= this.#try(this.#lifetime.signal);
  }

  #tryLater(): void {
    this.#retry = setTimeout(() => this.#tryNow(), backoff(this.#failures++, LAST_RETRY_MS));
  }

  async #try(lifetime: AbortSignal): Promise<void> {
    // A retry keeps showing why the host is unavailable.
    if (this.#status.state === "idle") {
      this.#grace = { endsAt: Date.now() + GRACE_MS, tries: FIRST_TRIES };
      this.#setStatus("connecting");
    }
    let connection: HostConnection;
    try {
      connection = await this.#provider.connect(lifetime);
    } catch (error) {
      if (!lifetime.aborted) this.#failed(error);
      return;
    }
    if (lifetime.aborted) await connection.close();
    else this.#connected(connection);
  }

  #connected(connection: HostConnection): void {
    const shared = new SharedConnection(connection);
    this.#attempt = undefined;
    this.#current = { shared, since: Date.now() };
    this.#open.add(connection);
    this.#log.info(`Connected to the host (${this.#provider.name}).`);
    this.#setStatus("ready");
    this.#waiting?.resolve(shared);
    this.#waiting = undefined;

    void connection.draining.then(() => this.#reconnect(shared, "The host is shutting down."));
    void connection.ended.then((cause) => {
      this.#open.delete(connection);
      this.#reconnect(shared, cause.message);
    });
  }

  /** Stops opening sessions on this connection and makes a new one, which a load balancer may route to another host. */
  #reconnect(shared: SharedConnection, why: string): void {
    if (this.#current?.shared !== shared) return;
    if (Date.now() - this.#current.since > HEALTHY_MS) this.#failures = 0;
    this.#log.warn(why);
    this.#current = undefined;
    this.#grace = { endsAt: Date.now() + GRACE_MS, tries: Infinity };
    this.#setStatus("connecting", why);
    this.#tryLater();
    shared.retire();
  }

  #failed(error: unknown): void {
    const detail = messageOf(error);
    const transient = error instanceof CodeModeError && error.code === "host_lost";
    this.#attempt = undefined;
    if (detail !== this.#status.detail) this.#log.warn(detail);
    if (transient && --this.#grace.tries > 0 && Date.now() < this.#grace.endsAt) {
      // Work may be waiting, so the retries stay close together until the grace period is over.
      this.#failures = Math.min(this.#failures, 3);
      this.#setStatus("connecting", detail);
    } else {
      this.#setStatus("unavailable", detail);
      this.#refuseWaiting(detail);
    }
    if (transient) this.#tryLater();
  }

  #refuseWaiting(cause: string): void {
    this.#waiting?.reject(new CodeModeError("host_unavailable", cause));
    this.#waiting = undefined;
  }

  #setStatus(state: HostStatus["state"], detail: string | null = null): void {
    const { name } = this.#provider;
    if (name === this.#status.name && state === this.#status.state && detail === this.#status.detail) return;
    this.#status = { name, state, detail };
    for (const listener of this.#listeners) listener();
  }
}
