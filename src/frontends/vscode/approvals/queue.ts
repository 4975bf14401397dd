import type { Approval } from "../../../protocol/app/approvals.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { AppNotification, AppParams } from "../../../protocol/app/methods.ts";
import { userQuestionIn } from "../../../protocol/app/questions.ts";
import type { UserQuestion } from "../../../protocol/app/user-question.ts";
import type { RequestId, ThreadId } from "../../../protocol/ids.ts";
import { type Choice, type Notification, notificationFor } from "./wording.ts";

/** The editor's ways of asking. Each gives `undefined` when it is dismissed, or closed because of `withdrawn`. */
export interface ApprovalPrompts {
  /** A notification takes no focus. */
  notify(notification: Notification, withdrawn: AbortSignal): Promise<Choice | undefined>;
  /** Shows the exact action. Only ever called at the person's request. A modal dialog cannot be withdrawn. */
  review(approval: Approval, withdrawn: AbortSignal): Promise<Choice | undefined>;
  askReason(withdrawn: AbortSignal): Promise<string | undefined>;
  askAnswer(approval: Approval, question: UserQuestion, withdrawn: AbortSignal): Promise<string | undefined>;
  /** Shows how many approvals are waiting, with a way to open them. */
  showWaiting(waiting: readonly Approval[]): void;
  /** Says that an answer came too late to do anything. */
  showStale(): void;
  showFailure(error: unknown): void;
}

interface PendingApproval {
  threadId: ThreadId;
  approval: Approval;
  /** The person has dismissed a notification while this approval was waiting. */
  dismissed: boolean;
  /** Aborted once the approval has been answered, dropped, or asked again in other words. */
  withdrawn: AbortController;
}

type Response = Omit<AppParams<"approval/respond">, "threadId" | "requestId">;

/** Asks for whatever more the choice needs. Undefined if the person backs out. */
async function responseFor(
  choice: Choice,
  approval: Approval,
  prompts: ApprovalPrompts,
  withdrawn: AbortSignal,
): Promise<Response | undefined> {
  const question = userQuestionIn(approval);
  if (question && choice === "review") {
    const answer = await prompts.askAnswer(approval, question, withdrawn);
    return answer === undefined ? undefined : { decision: "accept", answer };
  }
  const chosen = choice === "review" ? await prompts.review(approval, withdrawn) : choice;
  if (chosen !== "explain") return chosen && chosen !== "review" ? { decision: chosen } : undefined;
  const reason = await prompts.askReason(withdrawn);
  return reason === undefined ? undefined : { decision: "decline", reason };
}

/** Opens the dialog for one approval, by default the oldest. */
export type ReviewApproval = (requestId?: RequestId) => void;

/** Asks about every thread's approvals, one notification at a time. `client` must have asked for `allThreads`. */
export function askAboutApprovals(client: AppClient, prompts: ApprovalPrompts): ReviewApproval {
  const waiting = new Map<RequestId, PendingApproval>();
  /** The approval whose notification or dialog is showing. */
  let asking: PendingApproval | undefined;

  function receive(notifications: AppNotification[]): void {
    let changed = false;
    for (const { method, params } of notifications) {
      if (method === "approval/requested") {
        const { threadId, approval } = params;
        waiting.get(approval.requestId)?.withdrawn.abort();
        waiting.set(approval.requestId, { threadId, approval, dismissed: false, withdrawn: new AbortController() });
        changed = true;
      } else if (method === "serverRequest/resolved") {
        changed = withdraw(params.requestId) || changed;
      } else if (method === "thread/deleted") {
        for (const [requestId, { threadId }] of waiting)
          if (threadId === params.threadId) changed = withdraw(requestId) || changed;
      }
    }
    if (changed) askNext();
  }

  function withdraw(requestId: RequestId): boolean {
    waiting.get(requestId)?.withdrawn.abort();
    return waiting.delete(requestId);
  }

  function isOpen(pending: PendingApproval | undefined): pending is PendingApproval {
    return pending !== undefined && !pending.withdrawn.signal.aborted;
  }

  function askNext(): void {
    prompts.showWaiting(Array.from(waiting.values(), ({ approval }) => approval));
    if (isOpen(asking)) return;
    const next = (asking = waiting.values().find(({ dismissed }) => !dismissed));
    if (next) ask(next).catch((error: unknown) => prompts.showFailure(error));
  }

  async function ask(pending: PendingApproval): Promise<void> {
    try {
      const choice = await prompts.notify(notificationFor(pending.approval), pending.withdrawn.signal);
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
    const { threadId, approval, withdrawn } = pending;
    const response = await responseFor(choice, approval, prompts, withdrawn.signal);
    if (!response) return;
    const { requestId } = approval;
    const { applied } = await client.request("approval/respond", { threadId, requestId, ...response });
    if (!applied) prompts.showStale();
    withdraw(requestId);
    askNext();
  }

  client.listen(receive);
  return (requestId) => {
    const pending = requestId ? waiting.get(requestId) : waiting.values().next().value;
    answer(pending, "review").catch((error: unknown) => prompts.showFailure(error));
  };
}
