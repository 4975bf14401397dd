// A server with no parser for its model's reasoning leaves it in the text, between tags.
import type { AssistantPart, Model, ModelProgress } from "../model.ts";

const CLOSING = "</think>";
const TAGS: [opening: string, closing: string][] = [
  ["<think>", CLOSING],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["<reasoning>", "</reasoning>"],
  ["<seed:think>", "</seed:think>"],
  // Magistral, Gemma and gpt-oss.
  ["[THINK]", "[/THINK]"],
  ["<|channel>thought", "<channel|>"],
  ["<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"],
];
/** A closing tag with no opening counts only after a line or a sentence. Elsewhere it is being spoken of. */
const BEFORE_LONE_CLOSING = /[\n.!?。]/;

type Piece = Extract<ModelProgress, { type: "wasReasoning" }> | { type: "text" | "reasoning"; delta: string };

/** How much of the text comes before an end that may turn out to be the tag. */
function lengthBeforePartial(text: string, tag: string): number {
  let at = Math.max(0, text.length - tag.length);
  while (!tag.startsWith(text.slice(at))) at++;
  return at;
}

/** Splits text as it streams. Only a block at the start is reasoning, so an answer can quote the tags. */
export class ThinkTags {
  /** `unsure`: no tag opened the text, but a chat template may have written that one itself. */
  #state: "start" | "inside" | "unsure" | "answer" = "start";
  #closing = CLOSING;
  #hasReasoned = false;
  #held = "";
  #unsure = "";

  /** The server sends reasoning apart, so a lone closing tag is only text. */
  sawReasoning(): void {
    this.#hasReasoned = true;
  }

  push(delta: string): Piece[] {
    this.#held += delta;
    const pieces: Piece[] = [];
    while (this.#advance(pieces));
    return pieces.filter((piece) => !("delta" in piece) || piece.delta !== "");
  }

  end(): Piece[] {
    const delta = this.#take(this.#held.length);
    return delta === "" ? [] : [{ type: this.#state === "inside" ? "reasoning" : "text", delta }];
  }

  #take(length: number, skipped = 0): string {
    const taken = this.#held.slice(0, length);
    this.#held = this.#held.slice(length + skipped);
    return taken;
  }

  /** Reads as far as the next tag. Says whether there may be more to read. */
  #advance(pieces: Piece[]): boolean {
    if (this.#state === "start") return this.#open();
    if (this.#state === "answer") {
      pieces.push({ type: "text", delta: this.#take(this.#held.length) });
      return false;
    }
    const at = this.#held.indexOf(this.#closing);
    const delta = this.#take(at < 0 ? lengthBeforePartial(this.#held, this.#closing) : at);
    pieces.push({ type: this.#state === "inside" ? "reasoning" : "text", delta });
    if (this.#state === "unsure") this.#unsure += delta;
    if (at < 0) return false;
    if (this.#state === "unsure") {
      if (!endsReasoning(this.#unsure)) {
        this.#state = "answer";
        return true;
      }
      pieces.push({ type: "wasReasoning" });
    }
    this.#take(0, this.#closing.length);
    this.#state = "start";
    this.#hasReasoned = true;
    return true;
  }

  #open(): boolean {
    const text = this.#held.trimStart();
    if (this.#hasReasoned) this.#held = text;
    const [opening, closing] = TAGS.find(([tag]) => text.startsWith(tag)) ?? [];
    if (opening && closing) {
      this.#held = text.slice(opening.length);
      this.#closing = closing;
      this.#state = "inside";
      return true;
    }
    if (TAGS.some(([tag]) => tag.startsWith(text))) return false;
    this.#state = this.#hasReasoned ? "answer" : "unsure";
    return true;
  }
}

function endsReasoning(before: string): boolean {
  const isInCode = (before.match(/`+/g)?.length ?? 0) % 2 === 1;
  return !isInCode && !before.includes("<think>") && BEFORE_LONE_CLOSING.test(before.at(-1) ?? "\n");
}

function separated(content: AssistantPart[]): AssistantPart[] {
  const at = content.findIndex((part) => part.type === "text" && part.text.trim() !== "");
  const first = content[at];
  if (first?.type !== "text") return content;
  const tags = new ThinkTags();
  if (content.slice(0, at).some((part) => part.type === "reasoning" && part.text)) tags.sawReasoning();
  let [text, reasoning] = ["", ""];
  for (const piece of [...tags.push(first.text), ...tags.end()]) {
    if (piece.type === "wasReasoning") [text, reasoning] = ["", text];
    else if (piece.type === "text") text += piece.delta;
    else reasoning += piece.delta;
  }
  const thought: AssistantPart[] = reasoning.trim() ? [{ type: "reasoning", text: reasoning }] : [];
  return content.toSpliced(at, 1, ...thought, ...(text || first.providerData ? [{ ...first, text }] : []));
}

/** Wraps a model so that tagged reasoning is reasoning, both as it streams and in the reply. */
export function separatingThoughts(model: Model): Model {
  return {
    ...model,
    async respond(request, onProgress, signal) {
      let tags = new ThinkTags();
      const split = (progress: ModelProgress): void => {
        if (progress.type === "retry") tags = new ThinkTags();
        if (progress.type === "reasoning") tags.sawReasoning();
        for (const piece of progress.type === "text" ? tags.push(progress.delta) : [progress]) onProgress(piece);
      };
      const reply = await model.respond(request, split, signal);
      for (const piece of tags.end()) onProgress(piece);
      return { ...reply, content: separated(reply.content) };
    },
  };
}
