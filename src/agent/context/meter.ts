import { formatNumber } from "../../base/text.ts";
import type { Recorder } from "../../journal/recorder.ts";
import type { ThreadScope } from "../../journal/thread-scope.ts";
import type { Model } from "../../models/model.ts";
import { DEFAULT_BUDGET_COST } from "../../protocol/app/settings.ts";
import { addUsage, NO_USAGE, type ThreadUsage, type Usage } from "../../protocol/app/usage.ts";
import type { CellId, TurnId } from "../../protocol/ids.ts";
import { UNPRICED_TOKENS } from "../budget.ts";
import type { BudgetOf } from "../thread-budgets.ts";
import { budgeted } from "./budgeted.ts";
import type { RequestLimiter } from "./request-limiter.ts";

export function recordUsage(
  recorder: Recorder,
  turnId: TurnId | null,
  spent: Usage,
  context?: ThreadUsage["context"],
): void {
  const { turns, usage } = recorder.state;
  const turn = addUsage((turnId && turns.get(turnId)?.usage) ?? NO_USAGE, spent);
  const thread = { total: addUsage(usage.total, spent), context: context ?? usage.context };
  recorder.emit({ method: "thread/usage/updated", params: { turnId, turn, thread } });
}

interface Use {
  /** With it, a request also updates how full the context window is. */
  windowTokens?: number;
  /** Outside a turn, the request is charged to the budget of this cell. */
  cellId?: CellId | null;
  /** Its requests queue among those of the thread's fan-outs, as all of a child agent's do. */
  isOneOfMany?: boolean;
}

/** The one way that a thread uses a model: within a budget, with its usage added to the turn and the thread. */
export class Meter {
  readonly #thread: ThreadScope;
  readonly #budgetOf: BudgetOf;
  readonly #limiter: RequestLimiter;
  readonly #told = new Set<string>();

  constructor(thread: ThreadScope, budgetOf: BudgetOf, limiter: RequestLimiter) {
    this.#limiter = limiter;
    this.#thread = thread;
    this.#budgetOf = budgetOf;
  }

  wrap(
    model: Model,
    turnId: TurnId | null,
    { windowTokens, cellId = null, isOneOfMany = this.#thread.agent !== undefined }: Use = {},
  ): Model {
    const { recorder, settings } = this.#thread;
    const onWarning = (warning: string): void => {
      const text = `${model.id}: ${warning}`;
      if (!this.#told.has(text)) recorder.notice("warning", text, turnId);
      this.#told.add(text);
    };
    const { "budget.cost": cost, "budget.tokens": tokens } = settings();
    if (!model.known?.price && cost !== DEFAULT_BUDGET_COST) {
      const limit = formatNumber(tokens || UNPRICED_TOKENS);
      onWarning(`Its price is not known, so a turn's budget is ${limit} tokens, and not a sum of money.`);
    }
    const report = (spent: Usage): void => {
      const context = windowTokens ? { usedTokens: spent.inputTokens + spent.outputTokens, windowTokens } : null;
      recordUsage(recorder, turnId, spent, context);
      this.#thread.agent?.spent(spent);
    };
    const budget = this.#budgetOf(turnId ?? cellId);
    const bounded = isOneOfMany
      ? this.#limiter.wrap(budgeted(model, budget, report, () => this.#limiter.bound))
      : budgeted(model, budget, report);
    return { ...model, respond: (request, ...rest) => bounded.respond({ ...request, onWarning }, ...rest) };
  }
}
