import type { ComponentChildren, VNode } from "preact";
import { revealHidden } from "../../src/base/reveal.ts";
import { formatDuration } from "../../src/base/text.ts";
import type { Review } from "../../src/protocol/app/approvals.ts";
import type { CallItem } from "../../src/protocol/app/items.ts";
import { withoutAdvice } from "../../src/protocol/app/questions.ts";
import type { ItemId } from "../../src/protocol/ids.ts";
import { isHeld, toolOf } from "../state/cell-calls.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { CommandFiles } from "./changed-files.tsx";
import { CommandOutput } from "./command-output.tsx";
import { useSidebar } from "./context.ts";
import { Disclosure, Icon } from "./controls.tsx";
import { CallDiffs } from "./diff.tsx";

/** More characters than one line can show. */
const MAX_SUBJECT_LENGTH = 200;

/** A call's status as an icon. `words` is shown in place of the duration, unless the call succeeded. */
function statusOf(call: CallItem, waiting: boolean): { name: string; tone: string; words?: string } {
  if (waiting) return { name: "shield", tone: "warning", words: "waiting" };
  if (call.status === "inProgress") return { name: "loading", tone: "", words: isHeld(call) ? "waiting" : "running" };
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
  /** The call starts out expanded, to show its live output. */
  showsOutput: boolean;
  /** A heading above it names its tool. */
  grouped?: boolean;
  /** Its bar in the cell's timeline. */
  children?: ComponentChildren;
}

export function Call({ thread, call, showsOutput, grouped, children }: CallProps): VNode {
  const waiting = thread.questions.value.some(({ calls }) => calls.some(({ itemId }) => itemId === call.id));
  const { name, tone, words } = statusOf(call, waiting);
  const isCommand = call.type === "commandExecution";
  const subject = isCommand ? call.command : call.subject;
  const summary = (
    <>
      <Icon name={name} tone={tone} />
      <span class="ellipsis grow mono">
        <span class="muted">{isCommand ? "$" : !(grouped && subject) && revealHidden(toolOf(call))}</span>{" "}
        {revealHidden(subject.slice(0, MAX_SUBJECT_LENGTH))}
      </span>
      <span class="aside">{words ?? (call.durationMs !== null && formatDuration(call.durationMs))}</span>
      {children}
    </>
  );
  const progress = call.status === "inProgress" && "progress" in call && call.progress;
  const updates = (
    <>
      {progress && <p class={`progress muted ${isCommand ? "" : "ellipsis"}`}>{revealHidden(progress)}</p>}
      {"answer" in call && <p class="progress answered">You answered: {call.answer}</p>}
      {call.review && <GuardianReview itemId={call.id} review={call.review} />}
    </>
  );
  const changed = isCommand && <CommandFiles thread={thread} call={call} />;
  return (
    <Disclosure
      summary={summary}
      expanded={thread.expanded(call.id)}
      defaultOpen={showsOutput}
      whileClosed={
        <>
          {updates}
          {changed}
        </>
      }
    >
      {updates}
      <CallDetail call={call} tone={tone} brief={showsOutput && thread.expanded(call.id).value === null} />
      {changed}
    </Disclosure>
  );
}

/** `brief` is set when the call expanded by itself to show a command's output. */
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

const VERDICTS: Record<Review["status"], { words: string; tone: string; blocked?: true }> = {
  inProgress: { words: "Guardian is reviewing…", tone: "muted" },
  approved: { words: "Guardian allowed it", tone: "success" },
  denied: { words: "Guardian denied it", tone: "warning", blocked: true },
  timedOut: { words: "Blocked", tone: "warning", blocked: true },
  aborted: { words: "Blocked", tone: "warning", blocked: true },
  overridden: { words: "You allowed it in this thread. It runs when it is tried again.", tone: "muted" },
};

/** Guardian's answer for one call, which the person can override. */
function GuardianReview({ itemId, review }: { itemId: ItemId; review: Review }): VNode {
  const sidebar = useSidebar();
  const { words, tone, blocked } = VERDICTS[review.status];
  const stands = review.status !== "overridden";
  const override = (): void => {
    const threadId = sidebar.thread.value?.id;
    if (threadId) sidebar.attempt(sidebar.client.request("thread/approveGuardianDeniedAction", { threadId, itemId }));
  };
  return (
    <div class="review" role="group" aria-label="Guardian">
      <Icon name="shield" tone={tone} />
      <p>
        {words}
        {stands && review.riskLevel && ` (${review.riskLevel} risk)`}
        {stands && review.rationale && <span class="muted">: {revealHidden(review.rationale)}</span>}{" "}
        {blocked && (
          <button type="button" class="link" onClick={override}>
            Allow Anyway
          </button>
        )}
      </p>
    </div>
  );
}
