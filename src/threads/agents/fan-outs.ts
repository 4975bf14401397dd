import { setImmediate, setTimeout } from "node:timers/promises";
import { abortable } from "../../base/abortable.ts";
import { formatDollars, formatNumber } from "../../base/text.ts";
import type { ThreadScope } from "../../journal/thread-scope.ts";
import { HOST_LIMITS } from "../../protocol/host/limits.ts";
import type { CellId, TurnId } from "../../protocol/ids.ts";
import type { CallOrigin } from "../../tools/tool.ts";

/** A host sends each call as the cell makes it, so those of one fan-out can arrive this far apart. */
const GATHER_MS = { quiet: 25, most: 1000 };
const LARGE = 10;

/** The calls of one cell, or one turn's direct calls. */
interface Tally {
  total: number;
  /** What `total` was at the last notice. */
  told: number;
  /** Set while calls are held back. */
  announced?: Promise<void> | undefined;
}

/** Holds back paid calls that come together until they are counted, and tells the person when they are many. */
export class FanOuts {
  readonly #thread: ThreadScope;
  readonly #what: string;
  readonly #tallies = new Map<CellId | TurnId | null, Tally>();

  /** `what` is a plural, such as "agents". */
  constructor(thread: ThreadScope, what: string) {
    this.#thread = thread;
    this.#what = what;
  }

  /** Resolves once the person can see the whole of the fan-out that this call is in. */
  join({ turnId, cellId }: CallOrigin, signal: AbortSignal): Promise<void> {
    const tally = this.#tallies.get(cellId ?? turnId) ?? { total: 0, told: 0 };
    this.#tallies.set(cellId ?? turnId, tally);
    tally.announced ??= this.#announce(tally, turnId);
    tally.total++;
    return abortable(tally.announced, signal);
  }

  async #announce(tally: Tally, turnId: TurnId | null): Promise<void> {
    const earlier = tally.total;
    await untilQuiet(() => tally.total);
    tally.announced = undefined;
    const size = tally.total - earlier;
    // A cell that works in batches, or whose agents start their own, is mentioned again only when its total has doubled.
    if (size >= LARGE && tally.total >= 2 * tally.told) {
      tally.told = tally.total;
      this.#thread.recorder.notice("info", this.#describe(size, earlier), turnId);
    }
    this.#thread.recorder.flush();
  }

  #describe(size: number, earlier: number): string {
    const { "budget.cost": cost, "budget.tokens": tokens } = this.#thread.settings();
    const budget = `${formatDollars(cost)}${tokens > 0 ? ` and ${formatNumber(tokens)} tokens` : ""}`;
    // A host keeps further calls to itself until earlier ones have ended.
    const many = `${formatNumber(size)}${size === HOST_LIMITS.openCalls ? " or more" : ""} ${this.#what}`;
    const sum = earlier > 0 ? `, ${formatNumber(earlier + size)} so far` : "";
    return `Starting ${many}${sum}, within a budget of ${budget}.`;
  }
}

/** Resolves once the count has stopped rising, or has risen for long enough. */
async function untilQuiet(count: () => number): Promise<void> {
  const deadline = performance.now() + GATHER_MS.most;
  // The calls that came with the first have been counted by then.
  await setImmediate();
  let before: number;
  do {
    before = count();
    await setTimeout(GATHER_MS.quiet);
    // A busy process runs its timers before it reads the calls that came meanwhile.
    await setImmediate();
  } while (count() > before && performance.now() < deadline);
}
