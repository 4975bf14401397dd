import type { VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { failureOf } from "../../src/base/errors.ts";
import { titleOf } from "../../src/protocol/app/sidebar.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { AgentViews } from "./agent-view.tsx";
import { PendingChanges } from "./changes.tsx";
import { Composer } from "./composer.tsx";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";
import { FailureBanner } from "./failure-banner.tsx";
import { PlanView } from "./plan.tsx";
import { Processes } from "./processes.tsx";
import { SessionStrip } from "./session-strip.tsx";
import { HostBanner, ReadOnlyBanner } from "./status-banners.tsx";
import { AllThreads, isWaiting, ThreadMenu } from "./threads.tsx";
import { Transcript } from "./transcript.tsx";
import { Welcome } from "./welcome.tsx";

export function App(): VNode {
  const sidebar = useSidebar();
  const thread = sidebar.thread.value;
  const isCovered = sidebar.agents.stack.value.length > 0;
  return (
    <main>
      <div class={isCovered ? "page covered" : "page"} inert={isCovered}>
        <Header />
        {sidebar.listing.value ? (
          <AllThreads />
        ) : (
          <>
            {thread ? <Thread key={thread.id} thread={thread} /> : <NewThread />}
            <Composer />
          </>
        )}
      </div>
      <AgentViews />
    </main>
  );
}

function Header(): VNode {
  const { listing, list, thread } = useSidebar();
  const summary = thread.value?.summary.value;
  const waiting = list.threads.value.filter((other) => other.id !== thread.value?.id && isWaiting(other)).length;
  const title = thread.value ? (summary ? titleOf(summary) : "Thread") : "New thread";
  return (
    <header>
      <h1 class="ellipsis" title={summary?.cwd}>
        {listing.value ? "Threads" : title}
      </h1>
      {waiting > 0 && (
        <button
          type="button"
          class="badge"
          title="Other threads wait for approval"
          onClick={() => (listing.value = true)}
        >
          {waiting} waiting
        </button>
      )}
      {summary && !listing.value && <ThreadMenu thread={summary} label="Thread actions" />}
      <button
        type="button"
        class="flat"
        aria-label="Threads"
        title="Threads"
        aria-pressed={listing.value}
        onClick={() => (listing.value = !listing.value)}
      >
        <Icon name="history" />
      </button>
    </header>
  );
}

function NewThread(): VNode {
  return (
    <>
      <HostBanner />
      <Welcome />
      <Processes />
    </>
  );
}

function Thread({ thread }: { thread: OpenThread }): VNode {
  const [failure, session] = [thread.failure.value, thread.session.value];
  // If one thread fails to render, the composer and the other threads stay usable.
  const [fault, redraw] = useErrorBoundary();
  if (fault) return <FailureBanner failure={failureOf(fault)} urgent retry={redraw} />;
  return (
    <>
      {session && <SessionStrip thread={thread} session={session} />}
      {failure && <FailureBanner failure={failure} urgent retry={() => thread.fetch()} />}
      <ReadOnlyBanner thread={thread} />
      <HostBanner />
      <Transcript thread={thread} />
      <Processes />
      <PlanView thread={thread} />
      <PendingChanges thread={thread} />
    </>
  );
}
