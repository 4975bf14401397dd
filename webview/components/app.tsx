import type { VNode } from "preact";
import type { OpenThread } from "../state/open-thread.ts";
import { PendingChanges } from "./changes.tsx";
import { Composer } from "./composer.tsx";
import { useSidebar } from "./context.ts";
import { Banner, Icon } from "./controls.tsx";
import { FailureBanner } from "./failure-banner.tsx";
import { PlanView } from "./plan.tsx";
import { Processes } from "./processes.tsx";
import { SessionStrip } from "./session-strip.tsx";
import { AllThreads, isWaiting, titleOf } from "./threads.tsx";
import { Transcript } from "./transcript.tsx";
import { Welcome } from "./welcome.tsx";

export function App(): VNode {
  const sidebar = useSidebar();
  const thread = sidebar.thread.value;
  return (
    <main>
      <Header />
      {sidebar.listing.value ? (
        <AllThreads />
      ) : (
        <>
          {thread ? <Thread key={thread.id} thread={thread} /> : <Welcome />}
          <Composer />
        </>
      )}
    </main>
  );
}

function Header(): VNode {
  const { listing, list, thread, editor } = useSidebar();
  const summary = thread.value?.summary.value;
  const waiting = list.threads.value.filter((other) => other.id !== thread.value?.id && isWaiting(other)).length;
  const title = thread.value ? (summary ? titleOf(summary) : "") : "New thread";
  const toggle = (): void => {
    listing.value = !listing.value;
    if (listing.value) list.load(editor.value.folders);
  };
  return (
    <header>
      <h1 class="ellipsis" title={summary?.cwd}>
        {listing.value ? "Threads" : title}
      </h1>
      <button
        type="button"
        class="flat"
        aria-label="Threads"
        title="Threads"
        aria-pressed={listing.value}
        onClick={toggle}
      >
        {waiting > 0 && <span class="badge">{waiting} waiting</span>}
        <Icon name="history" />
      </button>
    </header>
  );
}

function Thread({ thread }: { thread: OpenThread }): VNode {
  const [failure, readOnly, session] = [thread.failure.value, thread.readOnly.value, thread.session.value];
  return (
    <>
      {session && <SessionStrip thread={thread} session={session} />}
      {failure && <FailureBanner failure={failure} urgent retry={() => thread.fetch()} />}
      {readOnly && (
        <Banner level="warning" text={readOnly} urgent>
          <button type="button" class="link" onClick={() => thread.fetch()}>
            Try again
          </button>
        </Banner>
      )}
      <Transcript thread={thread} />
      <Processes thread={thread} />
      <PlanView thread={thread} />
      <PendingChanges thread={thread} />
    </>
  );
}
