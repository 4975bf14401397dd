import type { VNode } from "preact";
import { revealHidden } from "../../src/base/reveal.ts";
import { type AgentCall, isAgentCall } from "../../src/protocol/app/agent-calls.ts";
import type { CallItem } from "../../src/protocol/app/items.ts";
import type { TurnId } from "../../src/protocol/ids.ts";
import { lastSegment } from "../format.ts";
import type { OpenThread } from "../state/open-thread.ts";
import type { Row } from "../state/timeline.ts";
import { AgentLine } from "./agents.tsx";
import { Approvals } from "./approvals.tsx";
import { Call, isPrinting } from "./calls.tsx";
import { CellCard, HandBack } from "./cell-card.tsx";
import { TruncatedOutputs } from "./cell-output.tsx";
import { AgentChanges, CallChanges } from "./changes.tsx";
import { useSidebar } from "./context.ts";
import { Disclosure, Icon } from "./controls.tsx";
import { Markdown } from "./markdown.tsx";
import { Compaction, Notice } from "./notices.tsx";
import { TurnEnd } from "./turn-end.tsx";
import { UserMessage } from "./user-message.tsx";

export function TimelineRow({ thread, row }: { thread: OpenThread; row: Row }): VNode | null {
  if ("endedTurn" in row) return <TurnEnd thread={thread} turn={row.endedTurn} />;

  const { item, done, turnId } = row.entry.value;
  const past = row.position < thread.timeline.value.lastMessageAt.value;
  switch (item.type) {
    case "userMessage":
      return <UserMessage thread={thread} message={item} turnId={turnId} />;
    case "agentMessage":
      return item.text === "" ? null : (
        <article aria-label="Assistant" aria-busy={!done}>
          <Markdown text={item.text} streaming={!done} />
        </article>
      );
    case "reasoning": {
      const text = [...item.summary, ...item.content].join("\n\n");
      return text === "" ? null : (
        <div class="reasoning">
          <Disclosure summary={done ? "Reasoning" : "Thinking…"} expanded={thread.expanded(item.id)}>
            <Markdown text={text} streaming={!done} />
          </Disclosure>
        </div>
      );
    }
    case "contextCompaction":
      return <Compaction thread={thread} compaction={item} />;
    case "notice":
      return <Notice thread={thread} notice={item} turnId={turnId} past={past} />;
    case "cell":
      return <CellCard thread={thread} cell={item} turnId={turnId} past={past} />;
    case "imageView":
      return <ViewedImage path={item.path} />;
    case "fileChange":
    case "commandExecution":
    case "toolCall":
      if (isAgentCall(item)) return <DirectAgent thread={thread} call={item} />;
      return <DirectCall thread={thread} call={item} turnId={turnId} />;
  }
}

/** A call that the model made outside any cell. */
function DirectCall({ thread, call, turnId }: { thread: OpenThread; call: CallItem; turnId: TurnId | null }): VNode {
  const approvals = thread.questions.value.filter(({ calls }) => calls.some(({ itemId }) => itemId === call.id));
  // A command that is listed as a process has been handed back already.
  const awaited =
    call.type === "commandExecution" &&
    call.status === "inProgress" &&
    call.allowedBecause !== undefined &&
    !thread.processes.value.some(({ itemId }) => itemId === call.id);
  return (
    <article class="card" aria-label="Tool call">
      <Call thread={thread} call={call} showsOutput={isPrinting(call)} />
      {awaited && (
        <div class="card-foot">
          <HandBack thread={thread} turnId={turnId} />
        </div>
      )}
      <TruncatedOutputs thread={thread} cuts={call.cuts} />
      <CallChanges thread={thread} scope={{ type: "item", itemId: call.id }} calls={[call]} />
      <Approvals thread={thread} approvals={approvals} />
    </article>
  );
}

/** An agent that the model started outside any cell. */
function DirectAgent({ thread, call }: { thread: OpenThread; call: AgentCall }): VNode {
  const approvals = thread.questions.value.filter((approval) => thread.timeline.value.rowOf(approval) === call.id);
  return (
    <article class="card" aria-label="Agent">
      <AgentLine thread={thread} call={call} />
      <TruncatedOutputs thread={thread} cuts={call.cuts} />
      <AgentChanges thread={thread.root} scope={{ type: "agent", agentId: call.agent.id }} />
      <Approvals thread={thread} approvals={approvals} />
    </article>
  );
}

/** An image that the model has looked at. It opens in the editor's own viewer. */
function ViewedImage({ path }: { path: string }): VNode {
  const sidebar = useSidebar();
  return (
    <article class="card" aria-label="Viewed image">
      <button
        type="button"
        class="line"
        title={revealHidden(path)}
        onClick={() => sidebar.post({ type: "openImage", path })}
      >
        <Icon name="file-media" tone="muted" />
        <span class="ellipsis grow">
          <span class="muted">Viewed</span> {revealHidden(lastSegment(path))}
        </span>
      </button>
    </article>
  );
}
