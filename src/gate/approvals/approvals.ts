import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { CodeModeError, invalid } from "../../base/errors.ts";
import type { Mask } from "../../base/mask.ts";
import type { Grants } from "../../policy/grants.ts";
import type { RuleFiles } from "../../policy/rules/rule-files.ts";
import type { AlwaysRule, Verdict } from "../../policy/verdict.ts";
import type { AgentRef } from "../../protocol/app/agents.ts";
import type { Action, Approval, Decision, Review } from "../../protocol/app/approvals.ts";
import type { EventSink } from "../../protocol/app/events.ts";
import { ADVICE, userQuestionIn } from "../../protocol/app/questions.ts";
import type { UserQuestion } from "../../protocol/app/user-question.ts";
import type { CellId, ItemId, RequestId } from "../../protocol/ids.ts";
import { alwaysRulesOf, describeRule } from "./always-rules.ts";
import { ApprovalBatcher } from "./batcher.ts";
import { maskAction } from "./mask-action.ts";

const MAX_CALLS_A_QUESTION = 100;

/** For a yes, `why` says who gave it, for the call's record. For a no, it is what the caller is told. */
export interface Answer {
  approved: boolean;
  why: string;
  /** For a question that was answered in words. */
  words?: string;
}

export interface ApprovalRequest {
  itemId: ItemId;
  cellId: CellId | null;
  /** The child agent that asks. */
  agent?: AgentRef | undefined;
  action: Action;
  verdict: Verdict;
  reviewed(review: Review): void;
  /** Whether a rule or a grant that came later allows it. */
  isCovered(): Promise<boolean>;
}

interface Waiter extends ApprovalRequest {
  /** "Always Allow" was chosen for it, and the rule is being saved. */
  answered?: boolean;
  settle(answer: Answer): void;
}

interface Question {
  requestId: RequestId;
  waiters: Set<Waiter>;
  /** Aborted once no call waits for it any more. */
  withdrawn: AbortController;
  /** Set once the person has been asked. */
  shown?: Approval;
}

/** Gives Guardian's answer, or undefined where the person is to be asked. */
type Reviewer = (requests: readonly ApprovalRequest[], signal: AbortSignal) => Promise<Answer> | undefined;

const FOR_CELL = "You allowed it for this cell.";
const ACCEPTED: Partial<Record<Decision, string>> = {
  accept: "You allowed it.",
  acceptForCell: FOR_CELL,
  acceptForSession: "You allowed it for this thread.",
  acceptAlways: "You allowed it always.",
};

/** What a gate needs of the questions. A child agent's puts them in its root thread. */
export type Asker = Pick<Approvals, "ask" | "whileJudging" | "coversCell">;

/** A thread's open questions. They have no timeout, and the first answer to each wins. */
export class Approvals {
  readonly #events: EventSink;
  readonly #mask: Mask;
  readonly #rules: RuleFiles;
  readonly #grants: Grants;
  readonly #review: Reviewer;
  /** The questions that calls can still join, by what they have in common. */
  readonly #unasked = new Map<string, Question>();
  readonly #shown = new Map<RequestId, Question>();
  /** What "Allow for This Cell" has covered: a cell id and a `cellScope` each. */
  readonly #allowedInCells = new Set<string>();
  readonly #batcher = new ApprovalBatcher(() => this.#askAll());

  constructor(events: EventSink, mask: Mask, rules: RuleFiles, grants: Grants, review: Reviewer) {
    this.#events = events;
    this.#mask = mask;
    this.#rules = rules;
    this.#grants = grants;
    this.#review = review;
  }

  /** Holds new questions back while a call is judged, so that calls made together are asked about together. */
  whileJudging<Result>(judge: () => Promise<Result>): Promise<Result> {
    return this.#batcher.whileJudging(judge);
  }

  /** Whether an earlier answer in the same cell stands for this one. */
  coversCell(cellId: CellId | null, { cellScope }: Verdict): boolean {
    return cellScope !== undefined && this.#allowedInCells.has(`${cellId} ${cellScope}`);
  }

  /** Rejects with the signal's reason on abort. A question that nobody waits for is withdrawn. */
  ask(request: ApprovalRequest, signal: AbortSignal): Promise<Answer> {
    signal.throwIfAborted();
    if (this.coversCell(request.cellId, request.verdict)) return Promise.resolve({ approved: true, why: FOR_CELL });
    const question = this.#questionFor(request);
    const { promise, resolve, reject } = Promise.withResolvers<Answer>();
    const leave = (): void => {
      signal.removeEventListener("abort", withdraw);
      question.waiters.delete(waiter);
      if (question.waiters.size === 0) this.#close(question);
    };
    const withdraw = (): void => {
      leave();
      reject(signal.reason);
    };
    const waiter: Waiter = {
      ...request,
      settle(answer) {
        leave();
        resolve(answer);
      },
    };
    signal.addEventListener("abort", withdraw);
    question.waiters.add(waiter);
    this.#batcher.joined();
    return promise;
  }

  /** Gives false, having done nothing, if the question is no longer open. `reason` is also an answer in words. */
  async answer(requestId: RequestId, decision: Decision, reason?: string, onlyItemId?: ItemId): Promise<boolean> {
    const question = this.#shown.get(requestId);
    const waiters = [...(question?.waiters ?? [])].filter(
      ({ itemId, answered }) => !answered && itemId === (onlyItemId ?? itemId),
    );
    if (!question?.shown || waiters.length === 0) return false;
    const inWords = userQuestionIn(question.shown);
    if (inWords) {
      this.#reply(waiters[0] as Waiter, inWords, ACCEPTED[decision] && (reason ?? ""));
      return true;
    }
    if (decision === "acceptAlways" && question.shown.always.length === 0) {
      throw new CodeModeError(
        "invalid_input",
        "No rule can be written for this question. Allow it once, or for the thread.",
      );
    }
    if (decision === "acceptForCell") {
      if (!question.shown.coversCell)
        throw new CodeModeError(
          "invalid_input",
          "Only a cell's ordinary edits and tool calls can be allowed for the cell. Allow it once.",
        );
      for (const { cellId, verdict } of question.waiters) this.#allowedInCells.add(`${cellId} ${verdict.cellScope}`);
    }
    if (decision === "acceptAlways") await this.#allowAlways(waiters);
    if (decision === "acceptForSession") for (const { action } of waiters) this.#grants.allowInThread(action);

    const accepted = ACCEPTED[decision];
    const denial = reason?.trim() ? `not approved. ${reason.trim()}` : `the user did not allow this. ${ADVICE.denied}`;
    for (const waiter of waiters) waiter.settle({ approved: accepted !== undefined, why: accepted ?? denial });
    if (accepted && decision !== "accept")
      await this.#settleCovered(accepted, decision === "acceptAlways" ? waiters : []);
    if (onlyItemId) this.#show(question);
    return true;
  }

  /** Lets the waiting calls go on that policy allows by now. */
  reconsider(why: string): Promise<void> {
    return this.#settleCovered(why, []);
  }

  /** Settles every call that waits with this question. `words` is undefined if the person skips it. */
  #reply(asker: Waiter, shown: UserQuestion, words: string | undefined): void {
    // The person saw the options masked, and the caller gets the one that it gave.
    const option =
      asker.action.kind === "question" ? asker.action.options[shown.options.indexOf(words ?? "")] : undefined;
    if (words !== undefined && option === undefined && (shown.onlyOptions || words.trim() === ""))
      throw invalid(shown.onlyOptions ? "The answer must be one of the options." : "The answer is empty.");
    const key = keyOf(asker);
    const answer = { approved: words !== undefined, why: "", words: option ?? words };
    for (const waiter of this.#waiters()) if (keyOf(waiter) === key) waiter.settle(answer);
  }

  #waiters(): Waiter[] {
    return [...this.#shown.values(), ...this.#unasked.values()].flatMap((question) => [...question.waiters]);
  }

  /** If a rule cannot be written, the question is open again for another answer. */
  async #allowAlways(waiters: readonly Waiter[]): Promise<void> {
    for (const waiter of waiters) waiter.answered = true;
    try {
      await Promise.all(alwaysRulesOf(waiters).map((each) => this.#saveRule(each)));
    } finally {
      for (const waiter of waiters) waiter.answered = false;
    }
  }

  async #saveRule(rule: AlwaysRule): Promise<void> {
    if ("tool" in rule) await rule.allow();
    else if ("prefix" in rule) await this.#rules.allowPrefix(rule.prefix, rule);
    else if (rule.forServer) await rule.forServer.allow();
    else if (rule.access.type === "network") await this.#rules.allowHost(rule.access.host, rule.access.protocol);
    else this.#grants.allowInWorkspace(rule.access);
  }

  #questionFor(request: ApprovalRequest): Question {
    const key = keyOf(request);
    const open = this.#unasked.get(key);
    if (open && open.waiters.size > 0 && open.waiters.size < MAX_CALLS_A_QUESTION) return open;
    if (open) this.#askReviewerOrPerson(open);
    const question = {
      requestId: randomUUID() as RequestId,
      waiters: new Set<Waiter>(),
      withdrawn: new AbortController(),
    };
    this.#unasked.set(key, question);
    return question;
  }

  #askAll(): void {
    for (const question of this.#unasked.values()) this.#askReviewerOrPerson(question);
    this.#unasked.clear();
  }

  #askReviewerOrPerson(question: Question): void {
    const waiters = [...question.waiters];
    const [first] = waiters;
    if (!first) return;
    // Guardian is sent no secret, and cannot judge what it does not see.
    const isForPerson = first.verdict.personOnly || this.#describe(question, first).unmasked;
    const review = isForPerson ? undefined : this.#review(waiters, question.withdrawn.signal);
    if (review) {
      void review.then((answer) => question.waiters.forEach((waiter) => waiter.settle(answer)));
      return;
    }
    this.#show(question);
  }

  #show(question: Question): void {
    const [first] = question.waiters;
    if (!first) return;
    question.shown = this.#describe(question, first);
    this.#shown.set(question.requestId, question);
    this.#events.emit({ method: "approval/requested", params: { approval: question.shown } });
  }

  /** A model can put any text in `.env`, and must not be able to hide a part of a question that way. */
  #describe({ requestId, waiters: all }: Question, first: Waiter): Approval {
    const waiters = [...all];
    const maskedBy = (hide: (text: string) => string): Approval => ({
      requestId,
      cellId: first.cellId,
      calls: waiters.map(({ itemId, agent, action, verdict: { always } }) => ({
        itemId,
        ...(agent && { agent }),
        action: maskAction(action, this.#mask, hide),
        ...(always && "prefix" in always && { prefix: always.prefix.map(hide) }),
      })),
      reason: hide([...new Set(waiters.map(({ verdict }) => verdict.why))].join(" ")),
      always: alwaysRulesOf(waiters).map((rule) => hide(describeRule(rule))),
      ...(first.verdict.cellScope && first.cellId !== null && { coversCell: true }),
    });
    const masked = maskedBy((text) => this.#mask.apply(text));
    const legible = maskedBy((text) => this.#mask.forQuestion(text));
    return isDeepStrictEqual(masked, legible) ? masked : { ...legible, unmasked: true };
  }

  #close({ requestId, withdrawn }: Question): void {
    withdrawn.abort();
    if (this.#shown.delete(requestId)) this.#events.emit({ method: "serverRequest/resolved", params: { requestId } });
  }

  /**
   * Settles the other waiting calls that an answer covers. An outside tool's calls keep the permission that they were
   * planned with, so policy would not see that the tools in `allowed` are now always allowed.
   */
  async #settleCovered(why: string, allowed: readonly ApprovalRequest[]): Promise<void> {
    const tools = new Set(allowed.flatMap(({ action, verdict }) => (action.kind === "tool" ? verdict.cellScope : [])));
    const settling = this.#waiters().map(async (waiter) => {
      if (
        tools.has(waiter.verdict.cellScope) ||
        this.coversCell(waiter.cellId, waiter.verdict) ||
        (await waiter.isCovered())
      )
        waiter.settle({ approved: true, why });
    });
    await Promise.all(settling);
  }
}

/** What the calls of one question have in common. */
function keyOf({ itemId, cellId, action, verdict }: ApprovalRequest): string {
  // A server may mean another thing by the same words in another call.
  if (action.kind === "question") return JSON.stringify([action.server ? itemId : cellId, action]);
  // All that a command needs of the sandbox is one question, although each grant has a reason of its own.
  const kind =
    action.kind === "access" ? [verdict.personOnly] : ["unconfined" in action && action.unconfined, verdict.why];
  return JSON.stringify([cellId, action.kind, kind, verdict.cellScope]);
}
