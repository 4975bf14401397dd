import type { VNode } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { failureOf } from "../../src/base/errors.ts";
import { revealHidden } from "../../src/base/reveal.ts";
import { describeState } from "../../src/protocol/app/agent-calls.ts";
import { agentState } from "../../src/protocol/app/agents.ts";
import { belongsToNoCall } from "../../src/protocol/app/questions.ts";
import type { OpenAgent } from "../state/open-agents.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { AGENT_STATES, Spending, StopAgent } from "./agents.tsx";
import { Approvals } from "./approvals.tsx";
import { AgentChanges } from "./changes.tsx";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";
import { FailureBanner } from "./failure-banner.tsx";
import { PlanView } from "./plan.tsx";
import { Transcript } from "./transcript.tsx";

/** The open transcripts. Each covers the page beneath it, which so keeps its scroll position for the way back. */
export function AgentViews(): VNode {
  const stack = useSidebar().agents.stack.value;
  return (
    <>
      {stack.map((agent, depth) => (
        <AgentView key={agent.transcript.id} agent={agent} depth={depth} isCovered={depth < stack.length - 1} />
      ))}
    </>
  );
}

function AgentView({ agent, depth, isCovered }: { agent: OpenAgent; depth: number; isCovered: boolean }): VNode {
  const { agents, refusal } = useSidebar();
  const { transcript } = agent;
  const call = agent.call();
  const label = revealHidden(call.agent.label);
  const state = agentState(call, call.agent);
  const { name, tone } = AGENT_STATES[state];
  const goBack = (): void => agents.closeDownTo(depth);
  const back = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    back.current?.focus();
    // The page beneath takes the focus only once it is no longer covered.
    return () => queueMicrotask(() => opener?.focus({ preventScroll: true }));
  }, []);
  return (
    <section
      class={isCovered ? "agent-view covered" : "agent-view"}
      aria-label={`Agent ${label}`}
      inert={isCovered}
      onKeyDown={({ key, target }) => key === "Escape" && !(target instanceof HTMLInputElement) && goBack()}
    >
      <header>
        <button type="button" class="flat" aria-label="Back" title="Back (Escape)" ref={back} onClick={goBack}>
          <Icon name="arrow-left" />
        </button>
        <h1 class="ellipsis" title={label}>
          {label}
        </h1>
        <StopAgent thread={transcript} call={call} />
      </header>
      <p class="agent-state muted">
        <Icon name={name} tone={tone} />
        <span class="grow">Agent {describeState(state)}</span> <Spending usage={call.agent.usage} />
      </p>
      {refusal.value && <FailureBanner failure={refusal.value} urgent />}
      <AgentWork transcript={transcript} />
    </section>
  );
}

function AgentWork({ transcript }: { transcript: OpenThread }): VNode {
  const { id, root } = transcript;
  const [fault, redraw] = useErrorBoundary();
  if (fault) return <FailureBanner failure={failureOf(fault)} urgent retry={redraw} />;
  const failure = transcript.failure.value;
  // A question about the budget holds up every agent.
  const questions = root.questions.value.filter(
    (approval) => belongsToNoCall(approval) || approval.calls.some(({ agent }) => agent?.id === id),
  );
  return (
    <>
      {failure && <FailureBanner failure={failure} urgent retry={() => transcript.fetch()} />}
      <Transcript thread={transcript} />
      {questions.length > 0 && (
        <div class="docked outstanding">
          <Approvals thread={root} approvals={questions} />
        </div>
      )}
      <PlanView thread={transcript} />
      <AgentChanges thread={root} scope={{ type: "agent", agentId: id }} isDocked />
    </>
  );
}
