import type { VNode } from "preact";
import type { ThreadSummary } from "../../src/protocol/thread.ts";
import { age, lastSegment } from "../format.ts";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";
import { useNow } from "./use-now.ts";

export function isWaiting({ status }: ThreadSummary): boolean {
  return status.type === "active" && status.activeFlags.includes("waitingOnApproval");
}

export function titleOf(thread: ThreadSummary): string {
  return thread.preview || "Untitled thread";
}

function StatusIcon({ thread }: { thread: ThreadSummary }): VNode {
  if (isWaiting(thread)) return <Icon name="shield" tone="warning" label="Waiting for approval" />;
  return thread.status.type === "active" ? (
    <Icon name="loading" label="Running" />
  ) : (
    <Icon name="comment" tone="muted" />
  );
}

export function ThreadRows({ threads }: { threads: ThreadSummary[] }): VNode {
  const sidebar = useSidebar();
  const now = useNow(30_000);
  const manyFolders = sidebar.editor.value.folders.length > 1;
  return (
    <ul class="threads" aria-label="Threads">
      {threads.map((thread) => (
        <li key={thread.id}>
          <button
            type="button"
            class="line"
            title={titleOf(thread)}
            aria-current={thread.id === sidebar.thread.value?.id}
            onClick={() => sidebar.show(thread.id)}
          >
            <StatusIcon thread={thread} />
            <span class="ellipsis grow">{titleOf(thread)}</span>
            <span class="aside">
              {manyFolders && `${lastSegment(thread.cwd)} · `}
              {age(thread.updatedAt, now)}
            </span>
          </button>
        </li>
      ))}
    </ul>
  );
}

export function AllThreads(): VNode {
  const { list, listing } = useSidebar();
  return (
    <div class="scroller" onKeyDown={({ key }) => (listing.value = key !== "Escape")}>
      <ThreadRows threads={list.threads.value} />
      {list.threads.value.length === 0 && (
        <p class="empty">No threads yet. Send a message or run a cell to start one.</p>
      )}
      {list.hasMore.value && (
        <button type="button" class="link more" onClick={() => list.loadMore()}>
          Show older threads
        </button>
      )}
    </div>
  );
}
