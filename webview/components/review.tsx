import type { VNode } from "preact";
import type { Review } from "../../src/protocol/app/approvals.ts";
import { revealHidden } from "../../src/protocol/app/questions.ts";
import type { ItemId } from "../../src/protocol/ids.ts";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";

const VERDICTS: Record<Review["status"], { words: string; tone: string; blocked?: true }> = {
  inProgress: { words: "Guardian is reviewing…", tone: "muted" },
  approved: { words: "Guardian allowed it", tone: "success" },
  denied: { words: "Guardian denied it", tone: "warning", blocked: true },
  timedOut: { words: "Blocked", tone: "warning", blocked: true },
  aborted: { words: "Blocked", tone: "warning", blocked: true },
  overridden: { words: "You allowed it in this thread. It runs when it is tried again.", tone: "muted" },
};

/** Guardian's answer for one call, which the person can override. */
export function GuardianReview({ itemId, review }: { itemId: ItemId; review: Review }): VNode {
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
