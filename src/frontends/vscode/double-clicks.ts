/** The default on Windows and macOS. */
export const DOUBLE_CLICK_MS = 500;

/** Tells a double click by its timing. VS Code runs a button's command for each click, and does not say which it is. */
export class DoubleClicks {
  #last: { action: string; atMs: number } | undefined;

  /** Whether this very action was also the last one, a moment ago. */
  isRepeat(action: unknown, atMs = performance.now()): boolean {
    const json = JSON.stringify(action);
    if (this.#last?.action === json && atMs - this.#last.atMs < DOUBLE_CLICK_MS) return true;
    this.#last = { action: json, atMs };
    return false;
  }
}
