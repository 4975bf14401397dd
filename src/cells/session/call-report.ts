import { revealHidden } from "../../base/reveal.ts";
import { clip } from "../../base/text.ts";
import { isAgentCall } from "../../protocol/app/agent-calls.ts";
import type { CallItem } from "../../protocol/app/items.ts";

const LISTED = 20;
const LABEL_LENGTH = 160;

/** `wasBackground`: its command ran on after the call had returned. */
type ReportedCall = CallItem & { wasBackground?: boolean };

/** The tool, and what it was called on. */
export function nameCall(call: CallItem): string {
  const [tool, subject] = call.type === "commandExecution" ? ["exec_command", call.command] : [call.tool, call.subject];
  return `${tool} ${revealHidden(JSON.stringify(clip(subject, LABEL_LENGTH)))}`;
}

function label(call: CallItem): string {
  const exit = call.type === "commandExecution" && call.exitCode ? ` (exit code ${call.exitCode})` : "";
  return `- ${nameCall(call)}${exit}`;
}

function headingOf({ status, error, wasBackground }: ReportedCall): string {
  if (status === "inProgress") return "Left running in the background";
  if (status === "declined") return "Not run";
  if (wasBackground && error?.code === "cancelled") return "Ran in the background, and was stopped";
  if (error?.code === "cancelled" || error?.code === "outcome_unknown")
    return "Outcome unknown, so check before repeating";
  return error ? "Failed" : "Finished, and not undone";
}

/** What became of the calls of a cell that did not complete, so that none is repeated blindly. */
export function reportCalls(effects: readonly ReportedCall[], reads: number): string {
  const lines: string[] = [];
  for (const [heading, calls] of Map.groupBy(effects, headingOf)) {
    const listed = Array.from(Map.groupBy(calls, label), ([line, same]) =>
      same.length > 1 ? `${line} (${same.length} times)` : line,
    );
    const count = listed.length > LISTED ? `${calls.length} calls, the last ones listed` : calls.length;
    lines.push(`${heading} (${count}):`, ...listed.slice(-LISTED));
  }
  if (effects.some((call) => isAgentCall(call) && call.status === "completed"))
    lines.push("If this cell did not complete, an equal call to agent gets the finished result at no cost.");
  if (reads > 0) lines.push(`Calls that only read: ${reads}.`);
  return lines.length > 0 ? lines.join("\n") : "It had made no tool calls.";
}

/** For a cell whose script has ended before these calls. */
export function reportUnfinished(calls: readonly CallItem[]): string {
  return [
    `The script has ended, but calls that it started still run (${calls.length}). Use wait to get their results, or to terminate them:`,
    ...calls.slice(0, LISTED).map(label),
  ].join("\n");
}
