import { randomUUID } from "node:crypto";
import type { Recorder } from "../../journal/recorder.ts";
import type { ModelProgress } from "../../models/model.ts";
import type { Item } from "../../protocol/app/items.ts";
import type { ItemId, TurnId } from "../../protocol/ids.ts";

type Kind = "text" | "reasoning";
type Retry = Extract<ModelProgress, { type: "retry" }>;

function itemOf(kind: Kind, id: ItemId, text: string): Item {
  return kind === "text" ? { type: "agentMessage", id, text } : { type: "reasoning", id, summary: [text], content: [] };
}

export function tellOfRetry(recorder: Recorder, turnId: TurnId, { cause, delayMs }: Retry): void {
  if (delayMs === 0) return recorder.notice("info", cause, turnId);
  const wait = { why: cause, retryAtMs: Date.now() + delayMs };
  recorder.notice("info", `${cause} Trying again in ${Math.ceil(delayMs / 1000)} s.`, turnId, { wait });
}

/** Turns one streaming reply into items: a new one each time it moves between reasoning and text. */
export class ReplyItems {
  readonly #recorder: Recorder;
  readonly #turnId: TurnId;
  #open: { kind: Kind; id: ItemId; text: string } | undefined;
  /** The items of the current attempt. */
  readonly #shown: { kind: Kind; id: ItemId }[] = [];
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
      this.#withdraw();
      this.endDraft();
      this.#said = "";
      tellOfRetry(this.#recorder, this.#turnId, progress);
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
    this.#complete(itemOf(kind, id, text));
  }

  /** Empties the items of an attempt that failed. The model never gets them back, and the next attempt starts over. */
  #withdraw(): void {
    this.#open = undefined;
    for (const { kind, id } of this.#shown.splice(0)) this.#complete(itemOf(kind, id, ""));
  }

  #complete(item: Item): void {
    this.#recorder.emit({ method: "item/completed", params: { turnId: this.#turnId, item } });
  }

  #append(kind: Kind, delta: string): void {
    const turnId = this.#turnId;
    if (this.#open?.kind !== kind) {
      // Models that do not think still write the tags, around blank lines.
      if (kind === "reasoning" && delta.trim() === "") return;
      this.close();
      this.#open = { kind, id: randomUUID() as ItemId, text: "" };
      this.#shown.push(this.#open);
      this.#recorder.emit({ method: "item/started", params: { turnId, item: itemOf(kind, this.#open.id, "") } });
    }
    this.#open.text += delta;
    if (kind === "text") this.#said += delta;
    const method = kind === "text" ? "item/agentMessage/delta" : "item/reasoning/summaryTextDelta";
    this.#recorder.emit({ method, params: { turnId, itemId: this.#open.id, delta } });
  }
}
