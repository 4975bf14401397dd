import { messageOf } from "../../base/errors.ts";
import type { Mask } from "../../base/mask.ts";
import { type Message, type Model, type ModelTool, type ToolCall, saidIn } from "../../models/model.ts";
import type { Action, Review } from "../../protocol/app/approvals.ts";
import { ADVICE } from "../../protocol/app/questions.ts";
import type { CellId, ItemId } from "../../protocol/ids.ts";
import type { Answer, ApprovalRequest } from "../approvals/approvals.ts";
import { maskAction } from "../approvals/mask-action.ts";
import { readAssessment } from "./assessment.ts";
import { describeEvidence, type Evidence, GUARDIAN_INSTRUCTIONS } from "./prompt.ts";

const DEADLINE_MS = 90_000;
const MAX_UNREADABLE = 3;
const MAX_STEPS = 10;
const BREAKER = { inARow: 3, recent: 10, outOf: 50 };
const MAX_OVERRIDABLE = 1000;

/** What Guardian takes from the thread that it reviews. */
interface ReviewedThread {
  /** `cellId`: the cell whose calls are reviewed, which pays if no turn does. */
  model(cellId: CellId | null): Promise<Model>;
  cacheKey: string;
  /** All but the question, with secrets masked. */
  context(): Pick<Evidence, "messages" | "workspace" | "settings">;
  mask: Mask;
  tools(): readonly ModelTool[];
  /** Runs one of the reviewer's own calls, read-only. */
  inspect(call: ToolCall, signal: AbortSignal): Promise<Message>;
  /** The circuit breaker has tripped: the model keeps asking for what is refused. */
  tripped(): void;
}

function answerFor({ status, rationale }: Review): Answer {
  if (status === "approved") return { approved: true, why: `Guardian allowed it. ${rationale}` };
  if (status === "denied") {
    return { approved: false, why: `Guardian refused this. ${rationale} ${ADVICE.refusedByGuardian}` };
  }
  return { approved: false, why: `${rationale} ${ADVICE.unreviewed}` };
}

/** A second model that answers questions in the person's place. Whatever goes wrong, the answer is no. */
export class Guardian {
  readonly #thread: ReviewedThread;
  /** What was blocked, for the person to override. */
  readonly #blocked = new Map<ItemId, Action>();
  #denials: boolean[] = [];

  constructor(thread: ReviewedThread) {
    this.#thread = thread;
  }

  /** Never rejects. */
  async review(requests: readonly ApprovalRequest[], signal: AbortSignal): Promise<Answer> {
    const report = (review: Review): void => requests.forEach((request) => request.reviewed(review));
    report({ status: "inProgress", riskLevel: null, rationale: "" });
    const review = await this.#assessInTime(requests, signal);
    report(review);
    if (signal.aborted) return answerFor(review);

    if (review.status !== "approved") for (const { itemId, action } of requests) this.#blocked.set(itemId, action);
    for (const itemId of this.#blocked.keys().take(Math.max(0, this.#blocked.size - MAX_OVERRIDABLE)))
      this.#blocked.delete(itemId);
    if (review.status === "approved" || review.status === "denied") this.#count(review.status === "denied");
    return answerFor(review);
  }

  /** The action of a call that Guardian blocked, which the person now allows. */
  override(itemId: ItemId): Action | undefined {
    const action = this.#blocked.get(itemId);
    this.#blocked.delete(itemId);
    return action;
  }

  /** Each turn starts its count of denials afresh. */
  resetBreaker(): void {
    this.#denials = [];
  }

  #count(denied: boolean): void {
    const recent = (this.#denials = [...this.#denials, denied].slice(-BREAKER.outOf));
    const inARow = recent.length - 1 - recent.lastIndexOf(false);
    if (inARow < BREAKER.inARow && recent.filter(Boolean).length < BREAKER.recent) return;
    this.resetBreaker();
    // After the denial has reached its calls, so that they are recorded as denied and not as stopped.
    setImmediate(() => this.#thread.tripped());
  }

  async #assessInTime(requests: readonly ApprovalRequest[], signal: AbortSignal): Promise<Review> {
    const late = new AbortController();
    const deadline = setTimeout(() => late.abort(), DEADLINE_MS);
    try {
      return await this.#assess(requests, AbortSignal.any([signal, late.signal]));
    } catch (error) {
      if (late.signal.aborted)
        return { status: "timedOut", riskLevel: null, rationale: "Guardian did not answer within 90 s." };
      const rationale = signal.aborted
        ? "The call was stopped first."
        : `Guardian could not review it: ${messageOf(error)}`;
      return { status: "aborted", riskLevel: null, rationale };
    } finally {
      clearTimeout(deadline);
    }
  }

  async #assess(requests: readonly ApprovalRequest[], signal: AbortSignal): Promise<Review> {
    const thread = this.#thread;
    const model = await thread.model(requests[0]?.cellId ?? null);
    const actions = requests.map(({ action }) => maskAction(action, thread.mask));
    const evidence = describeEvidence({ ...thread.context(), actions, reason: requests[0]?.verdict.why ?? "" });
    const messages: Message[] = [{ role: "user", content: [{ type: "text", text: evidence }] }];
    const request = { instructions: GUARDIAN_INSTRUCTIONS, messages, tools: thread.tools(), cacheKey: thread.cacheKey };

    for (let [steps, unreadable] = [0, 0]; steps < MAX_STEPS && unreadable < MAX_UNREADABLE; steps++) {
      const { content, stop } = await model.respond(request, () => {}, signal);
      const calls = content.filter((part) => part.type === "toolCall");
      const text = saidIn(content);
      const review = calls.length === 0 && stop === "finished" ? readAssessment(text) : undefined;
      if (review) return review;
      if (calls.length > 0 && stop === "finished") {
        messages.push({ role: "assistant", model: model.id, content });
        for (const call of calls) messages.push(await thread.inspect(call, signal));
      } else {
        unreadable++;
      }
    }
    throw new Error("it gave no answer that could be read.");
  }
}
