import { availableParallelism } from "node:os";
import type { SessionId } from "../../src/protocol/ids.ts";
import type { CellStart, FromCell } from "../runner-messages.ts";
import { loadAddon } from "../runner/addon-file.ts";
import { type Placement, RunnerProcess } from "./runner-process.ts";

/** Up to this many cells each have a runner to themselves. */
const MAX_RUNNERS = Math.min(Math.max(availableParallelism(), 4), 8);
/** A session uses at most this many runners, which leaves one for other sessions and bounds its memory. */
const SESSION_RUNNERS = 3;
/** Starting a spare runner takes a core for a while, so it waits until no cell has started or spoken for this long. */
const SPARE_AFTER_MS = 100;

/** How long a runner may be idle before it is released, and silent before it is killed. */
export interface PoolTimeouts {
  idleMs: number;
  wedgeMs: number;
}

export const DEFAULT_TIMEOUTS: PoolTimeouts = { idleMs: 20_000, wedgeMs: 6000 };

/** Decides which runner a cell gets, keeps a spare one ready, and releases the rest when they are idle. */
export class RunnerPool {
  /** Oldest first, so that work stays on the warmest runner and the newest go idle. */
  #runners: RunnerProcess[] = [];
  /** Runners that have had a cell since the last check for idle ones. */
  readonly #used = new Set<RunnerProcess>();
  readonly #timeouts: PoolTimeouts;
  #spareTimer: NodeJS.Timeout | undefined;
  /** False while the newest cell's session is at its limit of runners, and so could not use a spare. */
  #spareWanted = false;

  constructor(timeouts: PoolTimeouts) {
    this.#timeouts = timeouts;
  }

  /** Starts the first runner. Runners end with this process, however it ends. */
  start(): void {
    this.#spawn();
    // A host on which no runner can start must not answer a handshake, or its owner would offer cells that all fail.
    loadAddon();
    setInterval(() => this.#releaseIdle(), this.#timeouts.idleMs).unref();
  }

  /** `onEvent` is never called before this returns. */
  place(session: SessionId, start: CellStart, onEvent: (event: FromCell) => void): Placement {
    const report = (event: FromCell): void => {
      this.#spareTimer?.refresh();
      onEvent(event);
    };
    const startElsewhere = (): void => void (placement = this.#choose(session).start(session, start, report));
    let placement = this.#choose(session).start(session, start, report, startElsewhere);
    return {
      send: (message) => placement.send(message),
      drained: () => placement.drained(),
      stop: () => placement.stop(),
    };
  }

  #choose(session: SessionId): RunnerProcess {
    // When runners must be shared, keep CPU-bound cells apart: they are the ones that can crash a runner.
    const lighter = (one: RunnerProcess, other: RunnerProcess): RunnerProcess =>
      (other.computing - one.computing || other.load - one.load) < 0 ? other : one;
    const own = this.#runners.filter((runner) => !runner.retiring && runner.serves(session));
    const runner =
      own.length >= SESSION_RUNNERS ? own.reduce(lighter) : (this.#emptyRunner() ?? this.#runners.reduce(lighter));
    this.#used.add(runner);
    this.#prepareSpare(own.length + 1 < SESSION_RUNNERS);
    return runner;
  }

  /** A runner with no cells, started now if there is none and the cap allows. */
  #emptyRunner(): RunnerProcess | undefined {
    this.#runners = this.#runners.filter((runner) => !runner.retiring);
    const empty = this.#runners.find((runner) => runner.load === 0);
    return empty ?? (this.#runners.length < MAX_RUNNERS ? this.#spawn() : undefined);
  }

  #prepareSpare(wanted = true): void {
    this.#spareWanted = wanted;
    this.#spareTimer ??= setTimeout(() => this.#spareWanted && this.#emptyRunner(), SPARE_AFTER_MS).unref();
    this.#spareTimer.refresh();
  }

  #spawn(): RunnerProcess {
    // Only a runner that has had a cell is replaced in advance. Otherwise one that cannot start would respawn for ever.
    const runner: RunnerProcess = new RunnerProcess(this.#timeouts.wedgeMs, () => {
      if (runner.retiring && this.#used.delete(runner)) this.#prepareSpare();
    });
    this.#runners.push(runner);
    return runner;
  }

  #releaseIdle(): void {
    const empty = this.#runners.filter((runner) => !runner.retiring && runner.load === 0);
    for (const runner of empty.slice(1)) if (!this.#used.has(runner)) runner.kill();
    this.#used.clear();
    for (const runner of this.#runners) if (runner.load > 0) this.#used.add(runner);
  }
}
