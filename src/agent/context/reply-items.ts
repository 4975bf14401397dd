import { randomUUID } from "node:crypto";
import type { Recorder } from "../../journal/recorder.ts";
import type { ModelProgress } from "../../models/model.ts";
import type { Item } from "../../protocol/app/items.ts";
import type { ItemId, TurnId } from "../../protocol/ids.ts";

type Kind = "text" | "reasoning";

function itemOf(kind: Kind, id: ItemId, text: string): Item {
  return kind === "text" ? { type: "agentMessage", id, text } : { type: "reasoning", id, summary: [text], content: [] };
}

export function describeRetry({ cause, delayMs }: Extract<ModelProgress, { type: "retry" }>): string {
  return delayMs > 0 ? `${cause} Trying again in ${Math.ceil(delayMs / 1000)} s.` : cause;
}

/** Turns one streaming reply into items: a new one each time it moves between reasoning and text. */
export class ReplyItems {
  readonly #recorder: Recorder;
  readonly #turnId: TurnId;
  #open: { kind: Kind; id: ItemId; text: string } | undefined;
  #said = "";

  constructor(recorder: Recorder, turnId: TurnId) {
    this.#recorder = recorder;
    this.#turnId = turnId;
  }

  /** The text of the current attempt so far. */
  get said(): string {
    return this.#said;
  }

  take(progress: ModelProgress): void {
    if (progress.type === "retry") {
      this.close();
      this.endDraft();
      this.#said = "";
      this.#recorder.notice("info", describeRetry(progress), this.#turnId);
    } else if (progress.type === "source") {
      this.close();
      this.#recorder.emit({ method: "cell/draft", params: { delta: progress.delta } });
    } else if (progress.type === "wasReasoning") {
      const thought = this.#said;
      if (this.#open?.kind === "text") this.#open.text = "";
      this.close();
      this.#said = "";
      if (thought.trim() !== "") this.#append("reasoning", thought);
    } else if (progress.type !== "input" && progress.delta !== "") {
      this.#append(progress.type, progress.delta);
    }
  }

  endDraft(): void {
    if (this.#recorder.state.draft !== null) this.#recorder.emit({ method: "cell/draft", params: { delta: null } });
  }

  close(): void {
    if (!this.#open) return;
    const { kind, id, text } = this.#open;
    this.#open = undefined;
    this.#recorder.emit({ method: "item/completed", params: { turnId: this.#turnId, item: itemOf(kind, id, text) } });
  }

  #append(kind: Kind, delta: string): void {
    const turnId = this.#turnId;
    if (this.#open?.kind !== kind) {
      // Models that do not think still write the tags, around blank lines.
      if (kind === "reasoning" && delta.trim() === "") return;
      this.close();
      this.#open = { kind, id: randomUUID() as ItemId, text: "" };
      this.#recorder.emit({ method: "item/started", params: { turnId, item: itemOf(kind, this.#open.id, "") } });
    }
    this.#open.text += delta;
    if (kind === "text") this.#said += delta;
    const method = kind === "text" ? "item/agentMessage/delta" : "item/reasoning/summaryTextDelta";
    this.#recorder.emit({ method, params: { turnId, itemId: this.#open.id, delta } });
  }
}
