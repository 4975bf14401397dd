import type { Message } from "./model.ts";

/** What a request can do without, should the provider refuse it, and what the person is then told. */
export const WORKAROUNDS = {
  images: "Trying again without the images.",
  detail: "Trying again with the images in their usual detail.",
  reasoning: "Trying again without its earlier reasoning.",
  anyReasoning: "Trying again without any of its reasoning.",
  summaries: "Trying again without summaries of its reasoning.",
  effort: "Trying again without a reasoning effort.",
  freeform: "Trying again with exec as a function.",
  bareCalls: "Trying again with a placeholder for the missing reasoning.",
  unsignedCalls: "Trying again with a placeholder for the missing signatures.",
  userAfterResult: "Trying again with a reply between the results and the message.",
};
export type Extra = keyof typeof WORKAROUNDS;

/** What one model has refused. One bad image or stale signature would otherwise fail every later request. */
export class Refusals {
  readonly #everywhere = new Set<Extra>();
  /** These are given up only in the messages of the refused request, so that later ones are still sent. */
  readonly #within: Partial<Record<Extra, WeakSet<Message>>> = { images: new WeakSet(), reasoning: new WeakSet() };

  has(extra: Extra, message?: Message): boolean {
    return (message && this.#within[extra]?.has(message)) ?? this.#everywhere.has(extra);
  }

  /** Gives up as little as changes the request, which `written` spells out. Gives the way back, if anything does. */
  add(extra: Extra, messages: readonly Message[], modelId: string, written: () => string): (() => void) | undefined {
    const before = written();
    const attempt = <Key>(
      set: Pick<Set<Key>, "has" | "delete"> & { add(key: Key): unknown },
      keys: readonly Key[],
    ): (() => void) | undefined => {
      const added = keys.filter((key) => !set.has(key));
      const undo = (): void => added.forEach((key) => set.delete(key));
      for (const key of added) set.add(key);
      if (written() !== before) return undo;
      undo();
      return undefined;
    };
    const within = this.#within[extra];
    if (!within) return attempt(this.#everywhere, [extra]);
    // The model has accepted all that came before its last reply, so what follows is suspected first.
    const accepted = messages.findLastIndex((message) => message.role === "assistant" && message.model === modelId) + 1;
    return attempt(within, messages.slice(accepted)) ?? attempt(within, messages);
  }
}
