import { getOrInsert } from "../base/maps.ts";
import type { Approvals } from "../gate/approvals/approvals.ts";
import { askPerson } from "../gate/approvals/ask-person.ts";
import type { ThreadScope } from "../journal/thread-scope.ts";
import type { CellId, TurnId } from "../protocol/ids.ts";
import { Budget, type Limits, type Shortfall } from "./budget.ts";

/** The budget of a turn, or of a cell that runs outside any. A child agent has its parent's. */
export type BudgetOf = (spender: TurnId | CellId | null) => Budget;

/** A thread's budgets. Only the person can add to one, and never Guardian. */
export function threadBudgets({ settings }: ThreadScope, approvals: Approvals, unattended: boolean): BudgetOf {
  const budgets = new Map<TurnId | CellId | null, Budget>();

  async function askForMore({ spent, limit, more }: Shortfall, signal: AbortSignal): Promise<boolean> {
    if (unattended || settings()["approvals.policy"] === "never") return false;
    const why = `This turn has spent ${spent} of its budget of ${limit}, and the next request might not fit.`;
    return askPerson(approvals, { kind: "spend", amount: more }, why, signal);
  }

  const limits = (): Limits => ({ cost: settings()["budget.cost"], tokens: settings()["budget.tokens"] });
  return (spender) => getOrInsert(budgets, spender, () => new Budget(limits, askForMore));
}
