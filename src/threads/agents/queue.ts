import { setImmediate, setTimeout } from "node:timers/promises";
import { abortable } from "../../base/abortable.ts";
import { CodeModeError } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import { formatDollars, formatNumber } from "../../base/text.ts";
import type { AgentScope, ThreadScope } from "../../journal/thread-scope.ts";
import type { CellId, ThreadId, TurnId } from "../../protocol/ids.ts";
import type { Child } from "./child.ts";

/** A child's children have no `agent` tool. */
export const MAX_DEPTH = 2;
const MAX_AGENTS_A_TURN = 2000;
/** At each depth. The rest wait as a row alone, and early ones finish before late ones begin. */
const AT_WORK = { least: 32, perRequest: 4 };
/** A host sends each call as the cell makes it, so those of one fan-out can arrive this far apart. */
const GATHER_MS = { quiet: 25, most: 1000 };
const LARGE_FAN_OUT = 10;

/** An agent from its call until its end. */
export interface LiveAgent {
  /** Set once it has left the queue. */
  child?: Child;
  /** Resolves once it has ended. */
  stop(): Promise<void>;
}

/** Decides whether and when each of a root thread's agents begins. */
export class AgentQueue {
  readonly live = new Map<ThreadId, LiveAgent>();
  readonly #root: ThreadScope;
  readonly #counts = new Map<TurnId | CellId | null, number>();
  /** Each depth has slots of its own, so parents that wait for their children cannot take them all. */
  readonly #slots: Limiter[] = [];
  /** The agents that have been asked for together, and have not been announced yet. */
  #fanOut: { size: number; announced: Promise<void> } | undefined;

  constructor(root: ThreadScope) {
    this.#root = root;
  }

  /** Rejects with `limit_exceeded` once the turn has had its number of agents. */
  async run<Result>(origin: AgentScope["origin"], job: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    this.#count(origin.turnId ?? origin.cellId);
    await abortable(this.#gather(origin.turnId), signal);
    const size = Math.max(AT_WORK.least, AT_WORK.perRequest * this.#root.settings()["agents.concurrency"]);
    return (this.#slots[origin.agents.length] ??= new Limiter(size)).run(job, signal);
  }

  #count(spender: TurnId | CellId | null): void {
    const started = this.#counts.get(spender) ?? 0;
    if (started >= MAX_AGENTS_A_TURN) {
      const limit = `A turn may start ${formatNumber(MAX_AGENTS_A_TURN)} agents, nested ones included.`;
      throw new CodeModeError("limit_exceeded", `${limit} Give each more of the work, or go on in another turn.`);
    }
    this.#counts.set(spender, started + 1);
  }

  /** Resolves once the person can see the whole of the fan-out that this agent is in. */
  #gather(turnId: TurnId | null): Promise<void> {
    const fanOut = (this.#fanOut ??= { size: 0, announced: this.#announce(turnId) });
    fanOut.size++;
    return fanOut.announced;
  }

  async #announce(turnId: TurnId | null): Promise<void> {
    const { recorder, settings } = this.#root;
    const deadline = performance.now() + GATHER_MS.most;
    let size: number;
    do {
      size = this.#fanOut?.size ?? 1;
      await setTimeout(GATHER_MS.quiet);
      // A busy process runs its timers before it reads the calls that came meanwhile.
      await setImmediate();
    } while (this.#fanOut?.size !== size && performance.now() < deadline);
    size = this.#fanOut?.size ?? size;
    this.#fanOut = undefined;
    if (size >= LARGE_FAN_OUT) {
      const { "budget.cost": cost, "budget.tokens": tokens } = settings();
      const budget = `${formatDollars(cost)}${tokens > 0 ? ` and ${formatNumber(tokens)} tokens` : ""}`;
      recorder.notice("info", `Starting ${formatNumber(size)} agents, within a budget of ${budget}.`, turnId);
    }
    recorder.flush();
  }
}
