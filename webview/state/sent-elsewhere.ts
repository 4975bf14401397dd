import { effect, type ReadonlySignal } from "@preact/signals";
import type { Drafts } from "./drafts.ts";
import type { OpenThread } from "./open-thread.ts";
import { typedTextOf } from "./pending-sends.ts";

/**
 * Every window of a workspace loads the same saved drafts. This hides the open thread's draft once another window has
 * sent it, perhaps with more typed at its end. A draft that was edited in this window is never hidden.
 */
export function hideDraftsSentElsewhere(drafts: Drafts, openThread: ReadonlySignal<OpenThread | null>): void {
  const loadedAtMs = Date.now();
  effect(() => {
    const thread = openThread.value;
    if (!thread || !drafts.isAsLoaded(thread.id)) return;
    const { text, pending } = drafts.of(thread.id);
    const start = text.trim();
    // A draft that was already on its way is handled in `pending-sends.ts`.
    if (pending || start === "") return;
    if (thread.itemsSince(loadedAtMs).some((item) => typedTextOf(item)?.trim().startsWith(start)))
      drafts.hide(thread.id);
  });
}
