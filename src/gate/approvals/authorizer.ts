import { isDeepStrictEqual } from "node:util";
import { CodeModeError } from "../../base/errors.ts";
import { grantsFor } from "../../policy/grants.ts";
import type { Policy, Proposal, Ruling } from "../../policy/policy.ts";
import { allow, ask, type Verdict } from "../../policy/verdict.ts";
import type { Action, Review } from "../../protocol/app/approvals.ts";
import type { FileChange } from "../../protocol/app/changes.ts";
import type { CommandItem } from "../../protocol/app/items.ts";
import type { ThreadSettings } from "../../protocol/app/thread-options.ts";
import type { UserQuestion } from "../../protocol/app/user-question.ts";
import type { CallOrigin } from "../../tools/tool.ts";
import type { CallRecord } from "../call-record.ts";
import type { Answer, Asker } from "./approvals.ts";

/** What has to happen before a call's question is put. */
interface QuestionSetup {
  /** Throws if the call should not be asked about at all. */
  before(): Promise<unknown>;
  /** For an edit: what it would change. */
  diffs(): Promise<FileChange[] | undefined>;
}

/** Hears why a call is taking its time. */
export interface CallObserver {
  /** The call starts or stops waiting for an answer from the person or Guardian. */
  asking(isAsking: boolean): void;
  /** A command that is awaited with no time limit has printed something. */
  printed(command: CommandItem): void;
}

/** The part of a call that its questions need. */
interface Caller {
  origin: CallOrigin;
  observer: CallObserver;
  isInspection?: boolean;
}

export function throwIfRefused({ verdict }: Ruling): void {
  if (verdict.kind === "refuse") throw new CodeModeError("denied", `Denied: ${verdict.why}`);
}

/** Gets one call its permissions: for its action, and for each host or folder that it turns out to need. */
export class Authorizer {
  readonly #policy: Policy;
  readonly #approvals: Asker;
  readonly #caller: Caller;
  readonly #record: CallRecord;
  readonly #settings: () => ThreadSettings;
  readonly #listeners = new Set<(isAsking: boolean) => void>();
  #questions = 0;

  constructor(policy: Policy, approvals: Asker, caller: Caller, record: CallRecord, settings: () => ThreadSettings) {
    this.#policy = policy;
    this.#approvals = approvals;
    this.#caller = caller;
    this.#record = record;
    this.#settings = settings;
  }

  get settings(): ThreadSettings {
    return this.#settings();
  }

  get isInspection(): boolean {
    return this.#caller.isInspection ?? false;
  }

  /** What policy says now, without asking anyone. */
  rule(proposal: Proposal): Promise<Ruling> {
    return this.#approvals.whileJudging(() => this.#policy.rule(proposal, this.settings, this.isInspection));
  }

  /** Throws `denied` if what was allowed earlier is refused by now. */
  async throwIfNowRefused(proposal: Proposal): Promise<void> {
    throwIfRefused(await this.rule(proposal));
  }

  /** Gives a ruling that allows, after asking if policy says so, or throws `denied`. */
  async authorize(proposal: Proposal, signal: AbortSignal, setup?: QuestionSetup): Promise<Ruling> {
    const isCovered = async (): Promise<boolean> => (await this.rule(proposal)).verdict.kind === "allow";
    let ruling = await this.rule(proposal);
    while (ruling.verdict.kind === "ask") {
      const asked = ruling;
      const shown = setup ? await this.#approvals.whileJudging(() => this.#setUp(asked, setup)) : asked.action;
      const { approved, why } = await this.#ask(shown, asked.verdict, isCovered, signal);
      if (!approved) throw new CodeModeError("denied", `Denied: ${why}`);

      // An answer can take hours. The rules may forbid it by now, or it may no longer be the action that was shown.
      ruling = await this.rule(proposal);
      const unchanged = isDeepStrictEqual(grantsFor(ruling.action), grantsFor(asked.action));
      const answerStillApplies = unchanged && (asked.verdict.personOnly || !ruling.verdict.personOnly);
      if (ruling.verdict.kind !== "refuse" && answerStillApplies) ruling = { ...ruling, verdict: allow(why) };
    }
    signal.throwIfAborted();
    throwIfRefused(ruling);
    return ruling;
  }

  /** A question that no rule, grant or reviewer can answer. */
  async askPerson(action: Action, why: string, signal: AbortSignal): Promise<boolean> {
    const verdict = { ...ask(why), personOnly: true };
    return (await this.#ask(action, verdict, () => Promise.resolve(false), signal)).approved;
  }

  /** The person's own answer, or undefined if they skip the question. */
  async askInWords(question: UserQuestion, signal: AbortSignal): Promise<string | undefined> {
    const verdict = { ...ask(""), personOnly: true };
    return (await this.#ask({ kind: "question", ...question }, verdict, () => Promise.resolve(false), signal)).words;
  }

  /** Pauses the model's wait for the call, since `job` is waiting for an answer. */
  async whileAsking<Result>(job: () => Promise<Result>): Promise<Result> {
    this.#asking(true);
    try {
      return await job();
    } finally {
      this.#asking(false);
    }
  }

  /** Tells `listener` whether any question is open, now and at each change. Gives a function that ends that. */
  whenAsking(listener: (isAsking: boolean) => void): () => void {
    this.#listeners.add(listener);
    listener(this.#questions > 0);
    return () => void this.#listeners.delete(listener);
  }

  #asking(isAsking: boolean): void {
    this.#questions += isAsking ? 1 : -1;
    this.#caller.observer.asking(isAsking);
    for (const listener of this.#listeners) listener(this.#questions > 0);
  }

  /** Gives the action as the question shows it. */
  async #setUp({ action, verdict }: Ruling, setup: QuestionSetup): Promise<Action> {
    await setup.before();
    if (action.kind !== "write" || this.#approvals.coversCell(this.#caller.origin.cellId, verdict)) return action;
    const changes = await setup.diffs();
    if (changes) this.#record.changed(changes);
    return { ...action, changes };
  }

  #ask(action: Action, verdict: Verdict, isCovered: () => Promise<boolean>, signal: AbortSignal): Promise<Answer> {
    const { origin } = this.#caller;
    const reviewed = (review: Review): void => this.#record.reviewed(review);
    const request = { itemId: this.#record.id, cellId: origin.cellId, action, verdict, isCovered, reviewed };
    return this.whileAsking(() => this.#approvals.ask(request, signal));
  }
}
