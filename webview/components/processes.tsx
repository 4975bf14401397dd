import type { VNode } from "preact";
import { revealHidden } from "../../src/base/reveal.ts";
import { titleOf } from "../../src/protocol/app/sidebar.ts";
import type { BackgroundProcess, ThreadSummary } from "../../src/protocol/app/thread.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { CommandOutput } from "./command-output.tsx";
import { useSidebar } from "./context.ts";
import { Icon, IconButton, ShowMore, Twistie } from "./controls.tsx";

interface RowProps {
  process: BackgroundProcess;
  thread: ThreadSummary;
}

const outputKeyOf = ({ sessionId }: BackgroundProcess): string => `process ${sessionId}`;

/** The background processes of the open thread, then those of this window's other threads. */
export function Processes(): VNode | null {
  const sidebar = useSidebar();
  const open = sidebar.thread.value;
  const thread = open?.summary.value;
  const own = open && thread ? open.processes.value.map((process) => ({ process, thread })) : [];
  const all = [...own, ...sidebar.owner.processes.value.filter((each) => each.thread.id !== thread?.id)];
  if (all.length === 0) return null;
  return (
    <section class="processes" aria-label="Background processes">
      <h2 class="aside">Running in the background</h2>
      <ShowMore of={all} first={3}>
        {(each) => <ProcessRow key={each.process.sessionId} {...each} />}
      </ShowMore>
    </section>
  );
}

/** A click shows the process's output, after going to its thread if that is another. */
function ProcessRow({ process, thread }: RowProps): VNode {
  const sidebar = useSidebar();
  const { sessionId, command } = process;
  const open = sidebar.thread.value?.id === thread.id ? sidebar.thread.value : null;
  const isExpanded = open?.expanded(outputKeyOf(process)).value ?? false;
  const toggle = (): void => {
    sidebar.show(thread.id);
    const output = sidebar.thread.value?.expanded(outputKeyOf(process));
    if (output) output.value = !isExpanded;
  };
  const stop = (): void => sidebar.attempt(sidebar.client.request("process/stop", { threadId: thread.id, sessionId }));
  return (
    <>
      <div class="process">
        <button
          type="button"
          class="line"
          aria-expanded={open ? isExpanded : undefined}
          title={`${revealHidden(command.slice(0, 1000))}${open ? "" : `\nin ${titleOf(thread)}`}`}
          onClick={toggle}
        >
          <Icon name="terminal" tone="muted" />
          <span class="ellipsis grow mono">{revealHidden(command.slice(0, 200))}</span>
          {!open && <span class="ellipsis aside">in {titleOf(thread)}</span>}
          {open && <Twistie open={isExpanded} />}
        </button>
        <IconButton icon="stop-circle" label="Stop Process" onClick={stop} />
      </div>
      {open && isExpanded && <ProcessOutput thread={open} process={process} />}
    </>
  );
}

function ProcessOutput({ thread, process }: { thread: OpenThread; process: BackgroundProcess }): VNode {
  const output = thread.processOutputs.value.get(process.sessionId);
  const whyEmpty =
    thread.access.value === "following"
      ? "Its output shows in the window that runs it."
      : "No output was recorded yet.";
  return (
    <div class="call-detail">{output ? <CommandOutput text={output} running /> : <p class="muted">{whyEmpty}</p>}</div>
  );
}
