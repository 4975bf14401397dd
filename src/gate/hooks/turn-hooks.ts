import { CodeModeError, failureOf } from "../../base/errors.ts";
import type { ModelReply } from "../../models/model.ts";
import { hookCallName } from "../../protocol/app/items.ts";
import type { UserContent } from "../../protocol/content.ts";
import type { TurnId } from "../../protocol/ids.ts";
import { Authorizer } from "../approvals/authorizer.ts";
import { CallRecord } from "../call-record.ts";
import type { AllowedHook } from "./consent.ts";
import { firstRuns } from "./hook.ts";
import type { Hooks } from "./hooks.ts";
import type { Occasion } from "./input.ts";
import type { Outcome } from "./outcome.ts";

/** How often Stop hooks can keep one turn going. */
const MAX_CONTINUATIONS = 8;

/** A hook that has blocked, and what it said. */
interface Objection {
  hook: AllowedHook;
  reason: string;
}

/** Runs a thread's hooks for the events of its turns. Each run has a card in the thread, since it may take long. */
export class TurnHooks {
  readonly #hooks: Hooks;
  #source: "startup" | "resume" | undefined;
  #continuations = 0;

  constructor(hooks: Hooks) {
    this.#hooks = hooks;
    this.#source = hooks.parts.thread.contents.history.messages.length > 0 ? "resume" : "startup";
  }

  /** A hook may block a message, so the model must not be given it before `screen` has. */
  get screensMessages(): boolean {
    return !this.#hooks.parts.session.agent && this.#hooks.lists("UserPromptSubmit");
  }

  /** Call it before a turn's first message is shown. */
  reload(): void {
    this.#hooks.reload();
    this.#continuations = 0;
  }

  /** Confirms new hooks, runs those for a thread's start, and screens the messages that the turn starts with. */
  async open(turnId: TurnId, messages: readonly UserContent[][], signal: AbortSignal): Promise<void> {
    const hooks = this.#hooks;
    if (!hooks.allowed) await hooks.confirm(signal);
    const source = this.#source;
    if (source) {
      const isChild = hooks.parts.session.agent !== undefined;
      await this.#fire(isChild ? { event: "SubagentStart" } : { event: "SessionStart", source }, turnId, signal);
    }
    this.#source = undefined;
    for (const content of messages) await this.screen(turnId, content, signal);
  }

  /** Throws `denied` if a hook blocks the message. */
  async screen(turnId: TurnId, content: readonly UserContent[], signal: AbortSignal): Promise<void> {
    if (!this.screensMessages) return;
    const prompt = content.flatMap((piece) => (piece.type === "text" ? piece.text : [])).join("\n\n");
    const [objection] = await this.#fire({ event: "UserPromptSubmit", prompt }, turnId, signal);
    if (objection) throw this.#denial(objection, "blocked the message, so it was not sent.");
  }

  /** The model has answered. Gives whether a hook wants it to go on, in which case it has been told why. */
  async keepsGoing(turnId: TurnId, { content }: ModelReply, signal: AbortSignal): Promise<boolean> {
    const { messages, parts } = this.#hooks;
    const { recorder } = parts.thread;
    const message = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("");
    const event = parts.session.agent ? "SubagentStop" : "Stop";
    const objections = await this.#fire({ event, message, hasContinued: this.#continuations > 0 }, turnId, signal);
    const isOverruled = objections.length > 0 && this.#continuations++ === MAX_CONTINUATIONS;
    for (const { hook, reason } of objections) {
      if (isOverruled) {
        const why = `has kept this turn going ${MAX_CONTINUATIONS} times, which is the limit. It still says: ${reason}`;
        recorder.notice("warning", messages.about(hook, why), turnId);
      } else {
        parts.notices.tell(hook, "info", messages.about(hook, `keeps the turn going. ${reason}`));
        const text = `The user's ${event} hook says that the work is not done. Go on.\n${messages.clean(reason)}`;
        recorder.record({ type: "note", text });
      }
    }
    return objections.length > 0 && !isOverruled;
  }

  /** Runs `compact` between the hooks for a compaction. Throws `denied` if one blocks it. */
  async aroundCompaction(
    turnId: TurnId,
    trigger: "manual" | "auto",
    compact: () => Promise<void>,
    signal: AbortSignal,
  ): Promise<void> {
    const [objection] = await this.#fire({ event: "PreCompact", trigger }, turnId, signal);
    if (objection) throw this.#denial(objection, "blocked the compaction.");
    await compact();
    if (!this.#hooks.parts.session.agent)
      await this.#fire({ event: "SessionStart", source: "compact" }, turnId, signal);
  }

  /** Ends what hooks have running in the background. */
  stop(): Promise<void> {
    return this.#hooks.stop();
  }

  #denial({ hook, reason }: Objection, what: string): CodeModeError {
    return new CodeModeError("denied", this.#hooks.messages.about(hook, `${what} ${reason}`));
  }

  async #fire(occasion: Occasion, turnId: TurnId, signal: AbortSignal): Promise<Objection[]> {
    const hooks = this.#hooks;
    if (!hooks.lists(occasion.event)) return [];
    const [subject, isFirst] = [this.#subjectOf(occasion), firstRuns()];
    const objections: Objection[] = [];
    for (const hook of (await hooks.confirm(signal)).get(occasion.event) ?? []) {
      // Copilot's sessions do not start again after a compaction.
      const isUnknown = subject === "compact" && occasion.event === "SessionStart" && hook.dialect === "copilot";
      if (isUnknown || (subject && !hook.matcher.matches(subject)) || !isFirst(hook)) continue;
      const { block, stop } = await this.#runOnCard(hook, occasion, turnId, signal);
      if (stop !== undefined) return [];
      if (block !== undefined) objections.push({ hook, reason: block });
    }
    return objections;
  }

  /** What a matcher is compared with. The other events ignore theirs. */
  #subjectOf(occasion: Occasion): string | undefined {
    if (occasion.event === "SessionStart") return occasion.source;
    if (occasion.event === "PreCompact") return occasion.trigger;
    return occasion.event.startsWith("Subagent") ? this.#hooks.parts.session.agent?.type : undefined;
  }

  async #runOnCard(hook: AllowedHook, occasion: Occasion, turnId: TurnId, signal: AbortSignal): Promise<Outcome> {
    const { thread, secrets, policy, approvals, settings } = this.#hooks.parts;
    const origin = { turnId, cellId: null };
    const plan = { kind: "internal", subject: hook.command } as const;
    const record = new CallRecord(thread.recorder, secrets.mask, origin, hookCallName(hook.event), plan);
    const caller = { origin, observer: { asking() {}, printed() {} } };
    const authorizer = new Authorizer(policy, approvals, caller, record, settings);
    record.running(`${hook.source.file} lists it.`, false);
    try {
      const { outcome } = await this.#hooks.run(hook, occasion, { origin, record, authorizer }, signal);
      if (!outcome.failure) record.succeeded();
      else record.failed({ code: "tool_failed", message: this.#hooks.messages.clean(`It ${outcome.failure}`) });
      return outcome;
    } catch (error) {
      record.failed(failureOf(error, "cancelled"));
      throw error;
    }
  }
}
