import { randomUUID } from "node:crypto";
import { ask } from "../../policy/verdict.ts";
import type { Action } from "../../protocol/app/approvals.ts";
import type { ItemId } from "../../protocol/ids.ts";
import type { Asker } from "./approvals.ts";

/** Puts a question that belongs to no call. No rule, grant or reviewer can answer it. Gives whether they said yes. */
export async function askPerson(
  approvals: Pick<Asker, "ask">,
  action: Action,
  why: string,
  signal: AbortSignal,
): Promise<boolean> {
  const request = {
    itemId: randomUUID() as ItemId,
    cellId: null,
    action,
    verdict: { ...ask(why), personOnly: true },
    reviewed() {},
    isCovered: () => Promise.resolve(false),
  };
  return (await approvals.ask(request, signal)).approved;
}
