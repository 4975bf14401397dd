/** A timer that can be paused. It starts out paused. */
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

  pause(): void {
    if (!this.#running) return;
    clearTimeout(this.#running.timer);
    this.#leftMs = Math.max(0, this.#leftMs - (performance.now() - this.#running.since));
    this.#running = undefined;
  }

  /** Pauses it, with the full time left. */
  reset(): void {
    this.pause();
    this.#leftMs = this.#fullMs;
  }
}
