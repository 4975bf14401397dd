import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import type { Approval, Decision } from "../../src/protocol/app/approvals.ts";
import { describeApproval, type ApprovalWording, userQuestionIn } from "../../src/protocol/app/questions.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { ShowMore } from "./controls.tsx";
import { Diff } from "./diff.tsx";
import { Reply } from "./user-question.tsx";

/** The same questions as the native prompts. Whichever is answered first counts. */
export function Approvals({ thread, approvals }: { thread: OpenThread; approvals: Approval[] }): VNode {
  return (
    <ShowMore of={approvals} first={1}>
      {(approval) =>
        thread.askedElsewhere.value.includes(approval) ? (
          <AskedElsewhere key={approval.requestId} approval={approval} />
        ) : (
          <Prompt key={approval.requestId} thread={thread} approval={approval} />
        )
      }
    </ShowMore>
  );
}

function AskedElsewhere({ approval }: { approval: Approval }): VNode {
  const { title, subjects } = useMemo(() => describeApproval(approval), [approval]);
  return (
    <div class="approval" role="group" aria-label="Approval" tabIndex={-1}>
      <strong>{title}</strong>
      <Subjects subjects={subjects} />
      <p class="muted">Answer this in the window or terminal that has the thread.</p>
    </div>
  );
}

/** A ref that is made anew would be called, and take the focus, on every redraw. */
const focusOnce = (input: HTMLInputElement | null): void => input?.focus();

function Prompt({ thread, approval }: { thread: OpenThread; approval: Approval }): VNode {
  const sidebar = useSidebar();
  const explaining = useSignal(false);
  const element = useRef<HTMLDivElement>(null);
  const wording = useMemo(() => describeApproval(approval), [approval]);
  const answer = (decision: Decision, words?: { reason: string } | { answer: string }): void => {
    const { requestId } = approval;
    // The prompt is about to be removed, so the focus moves to its row first.
    element.current?.closest<HTMLElement>("[role=listitem]")?.focus({ preventScroll: true });
    sidebar.attempt(sidebar.client.request("approval/respond", { threadId: thread.id, requestId, decision, ...words }));
  };
  const button = (decision: Decision, look: string): VNode => (
    <button key={decision} type="button" class={look} onClick={() => answer(decision)}>
      {wording.labels[decision]}
    </button>
  );
  const question = userQuestionIn(approval);
  if (question) {
    const [{ text, askedBy } = {}] = wording.subjects;
    return (
      <div class="approval question" role="group" aria-label="Question" tabIndex={-1} ref={element}>
        <p class="muted">{askedBy && !question.server ? `Asked by ${askedBy}` : wording.title}</p>
        <p class="asked">{text}</p>
        <Reply
          requestId={approval.requestId}
          question={question}
          onAnswer={(words) => answer("accept", { answer: words })}
        />
        <div class="actions">
          {button("decline", "link")}
          {button("cancel", "link")}
        </div>
      </div>
    );
  }
  return (
    <div class="approval" role="group" aria-label="Approval" tabIndex={-1} ref={element}>
      <strong>{wording.title}</strong>
      <Subjects subjects={wording.subjects} />
      <p class="muted">{wording.reason}</p>
      {wording.always.length > 0 && <p class="muted">Always Allow covers {wording.always.join("; ")}.</p>}
      <div class="actions">
        {wording.accepts.map((decision, index) => button(decision, index === 0 ? "primary small" : "secondary small"))}
        {button("decline", "secondary small")}
        {!wording.takesReason && button("cancel", "link")}
      </div>
      {wording.takesReason && (
        <div class="actions">
          <button
            type="button"
            class="link"
            aria-expanded={explaining.value}
            onClick={() => (explaining.value = !explaining.value)}
          >
            Deny with Reason…
          </button>
          {button("cancel", "link")}
        </div>
      )}
      {explaining.value && (
        <input
          type="text"
          aria-label="Reason for denying"
          placeholder="Why not? Enter denies."
          maxLength={10_000}
          ref={focusOnce}
          onKeyDown={({ key, isComposing, currentTarget }) =>
            key === "Enter" && !isComposing && answer("decline", { reason: currentTarget.value })
          }
        />
      )}
    </div>
  );
}

/** What an approval covers. None of it is folded away, so that the person sees all that they allow. */
function Subjects({ subjects }: Pick<ApprovalWording, "subjects">): VNode {
  return (
    <div class="subjects">
      {subjects.map(({ text, times, context, justification, diff, askedBy }, index) => (
        <div key={index}>
          <pre>{text}</pre>
          {diff && <Diff text={diff} />}
          {times > 1 && <p class="muted">{times} times</p>}
          {context && context.text !== subjects[index + 1]?.context?.text && (
            <p class="muted">
              {context.label} <span class="mono">{context.text}</span>
            </p>
          )}
          {askedBy && <p class="muted">Asked by {askedBy}</p>}
          {justification && <p class="muted">The model says: “{justification}”</p>}
        </div>
      ))}
    </div>
  );
}
