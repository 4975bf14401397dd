// A line on stderr for each thing that the model does. Reads come by the thousand, so the live line only counts them.

import { clip } from "../../base/text.ts";
import { isAgentCall } from "../../protocol/app/agent-calls.ts";
import { agentState } from "../../protocol/app/agents.ts";
import type { FileChange } from "../../protocol/app/changes.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import { type CallItem, changesSomething, isCall, type Item } from "../../protocol/app/items.ts";
import type { Plan } from "../../protocol/app/plan.ts";
import type { ItemId } from "../../protocol/ids.ts";
import { describeFile } from "./command-changes.ts";
import { printLines, shownPath } from "./console.ts";

const MAX_LINE_LENGTH = 200;
const STEP_MARKS = { pending: "[ ]", inProgress: "[>]", completed: "[x]" };

const oneLine = (text: string): string => clip(text.trim().replaceAll(/\s*\n\s*/g, " ⏎ "), MAX_LINE_LENGTH);

function describePlan({ explanation, plan }: Plan): string {
  const steps = plan.map(({ step, status }) => `  ${STEP_MARKS[status]} ${oneLine(step)}`);
  return [explanation ? `Plan: ${oneLine(explanation)}` : "Plan:", ...steps].join("\n");
}

function describeEdit({ kind, ...change }: FileChange): string {
  const moved = kind.type === "update" && kind.move_path ? `, moved to ${shownPath(kind.move_path)}` : "";
  return describeFile({ ...change, kind: kind.type }) + moved;
}

function nameOf(call: CallItem): string {
  if (call.type === "commandExecution") return `$ ${oneLine(call.command)}`;
  return oneLine(`${call.tool} ${isAgentCall(call) ? call.agent.label : call.subject}`);
}

/** Why the item did not succeed, unless that is not worth a line. */
export function describeFailure(item: Item): string | undefined {
  if (item.type === "cell")
    return item.status === "failed" ? `Cell ${item.cellId} failed: ${oneLine(item.error ?? "")}` : undefined;
  if (!isCall(item) || item.status === "completed" || item.error?.code === "cancelled") return undefined;
  if (item.type === "commandExecution" && !item.error) return `${nameOf(item)} exited with code ${item.exitCode}`;
  const hasAgentFailed = isAgentCall(item) && agentState(item, item.agent) === "failed";
  if (!changesSomething(item) && !hasAgentFailed) return undefined;
  return `${nameOf(item)} ${item.status === "failed" ? "failed" : "did not run"}: ${oneLine(item.error?.message ?? "")}`;
}

/** Prints the plan, each command and outside call as it starts, each edit as it ends, and what fails. */
export function showProgress(client: AppClient): void {
  /** Whether each open item has had its line. An item's end can be sent again, with more in it. */
  const open = new Map<ItemId, boolean>();
  client.listenToEach(({ method, params }) => {
    if (method === "turn/plan/updated") printLines(describePlan(params), "cyan");
    if (method === "item/started") open.set(params.item.id, false);
    if (method === "item/updated" && open.get(params.item.id) === false) {
      const { item } = params;
      const isShown = item.type === "commandExecution" || (item.type === "toolCall" && item.server && !item.readOnly);
      if (!isShown || item.allowedBecause === undefined) return;
      open.set(item.id, true);
      printLines(nameOf(item), "dim");
    }
    if (method !== "item/completed" || !open.delete(params.item.id)) return;
    const { item } = params;
    const failure = describeFailure(item);
    if (failure) printLines(failure, "yellow");
    else if (item.type === "fileChange" && item.status === "completed" && item.changes.length > 0)
      printLines(item.changes.map(describeEdit).join("\n"), "dim");
  });
}
