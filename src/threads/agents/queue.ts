import { CodeModeError } from "../../base/errors.ts";
import { Limiter } from "../../base/limiter.ts";
import { formatNumber } from "../../base/text.ts";
import type { RunningAgent } from "../../changes/change-set.ts";
import type { AgentScope, ThreadScope } from "../../journal/thread-scope.ts";
import type { CellId, ThreadId, TurnId } from "../../protocol/ids.ts";
import type { Child } from "./child.ts";
import { FanOuts } from "./fan-outs.ts";

/** A child's children have no `agent` tool. */
export const MAX_DEPTH = 2;
const MAX_AGENTS_A_TURN = 2000;
/** At each depth. The rest wait as a row alone, and early ones finish before late ones begin. */
const AT_WORK = { least: 32, perRequest: 4 };

/** An agent from its call until its end. */
export interface LiveAgent {
  /** Set once it has left the queue. */
  child?: Child;
  /** The agents that began the same work and did not finish it. Set as it begins. */
  predecessors: ThreadId[];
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
  readonly #fanOuts: FanOuts;

  constructor(root: ThreadScope) {
    this.#root = root;
    this.#fanOuts = new FanOuts(root, "agents");
  }

  *atWork(): Iterable<RunningAgent> {
    for (const [id, { child, predecessors }] of this.live)
      if (child) yield { authors: [...predecessors, id], note: (text) => child.recorder.note(text) };
  }

  /** Rejects with `limit_exceeded` once the turn has had its number of agents. */
  async run<Result>(origin: AgentScope["origin"], job: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    this.#count(origin.turnId ?? origin.cellId);
    await this.#fanOuts.join(origin, signal);
    const size = Math.max(AT_WORK.least, AT_WORK.perRequest * this.#root.settings()["agents.concurrency"]);
    const slots = (this.#slots[origin.agents.length] ??= new Limiter(size));
    slots.resize(size);
    return slots.run(job, signal);
  }

  #count(spender: TurnId | CellId | null): void {
    const started = this.#counts.get(spender) ?? 0;
    if (started >= MAX_AGENTS_A_TURN) {
      const limit = `A turn may start ${formatNumber(MAX_AGENTS_A_TURN)} agents, nested ones included.`;
      throw new CodeModeError("limit_exceeded", `${limit} Give each more of the work, or go on in another turn.`);
    }
    this.#counts.set(spender, started + 1);
  }
}
