import type { Offer } from "../../cells/catalogs.ts";
import type { Model, ModelReply } from "../../models/model.ts";
import { CodeModeError } from "../../protocol/errors.ts";
import type { ThreadId, TurnId } from "../../protocol/ids.ts";
import type { Settings } from "../../protocol/settings.ts";
import type { Recorder } from "../recorder.ts";
import { ReplyItems } from "./reply-items.ts";

export interface ConversationPorts {
  threadId: ThreadId;
  recorder: Recorder;
  settings: () => Settings;
  instructions(hasCells: boolean, signal: AbortSignal): Promise<string>;
}

export interface Step {
  turnId: TurnId;
  model: Model;
  offer: Offer;
}

/** A thread's exchanges with its model. */
export class Conversation {
  readonly #ports: ConversationPorts;

  constructor(ports: ConversationPorts) {
    this.#ports = ports;
  }

  /** Sends the history, shows the reply as it streams, and adds it to the history. */
  async ask({ turnId, model, offer }: Step, signal: AbortSignal): Promise<ModelReply> {
    const { threadId, recorder } = this.#ports;
    const { history } = recorder.data;
    const instructions = await this.#ports.instructions(offer.hasCells, signal);
    signal.throwIfAborted();
    if (history.hasNotes) recorder.record({ type: "notesGiven" });
    recorder.save();

    const items = new ReplyItems(recorder, turnId);
    const remember = (content: ModelReply["content"]): void =>
      recorder.record({ type: "message", message: { role: "assistant", model: model.id, content } });
    const request = { instructions, messages: history.messages, tools: offer.tools, cacheKey: threadId };
    try {
      const reply = await model.respond(request, (progress) => items.take(progress), signal);
      if (reply.content.length > 0) remember(reply.content);
      return reply;
    } catch (error) {
      // The person has read this much, so the model should know that it said it.
      if (items.said.trim() !== "") remember([{ type: "text", text: items.said }]);
      throw error;
    } finally {
      items.close();
    }
  }

  /** Replaces the earlier history with a summary. */
  async compact(_step: Step, _signal: AbortSignal): Promise<void> {
    throw new CodeModeError("internal", "UNBUILT");
  }
}
