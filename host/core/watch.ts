import { CodeModeError } from "../../src/base/errors.ts";
import type { Content } from "../../src/protocol/content.ts";
import type { Budget } from "./budget.ts";

export type Ending = { state: "completed"; error: string | null } | { state: "terminated" };

/** Each outcome carries only the output that no earlier one did. `byCell`: the cell called `yield_control()`. */
export type Outcome = { output: Content[] } & (Ending | { state: "yielded"; byCell: boolean });

export interface WatchOptions {
  /** Yields after this long. Without it, time alone never makes the watcher yield. */
  yieldAfterMs?: number | undefined;
  /**
   * For a client that always watches: yields this long after there is unread output, and at once if a yield was asked
   * for since the last watcher.
   */
  liveAfterMs?: number | undefined;
}

/** Both methods do nothing once the outcome is settled. */
export interface Watcher {
  readonly outcome: Promise<Outcome>;
  yieldNow(): void;
  /** Rejects the outcome with `cancelled`. The cell runs on, its output stays unread, and a new watcher may start. */
  cancel(): void;
}

interface OpenWatcher extends WatchOptions, PromiseWithResolvers<Outcome> {
  yieldTimer?: NodeJS.Timeout;
  liveTimer?: NodeJS.Timeout;
}

/** A watcher of our own client yields this long after there is unread output, which is what makes output live. */
export const LIVE_AFTER_MS = 50;

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 2;

/** Holds a cell's unread output and its ending until a watcher takes them. There is one watcher at a time. */
export class OutcomeBuffer {
  readonly #hostUnread: Budget;
  readonly #endingTaken: () => void;
  #unread: Content[] = [];
  #unreadBytes = 0;
  #watcher: OpenWatcher | undefined;
  #missedYield: { byCell: boolean } | undefined;
  #ending: Ending | undefined;

  constructor(hostUnread: Budget, endingTaken: () => void) {
    this.#hostUnread = hostUnread;
    this.#endingTaken = endingTaken;
  }

  /** Throws `conflict` if there is a watcher already. */
  open(options: WatchOptions): Watcher {
    if (this.#watcher) throw new CodeModeError("conflict", "The cell already has a watcher. Wait for its outcome.");
    const watcher: OpenWatcher = { ...options, ...Promise.withResolvers<Outcome>() };
    this.#watcher = watcher;
    const yieldNow = (): void => {
      if (this.#watcher === watcher) this.yield(false);
    };
    const cancel = (): void => {
      if (this.#watcher === watcher) this.#detach()?.reject(new CodeModeError("cancelled", "The wait was cancelled."));
    };

    const missed = options.liveAfterMs === undefined ? undefined : this.#missedYield;
    if (this.#ending) this.takeEnding(this.#ending);
    else if (missed) this.yield(missed.byCell);
    else {
      // Node's timers may fire up to a millisecond early, and a yield must not.
      const { yieldAfterMs } = options;
      if (yieldAfterMs !== undefined) {
        watcher.yieldTimer = setTimeout(yieldNow, Math.min(yieldAfterMs, LONGEST_TIMER_MS) + 1);
      }
      this.#yieldSoonIfLive();
    }
    return { outcome: watcher.promise, yieldNow, cancel };
  }

  /** False, with nothing added, if the host holds too much unread output. */
  add(content: Content, bytes: number): boolean {
    if (!this.#hostUnread.take(bytes)) return false;
    this.#unread.push(content);
    this.#unreadBytes += bytes;
    this.#yieldSoonIfLive();
    return true;
  }

  yield(byCell: boolean): void {
    const watcher = this.#detach();
    this.#missedYield = watcher ? undefined : { byCell: byCell || this.#missedYield?.byCell === true };
    watcher?.resolve({ state: "yielded", byCell, output: this.#takeOutput() });
  }

  /** Gives the last outcome to the open watcher, or keeps it for the next. */
  end(ending: Ending): Outcome {
    this.#ending ??= ending;
    return this.#watcher ? this.takeEnding(this.#ending) : { ...this.#ending, output: this.#unread };
  }

  takeEnding(ending: Ending): Outcome {
    const outcome = { ...ending, output: this.#takeOutput() };
    this.#detach()?.resolve(outcome);
    this.#endingTaken();
    return outcome;
  }

  #yieldSoonIfLive(): void {
    const watcher = this.#watcher;
    if (watcher?.liveAfterMs === undefined || this.#unread.length === 0) return;
    watcher.liveTimer ??= setTimeout(() => this.yield(false), watcher.liveAfterMs);
  }

  #takeOutput(): Content[] {
    const output = this.#unread;
    this.#hostUnread.giveBack(this.#unreadBytes);
    this.#unread = [];
    this.#unreadBytes = 0;
    return output;
  }

  #detach(): OpenWatcher | undefined {
    const watcher = this.#watcher;
    this.#watcher = undefined;
    clearTimeout(watcher?.yieldTimer);
    clearTimeout(watcher?.liveTimer);
    return watcher;
  }
}
