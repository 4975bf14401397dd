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
    sidebar.post({ type: "changes", request: { action, selection: { threadId: thread.root.id, scope, paths, kept } } });
}
