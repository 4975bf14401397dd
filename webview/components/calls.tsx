import type { ComponentChildren, VNode } from "preact";
import { withoutAdvice } from "../../src/protocol/app/advice.ts";
import type { CallItem } from "../../src/protocol/app/items.ts";
import { revealHidden } from "../../src/protocol/app/questions.ts";
import { duration } from "../format.ts";
import { toolOf } from "../state/cell-calls.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { CommandOutput } from "./command-output.tsx";
import { Disclosure, Icon } from "./controls.tsx";
import { CallDiffs } from "./diff.tsx";
import { GuardianReview } from "./review.tsx";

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

export const isPrinting = (call: CallItem): boolean =>
  call.type === "commandExecution" && call.status === "inProgress" && call.aggregatedOutput !== "";

interface CallProps {
  thread: OpenThread;
  call: CallItem;
  /** Its output is on show until the person closes it. */
  watched: boolean;
  /** A heading above it names its tool. */
  grouped?: boolean;
  /** Its bar in the cell's timeline. */
  children?: ComponentChildren;
}

export function Call({ thread, call, watched, grouped, children }: CallProps): VNode {
  const waiting = thread.approvals.value.some(({ calls }) => calls.some(({ itemId }) => itemId === call.id));
  const { name, tone, words } = stateOf(call, waiting);
  const isCommand = call.type === "commandExecution";
  const subject = isCommand ? call.command : call.subject;
  const summary = (
    <>
      <Icon name={name} tone={tone} />
      <span class="ellipsis grow mono">
        <span class="muted">{isCommand ? "$" : !(grouped && subject) && revealHidden(toolOf(call))}</span>{" "}
        {revealHidden(subject.slice(0, LINE))}
      </span>
      <span class="aside">{words ?? (call.durationMs !== null && duration(call.durationMs))}</span>
      {children}
    </>
  );
  const progress = call.type === "toolCall" && call.status === "inProgress" && call.progress;
  const news = (
    <>
      {progress && <p class="progress ellipsis muted">{revealHidden(progress)}</p>}
      {call.review && <GuardianReview itemId={call.id} review={call.review} />}
    </>
  );
  return (
    <Disclosure summary={summary} choice={thread.choice(call.id)} openAtFirst={watched} whileClosed={news}>
      {news}
      <CallDetail call={call} tone={tone} brief={watched && thread.choice(call.id).value === null} />
    </Disclosure>
  );
}

/** `brief`: it opened by itself, to show a command's output. */
function CallDetail({ call, tone, brief }: { call: CallItem; tone: string; brief: boolean }): VNode {
  const isCommand = call.type === "commandExecution";
  return (
    <div class="call-detail">
      {!brief && (
        <pre class="muted" tabIndex={0}>
          {revealHidden(isCommand ? `${call.cwd}\n$ ${call.command}` : call.subject || call.tool)}
        </pre>
      )}
      {isCommand && call.aggregatedOutput && <CommandOutput text={call.aggregatedOutput} running={isPrinting(call)} />}
      {isCommand && call.allowedBecause && (!brief || call.unconfined) && (
        <p class="muted">
          {revealHidden(call.allowedBecause)} {call.unconfined && "It ran with no sandbox."}
        </p>
      )}
      {call.type === "fileChange" && call.changes.length > 0 && <CallDiffs changes={call.changes} />}
      {call.error && (
        <pre class={tone} tabIndex={0}>
          {withoutAdvice(call.error.message)}
        </pre>
      )}
    </div>
  );
}
