import { randomUUID } from "node:crypto";
import type { Approvals } from "../gate/approvals/approvals.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import { ask } from "../policy/verdict.ts";
import type { CellId, ItemId, TurnId } from "../protocol/ids.ts";
import { Budget, type Shortfall } from "./budget.ts";

/** The budget of a turn, or of a cell that runs outside any. A child agent has its parent's. */
export type BudgetOf = (spender: TurnId | CellId | null) => Budget;

/** A thread's budgets. Only the person can add to one, and never Guardian. */
export function threadBudgets({ settings }: ThreadScope, approvals: Approvals, unattended: boolean): BudgetOf {
  const budgets = new Map<TurnId | CellId | null, Budget>();

  async function askForMore({ spent, limit, more }: Shortfall, signal: AbortSignal): Promise<boolean> {
    if (unattended || settings()["approvals.policy"] === "never") return false;
    const why = `This turn has spent ${spent} of its budget of ${limit}, and the next request might not fit.`;
    const request = {
      itemId: randomUUID() as ItemId,
      cellId: null,
      action: { kind: "spend", amount: more } as const,
      verdict: { ...ask(why), personOnly: true },
      reviewed() {},
      isCovered: () => Promise.resolve(false),
    };
    return (await approvals.ask(request, signal)).approved;
  }

  return (spender) => {
    const budget =
      budgets.get(spender) ??
      new Budget(() => ({ cost: settings()["budget.cost"], tokens: settings()["budget.tokens"] }), askForMore);
    budgets.set(spender, budget);
    return budget;
  };
}
