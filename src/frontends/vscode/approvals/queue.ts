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

/** Asks the person about every thread's approvals, one notification at a time. */
export class ApprovalQueue {
  readonly #client: AppClient;
  readonly #prompts: ApprovalPrompts;
  readonly #pending = new Map<RequestId, PendingApproval>();
  /** The approval whose notification or dialog is showing. */
  #asking: PendingApproval | undefined;
  #unansweredNotifications = 0;

  /** `client` must have asked for `allThreads`. */
  constructor(client: AppClient, prompts: ApprovalPrompts) {
    this.#client = client;
    this.#prompts = prompts;
  }

  start(): void {
    this.#client.listen((notifications) => this.#receive(notifications));
  }

  /** Opens the dialog for one approval, by default the oldest. */
  review(requestId?: RequestId): void {
    const pending = requestId ? this.#pending.get(requestId) : this.#pending.values().next().value;
    this.#answer(pending, "review").catch((error: unknown) => this.#prompts.showFailure(error));
  }

  #receive(notifications: AppNotification[]): void {
    let changed = false;
    for (const { method, params } of notifications) {
      if (method === "approval/requested") {
        const { threadId, approval } = params;
        this.#pending.set(approval.requestId, { threadId, approval, dismissed: false });
        changed = true;
      } else if (method === "serverRequest/resolved") {
        changed = this.#pending.delete(params.requestId) || changed;
      }
    }
    if (!changed) return;
    this.#prompts.showWaiting(this.#pending.size);
    this.#askNext();
  }

  #isOpen(pending: PendingApproval | undefined): pending is PendingApproval {
    return pending !== undefined && this.#pending.has(pending.approval.requestId);
  }

  #askNext(): void {
    if (this.#isOpen(this.#asking)) return;
    const next = (this.#asking = this.#pending.values().find(({ dismissed }) => !dismissed));
    if (next) this.#ask(next).catch((error: unknown) => this.#prompts.showFailure(error));
  }

  async #ask(pending: PendingApproval): Promise<void> {
    const onlyRemind = this.#unansweredNotifications++ >= MAX_UNANSWERED_NOTIFICATIONS;
    const choice = await this.#prompts.notify(onlyRemind ? REMINDER : notificationFor(pending.approval));
    const current = this.#asking === pending;
    // A notification also ends with no choice when one with the same text replaces it. That is not a dismissal.
    if (choice || current) this.#unansweredNotifications = 0;
    try {
      if (choice) await this.#answer(pending, choice);
    } finally {
      if (this.#asking === pending) this.#dismissAndAskNext();
    }
  }

  /** After a dismissal, approvals that are already waiting show only in the status bar and the sidebar. */
  #dismissAndAskNext(): void {
    if (this.#isOpen(this.#asking)) for (const pending of this.#pending.values()) pending.dismissed = true;
    this.#asking = undefined;
    this.#askNext();
  }

  async #answer(pending: PendingApproval | undefined, choice: Choice): Promise<void> {
    if (!this.#isOpen(pending)) return this.#prompts.showStale();
    const { threadId, approval } = pending;
    const chosen = choice === "review" ? await this.#prompts.review(approval) : choice;
    const reason = chosen === "explain" ? await this.#prompts.askReason() : undefined;
    if (!chosen || chosen === "review" || (chosen === "explain" && reason === undefined)) return;
    const decision = chosen === "explain" ? "decline" : chosen;
    const { requestId } = approval;
    const { applied } = await this.#client.request("approval/respond", { threadId, requestId, decision, reason });
    if (!applied) this.#prompts.showStale();
    this.#pending.delete(requestId);
    this.#prompts.showWaiting(this.#pending.size);
    this.#askNext();
  }
}
