import { randomUUID } from "node:crypto";
import { messageOf } from "../../base/errors.ts";
import type { Approval } from "../../protocol/app/approvals.ts";
import type { AppRequest } from "../../protocol/app/methods.ts";
import type { ThreadSummary } from "../../protocol/app/thread.ts";
import type { ItemId, RequestId } from "../../protocol/ids.ts";
import { type ApprovalRequest, decisionOf, toApprovalRequest } from "./approvals.ts";
import type { Client } from "./client.ts";

const MALFORMED = "The client's answer was not a decision that was on offer.";

interface Offer {
  /** Narrowed to the one item. */
  approval: Approval;
  itemId: ItemId;
  request: ApprovalRequest;
  /** Until the client has been told that it is resolved. */
  open: boolean;
}

/** Shows the item that a request is about, and gives its turn. */
type Introduce = (itemId: ItemId, request: ApprovalRequest) => string;

/** The questions of one thread that are before one client, with a request for each call. */
export class Offers {
  readonly #client: Client;
  readonly #thread: ThreadSummary;
  readonly #introduce: Introduce;
  readonly #offers = new Map<AppRequest["id"], Offer>();

  constructor(client: Client, thread: ThreadSummary, introduce: Introduce) {
    this.#client = client;
    this.#thread = thread;
    this.#introduce = introduce;
  }

  /** A question that is put again has lost the calls that were answered by themselves. */
  put(approval: Approval): void {
    const byItem = Map.groupBy(approval.calls, ({ itemId }) => itemId);
    for (const [id, offer] of this.#offers)
      if (offer.approval.requestId === approval.requestId && !byItem.delete(offer.itemId)) this.#remove(id);
    for (const [itemId, calls] of byItem) this.#ask(itemId, { ...approval, calls });
  }

  /** With no id, every question. */
  withdraw(requestId?: RequestId): void {
    for (const [id, { approval }] of this.#offers)
      if (approval.requestId === (requestId ?? approval.requestId)) this.#remove(id);
  }

  /** Returns whether `id` is one of these requests. */
  answered(id: AppRequest["id"], answer: unknown): boolean {
    const offer = this.#offers.get(id);
    if (offer?.open) void this.#respond(id, offer, answer);
    return offer !== undefined;
  }

  #ask(itemId: ItemId, approval: Approval): void {
    const [id, request] = [randomUUID(), toApprovalRequest(approval, this.#thread.cwd)];
    const about = { threadId: this.#thread.id, turnId: this.#introduce(itemId, request), itemId };
    this.#offers.set(id, { approval, itemId, request, open: true });
    this.#client.ask(id, request.method, { ...about, startedAtMs: Date.now(), ...request.params });
  }

  async #respond(id: AppRequest["id"], offer: Offer, answer: unknown): Promise<void> {
    const { approval, itemId } = offer;
    const decision = decisionOf(answer, offer.request);
    const about = { threadId: this.#thread.id, requestId: approval.requestId, itemId };
    this.#resolve(id);
    try {
      await this.#client.call(
        "approval/respond",
        decision ? { ...about, decision } : { ...about, decision: "decline", reason: MALFORMED },
      );
    } catch (error) {
      // A rule could not be written, so the question is still open.
      this.#client.warn(this.#thread.id, messageOf(error));
      if (this.#offers.delete(id)) this.#ask(itemId, approval);
    }
  }

  #resolve(requestId: AppRequest["id"]): void {
    const offer = this.#offers.get(requestId);
    if (!offer?.open) return;
    offer.open = false;
    this.#client.tell("serverRequest/resolved", { threadId: this.#thread.id, requestId });
  }

  #remove(id: AppRequest["id"]): void {
    this.#resolve(id);
    this.#offers.delete(id);
  }
}
