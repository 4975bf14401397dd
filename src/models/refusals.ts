import type { Message } from "./model.ts";

/** The features that a request can do without if the provider refuses them, each with what the person is told. */
export const WORKAROUNDS = {
  images: "Trying again without the images.",
  detail: "Trying again with the images in their usual detail.",
  reasoning: "Trying again without its earlier reasoning.",
  anyReasoning: "Trying again without any of its reasoning.",
  summaries: "Trying again without summaries of its reasoning.",
  effort: "Trying again without a reasoning effort.",
  grammar: "Trying again without the grammar for patches.",
  schema: "Trying again without its structured output.",
  thinking: "Trying again without asking it to reason.",
  maxTokens: "Trying again with the newer name for the output limit.",
  freeform: "Trying again with exec as a function.",
  bareCalls: "Trying again with a placeholder for the missing reasoning.",
  unsignedCalls: "Trying again with a placeholder for the missing signatures.",
  userAfterResult: "Trying again with a reply between the results and the message.",
};
export type RequestFeature = keyof typeof WORKAROUNDS;

/** What one model has refused. One bad image or stale signature would otherwise fail every later request. */
export class Refusals {
  readonly #everywhere = new Set<RequestFeature>();
  /** These features are dropped only from the messages of the refused request, so later messages keep them. */
  readonly #within: Partial<Record<RequestFeature, WeakSet<Message>>> = {
    images: new WeakSet(),
    reasoning: new WeakSet(),
  };

  /** The features that are dropped from every request by now. */
  get dropped(): ReadonlySet<RequestFeature> {
    return new Set(this.#everywhere);
  }

  has(feature: RequestFeature, message?: Message): boolean {
    return (message && this.#within[feature]?.has(message)) ?? this.#everywhere.has(feature);
  }

  /** Drops a feature from as few messages as will change the request. Returns an undo, unless nothing changed. */
  add(
    feature: RequestFeature,
    messages: readonly Message[],
    modelId: string,
    serializeRequest: () => string,
  ): (() => void) | undefined {
    const before = serializeRequest();
    const tryAdding = <Key>(
      set: Pick<Set<Key>, "has" | "delete"> & { add(key: Key): unknown },
      keys: readonly Key[],
    ): (() => void) | undefined => {
      const added = keys.filter((key) => !set.has(key));
      const undo = (): void => added.forEach((key) => set.delete(key));
      for (const key of added) set.add(key);
      if (serializeRequest() !== before) return undo;
      undo();
      return undefined;
    };
    const within = this.#within[feature];
    if (!within) return tryAdding(this.#everywhere, [feature]);
    // The model has accepted all that came before its last reply, so what follows is suspected first.
    const accepted = messages.findLastIndex((message) => message.role === "assistant" && message.model === modelId) + 1;
    return tryAdding(within, messages.slice(accepted)) ?? tryAdding(within, messages);
  }
}
