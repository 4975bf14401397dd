import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { UserContent } from "../../src/protocol/content.ts";
import type { TurnId } from "../../src/protocol/ids.ts";
import type { OpenThread } from "../state/open-thread.ts";
import type { Sidebar } from "../state/sidebar.ts";

export const SidebarContext = createContext<Sidebar | null>(null);

export function useSidebar(): Sidebar {
  return useContext(SidebarContext) as Sidebar;
}

interface ComposerActions {
  /** Sends a message as it is, and leaves the composer alone. */
  send: (input: UserContent[]) => void;
  /** Takes up a turn's work where it stopped. Undefined unless that turn is the last. */
  retryOf: (turnId: TurnId | null) => (() => void) | undefined;
}

export function useComposer(thread: OpenThread): ComposerActions {
  const sidebar = useSidebar();
  return {
    send: (input) => sidebar.attempt(sidebar.client.request("turn/start", { threadId: thread.id, input })),
    retryOf: (turnId) =>
      !thread.isAgent && turnId === thread.timeline.value.lastTurnId.value
        ? () => sidebar.attempt(sidebar.client.request("turn/retry", { threadId: thread.id, turnId }))
        : undefined,
  };
}
