import type { Approval } from "../../../protocol/app/approvals.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { AppNotification } from "../../../protocol/app/methods.ts";
import type { RequestId, ThreadId } from "../../../protocol/ids.ts";
import { type Choice, type Notification, notificationFor, REMINDER } from "./wording.ts";

/** The editor's ways of asking. Each gives `undefined` when it is dismissed. */
export interface ApprovalPrompts {
  /** A notification, which takes no focus and cannot be taken back. One with the same text replaces it. */
  notify(notification: Notification): Promise<Choice | undefined>;
  /** Shows the exact action. Only ever called at the person's request. */
  review(approval: Approval): Promise<Choice | undefined>;
  askReason(): Promise<string | undefined>;
  /** Keeps the number in sight, with a way back to the questions. */
  showWaiting(count: number): void;
  /** Says that an answer came too late to do anything. */
  showStale(): void;
  showFailure(error: unknown): void;
}

interface Question {
  threadId: ThreadId;
  approval: Approval;
  /** The person has waved a notification away since this was asked. */
  dismissed: boolean;
}

/** Notifications outlive their questions. After this many in a row, one reminder stands for all that follow. */
const MOST_LEFT_BEHIND = 3;

/** Puts every thread's approvals to the person, with one notification at a time. */
export class ApprovalDesk {
  readonly #client: AppClient;
  readonly #prompts: ApprovalPrompts;
  readonly #questions = new Map<RequestId, Question>();
  /** The question that has the notification, or its dialog. */
  #asking: Question | undefined;
  #leftBehind = 0;

  /** `client` must have asked for `allThreads`. */
  constructor(client: AppClient, prompts: ApprovalPrompts) {
    this.#client = client;
    this.#prompts = prompts;
  }

  start(): void {
    this.#client.listen((notifications) => this.#receive(notifications));
  }

  /** Opens the dialog for one question, by default the oldest. */
  review(requestId?: RequestId): void {
    const question = requestId ? this.#questions.get(requestId) : this.#questions.values().next().value;
    this.#answer(question, "review").catch((error: unknown) => this.#prompts.showFailure(error));
  }

  #receive(notifications: AppNotification[]): void {
    let changed = false;
    for (const { method, params } of notifications) {
      if (method === "approval/requested") {
        const { threadId, approval } = params;
        this.#questions.set(approval.requestId, { threadId, approval, dismissed: false });
        changed = true;
      } else if (method === "serverRequest/resolved") {
        changed = this.#questions.delete(params.requestId) || changed;
      }
    }
    if (!changed) return;
    this.#prompts.showWaiting(this.#questions.size);
    this.#askNext();
  }

  #isOpen(question: Question | undefined): question is Question {
    return question !== undefined && this.#questions.has(question.approval.requestId);
  }

  #askNext(): void {
    if (this.#isOpen(this.#asking)) return;
    const next = (this.#asking = this.#questions.values().find(({ dismissed }) => !dismissed));
    if (next) this.#ask(next).catch((error: unknown) => this.#prompts.showFailure(error));
  }

  async #ask(question: Question): Promise<void> {
    const onlyRemind = this.#leftBehind++ >= MOST_LEFT_BEHIND;
    const choice = await this.#prompts.notify(onlyRemind ? REMINDER : notificationFor(question.approval));
    const current = this.#asking === question;
    // A notification that its twin replaced also ends with no choice, but the person had no hand in that.
    if (choice || current) this.#leftBehind = 0;
    try {
      if (choice) await this.#answer(question, choice);
    } finally {
      if (this.#asking === question) this.#setAside();
    }
  }

  /** What still waits after a dismissal gets no second notification. The status bar and the cards lead to it. */
  #setAside(): void {
    if (this.#isOpen(this.#asking)) for (const question of this.#questions.values()) question.dismissed = true;
    this.#asking = undefined;
    this.#askNext();
  }

  async #answer(question: Question | undefined, choice: Choice): Promise<void> {
    if (!this.#isOpen(question)) return this.#prompts.showStale();
    const { threadId, approval } = question;
    const chosen = choice === "review" ? await this.#prompts.review(approval) : choice;
    const reason = chosen === "explain" ? await this.#prompts.askReason() : undefined;
    if (!chosen || chosen === "review" || (chosen === "explain" && reason === undefined)) return;
    const decision = chosen === "explain" ? "decline" : chosen;
    const { requestId } = approval;
    const { applied } = await this.#client.request("approval/respond", { threadId, requestId, decision, reason });
    if (!applied) this.#prompts.showStale();
    this.#questions.delete(requestId);
    this.#prompts.showWaiting(this.#questions.size);
    this.#askNext();
  }
}
