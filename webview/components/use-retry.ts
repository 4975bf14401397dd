import type { TurnId } from "../../src/protocol/ids.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";

/** The handler that resumes a turn where it stopped. Undefined unless it is the last turn of the person's thread. */
export function useRetry(thread: OpenThread, turnId: TurnId | null): (() => void) | undefined {
  const sidebar = useSidebar();
  if (thread.isAgent || turnId !== thread.timeline.value.lastTurnId.value) return undefined;
  return () => sidebar.attempt(sidebar.client.request("turn/retry", { threadId: thread.id, turnId }));
}
