import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { revealHidden } from "../../src/base/reveal.ts";
import { clip, count, formatNumber } from "../../src/base/text.ts";
import { type AgentCall, describeState } from "../../src/protocol/app/agent-calls.ts";
import { type AgentState, agentState } from "../../src/protocol/app/agents.ts";
import { describeCost, type Usage } from "../../src/protocol/app/usage.ts";
import type { ItemId } from "../../src/protocol/ids.ts";
import { roughly } from "../format.ts";
import type { AgentList } from "../state/agent-list.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { Disclosure, Icon } from "./controls.tsx";
import { VirtualList } from "./virtual-list.tsx";

const ROW_HEIGHT = 38;
const MAX_DETAIL_LENGTH = 300;

export const AGENT_STATES: Record<AgentState, { name: string; tone: string }> = {
  queued: { name: "watch", tone: "muted" },
  running: { name: "loading", tone: "" },
  asking: { name: "comment-discussion", tone: "warning" },
  completed: { name: "check", tone: "success" },
  reused: { name: "history", tone: "success" },
  failed: { name: "error", tone: "error" },
  stopped: { name: "stop-circle", tone: "muted" },
};

/** Such as "12.3K tokens · $0.40", or nothing before the first reply. */
export function Spending({ usage }: { usage: Usage }): VNode | null {
  if (usage.requests === 0) return null;
  const cost = describeCost(usage);
  return (
    <span class="aside spending">
      {usage.estimated && "~"}
      {roughly(usage.inputTokens + usage.outputTokens)}
      <span class="when-wide"> tokens</span>
      {cost && ` · ${cost}`}
    </span>
  );
}

export function StopAgent({ thread, call }: { thread: OpenThread; call: AgentCall }): VNode | null {
  const sidebar = useSidebar();
  if (call.status !== "inProgress" || thread.root.readOnly.value) return null;
  const { id: agentId, label } = call.agent;
  const stop = (): void => sidebar.attempt(sidebar.client.request("agent/stop", { threadId: thread.root.id, agentId }));
  return (
    <button
      type="button"
      class="flat"
      aria-label={`Stop ${revealHidden(label)}`}
      title="Stop this agent, and let the others go on"
      onClick={stop}
    >
      <Icon name="stop-circle" />
    </button>
  );
}

function detailOf({ agent, error }: AgentCall, state: AgentState): string | undefined {
  if (state === "reused") return "its earlier result, at no cost";
  if (state === "failed") return error?.message;
  return (state === "running" && agent.delay) || agent.lastAction;
}

/** One agent. It opens as a transcript once it has begun. */
export function AgentLine({ thread, call }: { thread: OpenThread; call: AgentCall }): VNode {
  const { agents } = useSidebar();
  const { label, phase, usage } = call.agent;
  const state = agentState(call, call.agent);
  const { name, tone } = AGENT_STATES[state];
  const detail = revealHidden(clip(detailOf(call, state) ?? "", MAX_DETAIL_LENGTH));
  const hasBegun = phase !== "queued";
  return (
    <div class="agent">
      <button
        type="button"
        class="line"
        title={[revealHidden(label), detail].filter(Boolean).join("\n")}
        aria-disabled={!hasBegun}
        onClick={() => hasBegun && agents.open(thread, call)}
      >
        <Icon name={name} tone={tone} />
        <span class="ellipsis label">{revealHidden(label)}</span>{" "}
        <span class="ellipsis muted doing">
          <span class={tone === "success" ? undefined : tone}>{describeState(state)}</span>
          {detail && ` · ${detail}`}
        </span>{" "}
        <Spending usage={usage} />
      </button>
      <StopAgent thread={thread} call={call} />
    </div>
  );
}

function AgentRows({ thread, calls }: { thread: OpenThread; calls: AgentCall[] }): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  // Rows keep their places under the pointer, or a click meant for one agent could stop the one that replaced it.
  const places = useSignal<ReadonlyMap<ItemId, number> | null>(null);
  const held = places.value;
  const rows = useMemo(() => {
    const placeOf = ({ id }: AgentCall): number => held?.get(id) ?? calls.length;
    return (held ? calls.toSorted((a, b) => placeOf(a) - placeOf(b)) : calls).map((call) => ({ key: call.id, call }));
  }, [calls, held]);
  return (
    <div
      class="call-list"
      ref={scroller}
      onPointerEnter={() => (places.value = new Map(calls.map(({ id }, place) => [id, place])))}
      onPointerLeave={() => (places.value = null)}
    >
      <VirtualList items={rows} scroller={scroller} estimate={ROW_HEIGHT}>
        {({ call }) => <AgentLine thread={thread} call={call} />}
      </VirtualList>
    </div>
  );
}

/** A cell's agents, failures first, under their number and their total. */
export function Agents({ thread, list, cell }: { thread: OpenThread; list: AgentList; cell: ItemId }): VNode | null {
  const { calls, counts, usage } = list;
  if (calls.length === 0) return null;
  const total = (
    <>
      <Icon name="hubot" tone="muted" />
      <span class="ellipsis label">{count(calls.length, "agent")}</span> <Spending usage={usage} />{" "}
      <span class="muted tally">
        {counts.map(([state, agents]) => {
          const { tone } = AGENT_STATES[state];
          return (
            <span key={state} class={tone === "success" ? undefined : tone}>
              {formatNumber(agents)} {describeState(state)}{" "}
            </span>
          );
        })}
      </span>
    </>
  );
  return (
    <div class="calls agents" role="group" aria-label="Agents">
      {calls.length === 1 && calls[0] ? (
        <AgentLine thread={thread} call={calls[0]} />
      ) : (
        <Disclosure summary={total} expanded={thread.expanded(`agents of ${cell}`)} defaultOpen>
          <AgentRows thread={thread} calls={calls} />
        </Disclosure>
      )}
    </div>
  );
}
