/** A timer that can be held. It starts out held. */
export class Countdown {
  readonly #fullMs: number;
  readonly #expire: () => void;
  #leftMs: number;
  #running: { since: number; timer: NodeJS.Timeout } | undefined;

  constructor(ms: number, expire: () => void) {
    this.#fullMs = this.#leftMs = ms;
    this.#expire = expire;
  }

  run(): void {
    this.#running ??= { since: performance.now(), timer: setTimeout(this.#expire, this.#leftMs) };
  }

  hold(): void {
    if (!this.#running) return;
    clearTimeout(this.#running.timer);
    this.#leftMs = Math.max(0, this.#leftMs - (performance.now() - this.#running.since));
    this.#running = undefined;
  }

  /** Holds it, with the full time left. */
  rewind(): void {
    this.hold();
    this.#leftMs = this.#fullMs;
  }
}
