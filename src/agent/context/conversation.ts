import { CodeModeError, codeOf, messageOf } from "../../base/errors.ts";
import { getOrInsert } from "../../base/maps.ts";
import type { Offer } from "../../cells/catalog/thread-catalog.ts";
import type { TurnHooks } from "../../gate/hooks/turn-hooks.ts";
import type { ThreadScope } from "../../journal/thread-scope.ts";
import { OutdatedRequest, SuspectedOverflow, WindowExceeded } from "../../models/faults.ts";
import type { Model, ModelReply } from "../../models/model.ts";
import { Refusals } from "../../models/refusals.ts";
import type { TurnId } from "../../protocol/ids.ts";
import type { Instructions } from "../instructions/instructions.ts";
import type { Steering } from "../steering.ts";
import { withoutAbandonedReplies } from "./abandoned.ts";
import { AcceptedSizes } from "./accepted-sizes.ts";
import { compact, FULL_SHARE, hasHistory, narrowed, whyNothingFits, type PreparedRequest } from "./compaction.ts";
import type { Meter } from "./meter.ts";
import { ReplyItems } from "./reply-items.ts";
import { SilenceWatch } from "./silence.ts";
import { requestTokens } from "./tokens.ts";

/** How often one step is compacted because the provider finds it too long. */
const MAX_OVERFLOWS = 2;
const SUSPECTED_OVERFLOW = "The request was refused, and may be too long. Trying once more after a compaction.";

export interface Step {
  turnId: TurnId;
  model: Model;
  offer: Offer;
}

/** A thread's exchanges with its model. */
export class Conversation {
  readonly silence: SilenceWatch;
  readonly #thread: ThreadScope;
  readonly #instructions: Instructions;
  readonly #acceptedSizes = new AcceptedSizes();
  readonly #meter: Meter;
  readonly #hooks: TurnHooks;
  readonly #refusals = new Map<string, Refusals>();
  /**
   * The context window that a provider's refusal revealed. It holds for one turn, since the person may then enlarge it.
   */
  #revealedWindow: { turnId: TurnId; window: number } | undefined;
  /** The turn in which an early compaction failed, and is not tried again. */
  #failedIn: TurnId | undefined;

  constructor(thread: ThreadScope, instructions: Instructions, meter: Meter, hooks: TurnHooks) {
    this.#hooks = hooks;
    this.#meter = meter;
    this.#thread = thread;
    this.#instructions = instructions;
    this.silence = new SilenceWatch(thread.recorder);
  }

  /**
   * Sends the history, compacted if need be, shows the reply as it streams, and adds it to the history. No request
   * leaves while a message is queued, since that message may withdraw what the request asks for.
   */
  async ask(step: Step, steering: Steering, signal: AbortSignal): Promise<ModelReply> {
    for (let overflows = 0, isCompacted = false; ;) {
      if (steering.hasQueued) isCompacted = false;
      steering.apply();
      const next = await this.#prepare(step, "reply", signal);
      if (!isCompacted) {
        isCompacted = await this.#makeRoom(next, signal);
        if (isCompacted) continue;
      }
      if (steering.hasQueued) continue;
      try {
        return await this.#send(
          { ...next, request: { ...next.request, isOutdated: () => steering.hasQueued } },
          signal,
        );
      } catch (error) {
        if (error instanceof OutdatedRequest) continue;
        if (!(error instanceof WindowExceeded) || overflows++ === MAX_OVERFLOWS) throw error;
        const smaller = narrowed(next, error);
        if (error instanceof SuspectedOverflow) {
          if (overflows > 1) throw error;
          // The refusal may have another cause, so the rest of the turn keeps its window.
          next.recorder.notice("info", SUSPECTED_OVERFLOW, step.turnId);
        } else {
          this.#revealedWindow = { turnId: step.turnId, window: smaller.window };
        }
        await this.#compact(smaller, "auto", signal);
        isCompacted = true;
      }
    }
  }

  /** Replaces the earlier history with a summary. */
  async compact(step: Step, signal: AbortSignal): Promise<void> {
    if (this.#thread.contents.history.messages.length === 0) {
      throw new CodeModeError("invalid_input", "There is nothing to compact yet.");
    }
    const next = await this.#prepare(step, "summary", signal);
    const tooSmall = whyNothingFits(next);
    if (tooSmall) throw tooSmall;
    await this.#compact(next, "manual", signal);
  }

  #compact(next: PreparedRequest, trigger: "manual" | "auto", signal: AbortSignal): Promise<void> {
    return this.#hooks.aroundCompaction(next.turnId, trigger, () => compact(next, signal), signal);
  }

  async #prepare(
    { turnId, model, offer }: Step,
    wanted: "reply" | "summary",
    signal: AbortSignal,
  ): Promise<PreparedRequest> {
    const { id, agent, recorder, contents } = this.#thread;
    const cacheKey = agent?.cacheKey ?? id;
    const { history } = contents;
    const instructions = await this.#instructions.current(offer.hasCells, signal);
    signal.throwIfAborted();
    // Reading these may add a note.
    const { tools } = offer;
    if (history.hasNotes) recorder.record({ type: "notesGiven" });
    recorder.save();

    const { contextTokens, reasoningEffort: effort } = this.#thread.settings();
    const refusals = getOrInsert(this.#refusals, model.id, () => new Refusals());
    const messages = withoutAbandonedReplies(history.messages, wanted === "reply");
    const request = { instructions, messages, tools, cacheKey, effort, contextTokens, refusals };
    const watched = this.silence.wrap(model);
    const known = contextTokens || (await watched.window(requestTokens(request), signal));
    const window = Math.min(known, this.#revealedWindow?.turnId === turnId ? this.#revealedWindow.window : known);
    return {
      recorder,
      meter: this.#meter,
      turnId,
      model: this.#acceptedSizes.wrap(watched),
      request,
      window,
    };
  }

  /** Compacts a history that nearly fills the window, and says whether it did. */
  async #makeRoom(next: PreparedRequest, signal: AbortSignal): Promise<boolean> {
    const { recorder, turnId, request, window } = next;
    const tokens = requestTokens(request);
    if (tokens <= window * FULL_SHARE) return false;
    const tooSmall = whyNothingFits(next);
    if (tooSmall) throw tooSmall;
    const fits = tokens <= window;
    if (fits && (this.#failedIn === turnId || !hasHistory(request))) return false;
    try {
      await this.#compact(next, "auto", signal);
      return true;
    } catch (error) {
      if (!fits || signal.aborted || codeOf(error) === "over_budget") throw error;
      this.#failedIn = turnId;
      recorder.notice(
        "warning",
        `The thread was not compacted, and goes on while it fits. ${messageOf(error)}`,
        turnId,
      );
      return false;
    }
  }

  async #send({ recorder, turnId, model, request, window }: PreparedRequest, signal: AbortSignal): Promise<ModelReply> {
    const items = new ReplyItems(recorder, turnId);
    const remember = (content: ModelReply["content"], filled?: number): void =>
      recorder.record({ type: "message", message: { role: "assistant", model: model.id, content, filled } });
    // The last reply's cell may have been refused before it started.
    items.endDraft();
    try {
      const reply = await this.#meter
        .wrap(model, turnId, { windowTokens: window })
        .respond(request, (progress) => items.take(progress), signal);
      const { content, usage, stop } = reply;
      if (content.length > 0) remember(content, usage && usage.inputTokens + usage.outputTokens);
      if (stop !== "finished") items.endDraft();
      return reply;
    } catch (error) {
      // The person has seen this partial reply, and may answer it. Not after an overflow, though: that request is repeated.
      if (items.said.trim() !== "" && !(error instanceof WindowExceeded))
        remember([{ type: "text", text: items.said }]);
      items.endDraft();
      throw error;
    } finally {
      items.close();
    }
  }
}
