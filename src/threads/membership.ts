import type { BudgetOf } from "../agent/thread-budgets.ts";
import { CommandNews } from "../changes/command-news.ts";
import type { Asker } from "../gate/approvals/approvals.ts";
import type { Interceptor } from "../gate/interceptors.ts";
import type { ChangeWatcher } from "../gate/watched-command.ts";
import type { AgentScope, ThreadScope } from "../journal/thread-scope.ts";
import type { ItemId } from "../protocol/ids.ts";
import type { EditJournal } from "../tools/edits/commit.ts";
import type { SeenFiles } from "../tools/edits/seen.ts";
import type { CallOrigin } from "../tools/tool.ts";
import type { Family } from "./family.ts";

/** A child's questions are asked in the root under its label, as those of the cell that started it. */
function askerFor(agent: AgentScope, approvals: Asker): Asker {
  const { cellId, agents } = agent.origin;
  return {
    whileJudging: (judge) => approvals.whileJudging(judge),
    coversCell: (_, verdict) => approvals.coversCell(cellId, verdict),
    ask(request, signal) {
      const ask: () => ReturnType<Asker["ask"]> = () =>
        approvals.ask({ ...request, cellId, agent: agents.at(-1) }, signal);
      return approvals.coversCell(cellId, request.verdict) ? ask() : agent.whileAsking(ask);
    },
  };
}

/**
 * How one thread uses its family's parts. Those know only the root's turns and cells, so a child's own are replaced by
 * the ones that started it.
 */
export class Membership {
  readonly asker: Asker;
  readonly changeWatcher: ChangeWatcher;
  readonly interceptors: readonly Interceptor[];
  readonly #family: Family;
  readonly #thread: ThreadScope;

  constructor(family: Family, thread: ThreadScope, seen: SeenFiles) {
    const { approvals, commands, unsavedEdits } = family;
    this.#family = family;
    this.#thread = thread;
    this.asker = thread.agent ? askerFor(thread.agent, approvals) : approvals;
    this.changeWatcher = {
      watch: (call, signal) => commands.watch({ ...call, origin: this.#inRoot(call.origin) }, signal),
      whileAwaited: (command, origin, job) => commands.whileAwaited(command, this.#inRoot(origin), job),
    };
    this.interceptors = unsavedEdits
      ? [{ before: (call, signal) => unsavedEdits.before({ ...call, origin: this.#inRoot(call.origin) }, signal) }]
      : [];
    family.steps.authors.set(thread.id, new CommandNews(thread, family.versions, seen));
  }

  readonly budgetOf: BudgetOf = (spender) => {
    const { origin } = this.#thread.agent ?? {};
    return this.#family.budgetOf(origin ? (origin.turnId ?? origin.cellId) : spender);
  };

  readonly editJournal = (id: ItemId, { turnId, cellId }: CallOrigin): EditJournal =>
    this.#family.changes.log.journalFor(this.#inRoot({ id, turnId, cellId }));

  /** Whether another agent that the same cell started has changed this file. */
  isSiblingsWork(path: string): boolean {
    const { id, agent } = this.#thread;
    if (!agent) return false;
    const { turnId, cellId } = agent.origin;
    return this.#family.root.contents.ledger
      .historyOf(path)
      .flatMap((entry) => (entry.kind === "step" && entry.status !== "undone" ? entry.origins : []))
      .some(
        (origin) =>
          origin.turnId === turnId && origin.cellId === cellId && origin.agents?.every((each) => each.id !== id),
      );
  }

  /** The family ends with its root. */
  async leave(): Promise<void> {
    if (this.#thread.agent) this.#family.steps.authors.delete(this.#thread.id);
    else await this.#family.close();
  }

  #inRoot<Made extends CallOrigin>(origin: Made): Made {
    return { ...origin, ...this.#thread.agent?.origin };
  }
}
