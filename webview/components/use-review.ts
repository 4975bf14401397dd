import { useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { ReviewScope } from "../../src/protocol/app/changes.ts";
import type { AppResult } from "../../src/protocol/app/methods.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";

/** The least time between two listings, however fast a cell writes. */
const REST_MS = 250;

/** A review's files, listed again after every edit, keep and undo, and whenever the workspace's files change. */
export function useReview(thread: OpenThread, scope: ReviewScope): AppResult<"changes/list"> | null {
  const sidebar = useSidebar();
  const review = useSignal<AppResult<"changes/list"> | null>(null);
  useEffect(() => {
    let [stale, listing, mounted] = [false, false, true];
    async function list(): Promise<void> {
      listing = true;
      try {
        while (stale && mounted) {
          stale = false;
          review.value = await sidebar.client.request("changes/list", { threadId: thread.id, scope });
          await new Promise((resolve) => setTimeout(resolve, REST_MS));
        }
      } finally {
        listing = false;
      }
    }
    const refresh = (): void => {
      stale = true;
      if (!listing) sidebar.attempt(list());
    };
    const stops = [thread.changes, thread.runningTurn, sidebar.fileChanges].map((cause) => cause.subscribe(refresh));
    return () => {
      mounted = false;
      for (const stop of stops) stop();
    };
  }, [thread, JSON.stringify(scope)]);
  return review.value;
}
