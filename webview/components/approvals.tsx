import type { VNode } from "preact";
import { type Approval, type Decision, describeAction } from "../../src/protocol/approvals.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { Some } from "./controls.tsx";

const ANSWERS: [Decision, label: string, look: string][] = [
  ["accept", "Allow Once", "primary"],
  ["acceptForSession", "Allow in Thread", "secondary"],
  ["decline", "Deny", "secondary"],
];

/** The same questions as the native prompts. Whichever is answered first counts. */
export function Approvals({ thread, approvals }: { thread: OpenThread; approvals: Approval[] }): VNode {
  return (
    <Some of={approvals} first={1}>
      {(approval) => <Question key={approval.requestId} thread={thread} approval={approval} />}
    </Some>
  );
}

function Question({ thread, approval }: { thread: OpenThread; approval: Approval }): VNode {
  const sidebar = useSidebar();
  const { question, subject, folder } = describeAction(approval.action);
  const answer = (decision: Decision, { detail: clicks }: MouseEvent): void => {
    // The next question takes this one's place, and the second half of a double click must not answer it.
    if (clicks > 1) return;
    const { requestId } = approval;
    sidebar.attempt(sidebar.client.request("approval/respond", { threadId: thread.id, requestId, decision }));
  };
  return (
    <div class="approval" role="group" aria-label="Approval">
      <strong>{question}</strong>
      <pre>{subject}</pre>
      {folder !== null && (
        <p class="muted">
          in <span class="mono">{folder}</span>
        </p>
      )}
      <p class="muted">{approval.reason}</p>
      <div class="actions">
        {ANSWERS.map(([decision, label, look]) => (
          <button key={decision} type="button" class={`${look} small`} onClick={(event) => answer(decision, event)}>
            {label}
          </button>
        ))}
      </div>
    </div>
  );
}
