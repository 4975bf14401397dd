import type { ReviewScope } from "../../src/protocol/app/changes.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";

export interface ScopeProps {
  thread: OpenThread;
  scope: ReviewScope;
}

/** `kept` makes an undo take back the files' kept changes. */
export type Act = (action: "open" | "keep" | "undo", paths?: string[], kept?: boolean) => void;

export function useActions({ thread, scope }: ScopeProps): Act {
  const sidebar = useSidebar();
  return (action, paths, kept) =>
    sidebar.post({ type: "changes", request: { action, selection: { threadId: thread.id, scope, paths, kept } } });
}

/**
 * For an element around buttons that keep, undo or redo. The first click of a double click changes what is under the
 * pointer, so the second would decide something that the person has not seen.
 */
export function ignoreRepeatedClick(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}
