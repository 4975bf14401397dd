import { randomUUID } from "node:crypto";
import { messageOf } from "../../base/errors.ts";
import type { Approval } from "../../protocol/app/approvals.ts";
import type { AppParams, AppRequest } from "../../protocol/app/methods.ts";
import { userQuestionIn } from "../../protocol/app/questions.ts";
import type { ThreadSummary } from "../../protocol/app/thread.ts";
import type { ItemId, RequestId } from "../../protocol/ids.ts";
import { type ApprovalRequest, decisionOf, toApprovalRequest } from "./approvals.ts";
import type { CodexClient } from "./client.ts";
import { answerIn, userInputRequest } from "./user-question.ts";

const MALFORMED = "The client's answer was not a decision that was on offer.";

interface SentRequest {
  /** Narrowed to the one item. */
  approval: Approval;
  itemId: ItemId;
  request: ApprovalRequest;
  /** True until the client has been notified that the request is resolved. */
  open: boolean;
}

function responseTo(
  { approval, request }: SentRequest,
  response: unknown,
): Omit<AppParams<"approval/respond">, "threadId" | "requestId"> {
  const userQuestion = userQuestionIn(approval);
  if (userQuestion) {
    const answer = answerIn(response, userQuestion);
    return answer === undefined ? { decision: "decline" } : { decision: "accept", answer };
  }
  const decision = decisionOf(response, request);
  return decision ? { decision } : { decision: "decline", reason: MALFORMED };
}

/** Shows the item that a request is about, and returns the id of its turn. */
type ShowItem = (itemId: ItemId, request: ApprovalRequest) => string;

/** One thread's approvals that wait for one Codex client, which gets a separate request for each call. */
export class PendingApprovals {
  readonly #client: CodexClient;
  readonly #thread: ThreadSummary;
  readonly #showItem: ShowItem;
  readonly #requests = new Map<AppRequest["id"], SentRequest>();

  constructor(client: CodexClient, thread: ThreadSummary, showItem: ShowItem) {
    this.#client = client;
    this.#thread = thread;
    this.#showItem = showItem;
  }

  /** Sends a request for each new call. When an approval comes again, it lacks the calls that were answered singly. */
  show(approval: Approval): void {
    const byItem = Map.groupBy(approval.calls, ({ itemId }) => itemId);
    for (const [id, sent] of this.#requests)
      if (sent.approval.requestId === approval.requestId && !byItem.delete(sent.itemId)) this.#remove(id);
    for (const [itemId, calls] of byItem) this.#ask(itemId, { ...approval, calls });
  }

  /** With no id, withdraws every request. */
  withdraw(requestId?: RequestId): void {
    for (const [id, { approval }] of this.#requests)
      if (approval.requestId === (requestId ?? approval.requestId)) this.#remove(id);
  }

  /** Returns whether `id` is one of these requests. */
  answered(id: AppRequest["id"], answer: unknown): boolean {
    const sent = this.#requests.get(id);
    if (sent?.open) void this.#respond(id, sent, answer);
    return sent !== undefined;
  }

  #ask(itemId: ItemId, approval: Approval): void {
    const [id, userQuestion] = [randomUUID(), userQuestionIn(approval)];
    const request = userQuestion
      ? userInputRequest(userQuestion, approval)
      : toApprovalRequest(approval, this.#thread.cwd);
    const about = { threadId: this.#thread.id, turnId: this.#showItem(itemId, request), itemId };
    this.#requests.set(id, { approval, itemId, request, open: true });
    this.#client.request(id, request.method, { ...about, startedAtMs: Date.now(), ...request.params });
  }

  async #respond(id: AppRequest["id"], sent: SentRequest, answer: unknown): Promise<void> {
    const { approval, itemId } = sent;
    const about = { threadId: this.#thread.id, requestId: approval.requestId, itemId };
    this.#resolve(id);
    try {
      await this.#client.call("approval/respond", { ...about, ...responseTo(sent, answer) });
    } catch (error) {
      // A rule could not be written, so the question is still open.
      this.#client.warn(this.#thread.id, messageOf(error));
      if (this.#requests.delete(id)) this.#ask(itemId, approval);
    }
  }

  #resolve(requestId: AppRequest["id"]): void {
    const sent = this.#requests.get(requestId);
    if (!sent?.open) return;
    sent.open = false;
    this.#client.notify("serverRequest/resolved", { threadId: this.#thread.id, requestId });
  }

  #remove(id: AppRequest["id"]): void {
    this.#resolve(id);
    this.#requests.delete(id);
  }
}
