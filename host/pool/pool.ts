import { availableParallelism } from "node:os";
import type { SessionId } from "../../src/protocol/ids.ts";
import type { CellStart, FromCell } from "../runner-messages.ts";
import { loadAddon } from "../runner/addon-file.ts";
import { RunnerProcess } from "./runner-process.ts";
import type { Placement } from "./runner-process.ts";

/** Up to this many cells each have a runner to themselves. */
const MAX_RUNNERS = Math.min(Math.max(availableParallelism(), 4), 8);
/** One session's further cells share its runners, which leaves one for another session and bounds what it costs. */
const SESSION_RUNNERS = 3;
/** Most cells end sooner than this, and need no spare runner started behind them. */
const SPARE_AFTER_MS = 100;

/** How long a runner may be idle before it is released, and silent before it is killed. */
export interface Patience {
  idleMs: number;
  wedgeMs: number;
}

export const PATIENCE: Patience = { idleMs: 20_000, wedgeMs: 6000 };

/** Decides which runner a cell gets, keeps a spare one ready, and releases the rest when they are idle. */
export class RunnerPool {
  /** Oldest first, so that work stays on the warmest runner and the newest go idle. */
  #runners: RunnerProcess[] = [];
  readonly #used = new Set<RunnerProcess>();
  readonly #patience: Patience;
  #spareTimer: NodeJS.Timeout | undefined;
  /** False while the newest cell's session has all the runners that it may. */
  #spareWanted = false;

  constructor(patience: Patience) {
    this.#patience = patience;
  }

  /** Starts the first runner. Runners end with this process, however it ends. */
  start(): void {
    this.#spawn();
    // A host on which no runner can start must not answer a handshake, or its owner would offer cells that all fail.
    loadAddon();
    setInterval(() => this.#releaseIdle(), this.#patience.idleMs).unref();
  }

  /** `hear` is never called before this returns. */
  place(session: SessionId, start: CellStart, hear: (event: FromCell) => void): Placement {
    const startElsewhere = (): void => void (placement = this.#choose(session).start(session, start, hear));
    let placement = this.#choose(session).start(session, start, hear, startElsewhere);
    return { send: (message) => placement.send(message), stop: () => placement.stop() };
  }

  #choose(session: SessionId): RunnerProcess {
    // Where runners must be shared, cells that compute keep apart, since those are the ones that can bring one down.
    const lighter = (one: RunnerProcess, other: RunnerProcess): RunnerProcess =>
      (other.computing - one.computing || other.load - one.load) < 0 ? other : one;
    const own = this.#runners.filter((runner) => !runner.spoiled && runner.serves(session));
    const runner =
      own.length >= SESSION_RUNNERS ? own.reduce(lighter) : (this.#emptyRunner() ?? this.#runners.reduce(lighter));
    this.#used.add(runner);
    this.#prepareSpare(own.length + 1 < SESSION_RUNNERS);
    return runner;
  }

  /** A runner with no cells, started now if there is none and the cap allows. */
  #emptyRunner(): RunnerProcess | undefined {
    this.#runners = this.#runners.filter((runner) => !runner.spoiled);
    const empty = this.#runners.find((runner) => runner.load === 0);
    return empty ?? (this.#runners.length < MAX_RUNNERS ? this.#spawn() : undefined);
  }

  #prepareSpare(wanted = true): void {
    this.#spareWanted = wanted;
    this.#spareTimer ??= setTimeout(() => this.#spareWanted && this.#emptyRunner(), SPARE_AFTER_MS).unref();
    // Counted from the newest cell, so that a series of short ones starts none.
    this.#spareTimer.refresh();
  }

  #spawn(): RunnerProcess {
    // Only a runner that had work is replaced ahead of need, so one that cannot start is not started over and over.
    const runner: RunnerProcess = new RunnerProcess(this.#patience.wedgeMs, () => {
      if (runner.spoiled && this.#used.delete(runner)) this.#prepareSpare();
    });
    this.#runners.push(runner);
    return runner;
  }

  #releaseIdle(): void {
    const empty = this.#runners.filter((runner) => !runner.spoiled && runner.load === 0);
    for (const runner of empty.slice(1)) if (!this.#used.has(runner)) runner.kill();
    this.#used.clear();
    for (const runner of this.#runners) if (runner.load > 0) this.#used.add(runner);
  }
}
