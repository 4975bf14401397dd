import type { VNode } from "preact";
import { revealHidden } from "../../src/base/reveal.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { Icon, IconButton, ShowMore } from "./controls.tsx";

/** The thread's background processes, each with a Stop button. */
export function Processes({ thread }: { thread: OpenThread }): VNode | null {
  const sidebar = useSidebar();
  const processes = thread.processes.value;
  if (processes.length === 0) return null;
  const stop = (sessionId: number): void =>
    sidebar.attempt(sidebar.client.request("process/stop", { threadId: thread.id, sessionId }));
  return (
    <section class="processes" aria-label="Background processes">
      <h2 class="aside">Running in the background</h2>
      <ShowMore of={processes} first={3}>
        {({ sessionId, command }) => (
          <div key={sessionId} class="process">
            <Icon name="terminal" tone="muted" />
            <span class="ellipsis grow mono" title={revealHidden(command.slice(0, 1000))}>
              {revealHidden(command.slice(0, 200))}
            </span>
            <IconButton icon="stop-circle" label="Stop Process" onClick={() => stop(sessionId)} />
          </div>
        )}
      </ShowMore>
    </section>
  );
}
