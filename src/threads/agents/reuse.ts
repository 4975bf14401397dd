import { randomUUID } from "node:crypto";
import { count } from "../../base/text.ts";
import type { Cell } from "../../cells/session/cell.ts";
import type { Step } from "../../journal/state/file-history.ts";
import type { ThreadScope } from "../../journal/thread-scope.ts";
import { digest } from "../../os/digest.ts";
import type { CellId, ThreadId } from "../../protocol/ids.ts";
import type { CallOrigin } from "../../tools/tool.ts";
import type { Holder, SavedResults } from "./saved-results.ts";

interface CountingHolder extends Holder {
  reused: number;
}

/** What an agent adds to the reuse of a plain result. */
interface AgentWork {
  id: ThreadId;
  /** It and its predecessors, once it has ended. */
  authors(): ThreadId[];
  /** Its predecessors' changes that were there when it began. */
  builtOn(): Step[];
  /** No work is done, since the agent with this id did it. */
  reused(id: ThreadId): void;
}

/** The same text for equal values, whatever the order of their keys. */
function inOrder(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(inOrder);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, each]) => [key, inOrder(each)]));
}

/** Keeps one thread from paying twice for a call whose cell was lost, was stopped or failed. */
export class Reuse {
  readonly #thread: ThreadScope;
  readonly #results: SavedResults;
  readonly #cellOf: (cellId: CellId | null) => Cell | undefined;
  readonly #holders = new WeakMap<Cell, CountingHolder>();
  /** Direct calls that run side by side share a holder, since the model gets no result until it gets them all. */
  #direct: (CountingHolder & { calls: number }) | undefined;

  constructor(thread: ThreadScope, results: SavedResults, cellOf: (cellId: CellId | null) => Cell | undefined) {
    this.#thread = thread;
    this.#results = results;
    this.#cellOf = cellOf;
  }

  /** `call` is JSON with all that decides its result. An agent's calls equal only those of its predecessors. */
  keyOf(call: unknown): string {
    return digest([this.#thread.agent?.workKey, inOrder(call)], 32);
  }

  /** The result that an equal call left behind, or else that of `work`, which is journalled before it is given. */
  async once(call: unknown, origin: CallOrigin, work: () => Promise<unknown>, agent?: AgentWork): Promise<unknown> {
    const key = this.keyOf(call);
    const cell = this.#cellOf(origin.cellId);
    const holder = cell ? this.#holderFor(cell) : this.#holderForDirectCall();
    let hasFinished = false;
    try {
      const saved = await this.#results.take(key, holder.id);
      if (saved) {
        holder.reused++;
        holder.hasResults = true;
        agent?.reused(saved.id as ThreadId);
        return JSON.parse(saved.json) as unknown;
      }
      const value = await work();
      const result = { id: agent?.id ?? randomUUID(), key, holder: holder.id, json: JSON.stringify(value) };
      this.#results.save(result, agent?.authors() ?? [], agent?.builtOn() ?? []);
      holder.hasResults = hasFinished = true;
      return value;
    } finally {
      if (agent) this.#results.agentEnded(agent.id, hasFinished);
      if (!cell && this.#direct && --this.#direct.calls === 0) {
        this.#direct = undefined;
        this.#end(holder, true);
      }
    }
  }

  #holderFor(cell: Cell): CountingHolder {
    const known = this.#holders.get(cell);
    if (known) return known;
    const holder = this.#begin(cell.item.id);
    this.#holders.set(cell, holder);
    void cell.ended.then(({ status }) => this.#end(holder, status === "completed"));
    return holder;
  }

  #holderForDirectCall(): CountingHolder {
    this.#direct ??= { ...this.#begin(randomUUID()), calls: 0 };
    this.#direct.calls++;
    return this.#direct;
  }

  #begin(id: string): CountingHolder {
    this.#results.holderBegan(id);
    return { id, reused: 0, hasResults: false };
  }

  #end(holder: CountingHolder, hasCompleted: boolean): void {
    const { id, agent, recorder } = this.#thread;
    this.#results.holderEnded(holder, hasCompleted, agent && id);
    if (holder.reused > 0)
      recorder.note(`Reused ${count(holder.reused, "finished result")} from a cell that did not complete, at no cost.`);
  }
}
