import type { VNode } from "preact";
import { withoutAdvice } from "../../src/protocol/advice.ts";
import type { Approval } from "../../src/protocol/approvals.ts";
import type { CallItem } from "../../src/protocol/items.ts";
import { revealHidden } from "../../src/protocol/questions.ts";
import { count, duration } from "../format.ts";
import { type CellCalls, toolOf } from "../state/cell-calls.ts";
import { CommandOutput } from "./command-output.tsx";
import { Disclosure, Icon, Some } from "./controls.tsx";
import { CallDiffs } from "./diff.tsx";
import { GuardianReview } from "./review.tsx";

/** How many calls a card lists before it is asked for more. */
const FEW = 5;
/** More of a subject than a line can show. */
const LINE = 200;

/** How a call stands. `words` is for whatever a tick and a duration would not say. */
function stateOf(call: CallItem, waiting: boolean): { name: string; tone: string; words?: string } {
  if (waiting) return { name: "shield", tone: "warning", words: "waiting" };
  if (call.status === "inProgress") return { name: "loading", tone: "", words: "running" };
  if (call.status === "completed") return { name: "check", tone: "success" };
  if (call.error?.code === "cancelled")
    return { name: "stop-circle", tone: "muted", words: call.status === "declined" ? "not run" : "stopped" };
  if (call.error?.code === "outcome_unknown") return { name: "question", tone: "warning", words: "outcome unknown" };
  if (call.status === "declined") return { name: "circle-slash", tone: "warning", words: "denied" };
  const exitCode = call.type === "commandExecution" ? call.exitCode : null;
  return { name: "error", tone: "error", words: exitCode === null ? "failed" : `exit ${exitCode}` };
}

export function Call({ call, waiting }: { call: CallItem; waiting: boolean }): VNode {
  const { name, tone, words } = stateOf(call, waiting);
  const isCommand = call.type === "commandExecution";
  const subject = isCommand ? call.command : call.subject;
  const summary = (
    <>
      <Icon name={name} tone={tone} />
      <span class="ellipsis grow mono">
        <span class="muted">{isCommand ? "$" : toolOf(call)}</span> {revealHidden(subject.slice(0, LINE))}
      </span>
      <span class="aside">{words ?? (call.durationMs !== null && duration(call.durationMs))}</span>
    </>
  );
  const printing = isCommand && call.status === "inProgress" && call.aggregatedOutput !== "";
  const review = call.review && <GuardianReview itemId={call.id} review={call.review} />;
  return (
    <Disclosure summary={summary} openAtFirst={printing} whileClosed={review}>
      {review}
      <div class="call-detail">
        <pre class="muted">{revealHidden(isCommand ? `${call.cwd}\n$ ${subject}` : subject)}</pre>
        {isCommand && call.aggregatedOutput && <CommandOutput text={call.aggregatedOutput} running={printing} />}
        {isCommand && call.allowedBecause && (
          <p class="muted">
            {revealHidden(call.allowedBecause)} {call.unconfined && "It ran with no sandbox."}
          </p>
        )}
        {call.type === "fileChange" && <CallDiffs changes={call.changes} />}
        {call.error && <pre class={tone}>{withoutAdvice(call.error.message)}</pre>}
      </div>
    </Disclosure>
  );
}

/** A cell's calls: a tally, then failures, what is running, and the rest. */
export function NestedCalls({ calls, approvals }: { calls: CellCalls; approvals: Approval[] }): VNode | null {
  const { total, unsuccessful, running, completed, countByTool } = calls.summary.value;
  if (total === 0) return null;
  const waiting = new Set(approvals.flatMap((approval) => approval.calls.map(({ itemId }) => itemId)));
  const list = (some: CallItem[]): VNode => (
    <Some of={some} first={FEW}>
      {(call) => <Call key={call.id} call={call} waiting={waiting.has(call.id)} />}
    </Some>
  );
  const tally = (
    <>
      <Icon name="tools" tone="muted" />
      <span class="facts grow">
        <strong>{count(total, "call")}</strong>{" "}
        {unsuccessful.length > 0 && <span class="error">{unsuccessful.length.toLocaleString("en")} unsuccessful </span>}
        {[...countByTool].slice(0, FEW).map(([tool, times]) => (
          <span key={tool}>
            {times.toLocaleString("en")} {tool}{" "}
          </span>
        ))}
      </span>
    </>
  );
  // Commands change things, so they stay in sight among reads that may outnumber them by thousands.
  const isCommand = ({ type }: CallItem): boolean => type === "commandExecution";
  const notable = [...unsuccessful, ...running, ...completed.filter(isCommand)];
  const all = list([...notable, ...completed.filter((call) => !isCommand(call))]);
  return (
    <div class="calls" role="group" aria-label="Calls">
      {total <= FEW ? (
        all
      ) : (
        <Disclosure summary={tally} whileClosed={list(notable)}>
          {all}
        </Disclosure>
      )}
    </div>
  );
}
