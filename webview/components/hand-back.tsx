import type { VNode } from "preact";
import type { TurnId } from "../../src/protocol/ids.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";

/** Ends the model's wait for something that runs in this turn, for as long as the turn does. */
export function HandBack({ thread, turnId }: { thread: OpenThread; turnId: TurnId | null }): VNode | null {
  const sidebar = useSidebar();
  if (turnId !== thread.runningTurn.value?.id) return null;
  return (
    <button
      type="button"
      class="flat"
      aria-label="Hand Back"
      title="Hand back to the model now, and leave this running"
      onClick={() => sidebar.attempt(sidebar.client.request("turn/handBack", { threadId: thread.id, turnId }))}
    >
      <Icon name="debug-step-out" />
      <span class="when-wide">Hand Back</span>
    </button>
  );
}
