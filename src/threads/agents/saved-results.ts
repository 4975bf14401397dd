import { isOnlyBy } from "../../changes/shared-steps.ts";
import type { Versions } from "../../changes/versions.ts";
import type { LeftFile, SavedResult } from "../../journal/result-records.ts";
import { sameVersion, type Step } from "../../journal/state/file-history.ts";
import type { ThreadScope } from "../../journal/thread-scope.ts";
import type { ThreadId } from "../../protocol/ids.ts";

/** The cell, or the direct calls, that get results. */
export interface Holder {
  id: string;
  hasResults: boolean;
}

/**
 * The finished results of a thread and its agents, in its journal. A result has a holder, the cell that got it. It is
 * free for an equal call once that cell has ended in any way but by completing, or its agent has.
 */
export class SavedResults {
  readonly #root: ThreadScope;
  readonly #versions: Versions;
  /** The holders whose results are not free. After a crash there are none. */
  readonly #holders = new Set<string>();
  /** For each running agent, its holders that have ended with results. */
  readonly #endedIn = new Map<ThreadId, Set<string>>();

  constructor(root: ThreadScope, versions: Versions) {
    this.#root = root;
    this.#versions = versions;
  }

  holderBegan(holder: string): void {
    this.#holders.add(holder);
  }

  /** `agentId` is the child agent whose cell it was, if any. */
  holderEnded({ id, hasResults }: Holder, hasCompleted: boolean, agentId: ThreadId | undefined): void {
    if (!hasResults || !hasCompleted) this.#holders.delete(id);
    if (!hasResults) return;
    if (agentId) this.#endedIn.set(agentId, (this.#endedIn.get(agentId) ?? new Set<string>()).add(id));
    else if (hasCompleted) this.#useUp(id);
  }

  /** An agent that did not finish takes its context with it, so its successor needs all that its cells had got. */
  agentEnded(agentId: ThreadId, hasFinished: boolean): void {
    for (const holder of this.#endedIn.get(agentId) ?? []) {
      if (hasFinished) this.#useUp(holder);
      else this.#holders.delete(holder);
    }
    this.#endedIn.delete(agentId);
  }

  /** Gives `holder` a free result whose files are as they were left, if there is one. */
  async take(key: string, holder: string): Promise<SavedResult | undefined> {
    const { recorder, contents } = this.#root;
    for (const result of contents.results.savedFor(key)) {
      if (this.#holders.has(result.holder)) continue;
      // Taken before it is checked, so that an equal call which comes meanwhile gets another.
      recorder.record({ type: "resultMoved", id: result.id, holder });
      if ((await Promise.all(result.files.map((file) => this.#isAsLeft(file)))).every(Boolean)) return result;
      recorder.record({ type: "resultMoved", id: result.id, holder: null });
    }
    return undefined;
  }

  /** `authors` are the agents whose changes the result rests on. `builtOn` are those that it found when it began. */
  save(
    result: Pick<SavedResult, "id" | "key" | "holder" | "json">,
    authors: readonly ThreadId[],
    builtOn: readonly Step[],
  ): void {
    // An undo while the agent worked has taken back something that its result reports as done.
    const ownSteps = this.#root.contents.ledger.stepsOf(result.id as ThreadId);
    if ([...builtOn, ...ownSteps].some(({ status }) => status === "undone")) return;
    const byPath = Map.groupBy(this.changesBy(authors), ({ path }) => path);
    const files = Array.from(byPath, ([path, steps]) => ({
      path,
      version: (steps.at(-1) as Step).after,
      isShared: !steps.some((step) => isOnlyBy(authors, step)),
    }));
    // The recorder writes it in a microtask, and so before the result can reach the host.
    this.#root.recorder.record({ type: "result", ...result, files });
  }

  /** What these agents changed, and is not undone, oldest first. */
  changesBy(agents: readonly ThreadId[]): Step[] {
    return agents
      .flatMap((id) => this.#root.contents.ledger.stepsOf(id))
      .filter(({ status, unattributed }) => status !== "undone" && !unattributed)
      .sort((a, b) => a.order - b.order);
  }

  #useUp(holder: string): void {
    this.#holders.delete(holder);
    this.#root.recorder.record({ type: "resultsUsed", holder });
  }

  /** A file that may have been a sibling's work may also be as that sibling went on to leave it. */
  async #isAsLeft({ path, version, isShared }: LeftFile): Promise<boolean> {
    const current = await this.#versions.current(path).catch(() => undefined);
    if (!current) return false;
    if (sameVersion(version, current) || (version.type === "uncopied" && current.type === "uncopied")) return true;
    const latest = this.#root.contents.ledger.historyOf(path).at(-1);
    const isByAgent = latest?.kind === "step" && latest.origins.some(({ agents }) => agents);
    return isShared && isByAgent && sameVersion(latest.after, current);
  }
}
