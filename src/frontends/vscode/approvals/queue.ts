import type { Approval } from "../../../protocol/app/approvals.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { AppNotification } from "../../../protocol/app/methods.ts";
import type { RequestId, ThreadId } from "../../../protocol/ids.ts";
import { type Choice, type Notification, notificationFor, REMINDER } from "./wording.ts";

/** The editor's ways of asking. Each gives `undefined` when it is dismissed. */
export interface ApprovalPrompts {
  /** A notification takes no focus and cannot be closed by us. A new one with the same text replaces it. */
  notify(notification: Notification): Promise<Choice | undefined>;
  /** Shows the exact action. Only ever called at the person's request. */
  review(approval: Approval): Promise<Choice | undefined>;
  askReason(): Promise<string | undefined>;
  /** Shows how many approvals are waiting, with a way to open them. */
  showWaiting(count: number): void;
  /** Says that an answer came too late to do anything. */
  showStale(): void;
  showFailure(error: unknown): void;
}

interface PendingApproval {
  threadId: ThreadId;
  approval: Approval;
  /** The person has dismissed a notification while this approval was waiting. */
  dismissed: boolean;
}

/**
 * A notification stays open when its approval is answered elsewhere. After this many unanswered ones in a row, further
 * approvals share one reminder, so that they do not pile up.
 */
const MAX_UNANSWERED_NOTIFICATIONS = 3;

/** Opens the dialog for one approval, by default the oldest. */
export type ReviewApproval = (requestId?: RequestId) => void;

/** Asks about every thread's approvals, one notification at a time. `client` must have asked for `allThreads`. */
export function askAboutApprovals(client: AppClient, prompts: ApprovalPrompts): ReviewApproval {
  const waiting = new Map<RequestId, PendingApproval>();
  /** The approval whose notification or dialog is showing. */
  let asking: PendingApproval | undefined;
  let unansweredNotifications = 0;

  function receive(notifications: AppNotification[]): void {
    let changed = false;
    for (const { method, params } of notifications) {
      if (method === "approval/requested") {
        const { threadId, approval } = params;
        waiting.set(approval.requestId, { threadId, approval, dismissed: false });
        changed = true;
      } else if (method === "serverRequest/resolved") {
        changed = waiting.delete(params.requestId) || changed;
      }
    }
    if (!changed) return;
    prompts.showWaiting(waiting.size);
    askNext();
  }

  function isOpen(pending: PendingApproval | undefined): pending is PendingApproval {
    return pending !== undefined && waiting.has(pending.approval.requestId);
  }

  function askNext(): void {
    if (isOpen(asking)) return;
    const next = (asking = waiting.values().find(({ dismissed }) => !dismissed));
    if (next) ask(next).catch((error: unknown) => prompts.showFailure(error));
  }

  async function ask(pending: PendingApproval): Promise<void> {
    const onlyRemind = unansweredNotifications++ >= MAX_UNANSWERED_NOTIFICATIONS;
    const choice = await prompts.notify(onlyRemind ? REMINDER : notificationFor(pending.approval));
    const current = asking === pending;
    // A notification also ends with no choice when one with the same text replaces it. That is not a dismissal.
    if (choice || current) unansweredNotifications = 0;
    try {
      if (choice) await answer(pending, choice);
    } finally {
      if (asking === pending) dismissAndAskNext();
    }
  }

  /** After a dismissal, approvals that are already waiting show only in the status bar and the sidebar. */
  function dismissAndAskNext(): void {
    if (isOpen(asking)) for (const pending of waiting.values()) pending.dismissed = true;
    asking = undefined;
    askNext();
  }

  async function answer(pending: PendingApproval | undefined, choice: Choice): Promise<void> {
    if (!isOpen(pending)) return prompts.showStale();
    const { threadId, approval } = pending;
    const chosen = choice === "review" ? await prompts.review(approval) : choice;
    const reason = chosen === "explain" ? await prompts.askReason() : undefined;
    if (!chosen || chosen === "review" || (chosen === "explain" && reason === undefined)) return;
    const decision = chosen === "explain" ? "decline" : chosen;
    const { requestId } = approval;
    const { applied } = await client.request("approval/respond", { threadId, requestId, decision, reason });
    if (!applied) prompts.showStale();
    waiting.delete(requestId);
    prompts.showWaiting(waiting.size);
    askNext();
  }

  client.listen(receive);
  return (requestId) => {
    const pending = requestId ? waiting.get(requestId) : waiting.values().next().value;
    answer(pending, "review").catch((error: unknown) => prompts.showFailure(error));
  };
}
