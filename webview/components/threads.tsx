import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { titleOf } from "../../src/protocol/app/sidebar.ts";
import type { ThreadSummary } from "../../src/protocol/app/thread.ts";
import { age, lastSegment } from "../format.ts";
import { ThreadList } from "../state/thread-list.ts";
import { useNow } from "./clock.tsx";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";
import { FailureBanner } from "./failure-banner.tsx";

/** A search reads the threads' messages, so it waits for a pause in the typing. */
const SEARCH_DELAY_MS = 150;

export function isWaiting({ status }: ThreadSummary): boolean {
  return status.type === "active" && status.activeFlags.includes("waitingOnApproval");
}

/** Gives an element the editor's own context menu for the thread. The manifest lists its commands. */
function menuOf(thread: ThreadSummary): Record<string, string> {
  const context = {
    webviewSection: "thread",
    preventDefaultContextMenuItems: true,
    codeModeArchived: thread.archived ?? false,
    threadId: thread.id,
    title: titleOf(thread),
  };
  return { "data-vscode-context": JSON.stringify(context) };
}

function openMenu({ currentTarget: element }: { currentTarget: Element }): void {
  const { left: clientX, bottom: clientY } = element.getBoundingClientRect();
  element.dispatchEvent(new MouseEvent("contextmenu", { bubbles: true, cancelable: true, clientX, clientY }));
}

export function ThreadMenu({ thread, label }: { thread: ThreadSummary; label: string }): VNode {
  return (
    <button
      type="button"
      class="flat"
      aria-label={label}
      aria-haspopup="menu"
      title="Rename, fork, export, archive or delete"
      onClick={openMenu}
      {...menuOf(thread)}
    >
      <Icon name="ellipsis" />
    </button>
  );
}

function StatusIcon({ thread }: { thread: ThreadSummary }): VNode {
  const hasProcess = useSidebar().owner.processes.value.some((each) => each.thread.id === thread.id);
  if (isWaiting(thread)) return <Icon name="shield" tone="warning" label="Waiting for approval" />;
  if (thread.status.type === "active") return <Icon name="loading" label="Running" />;
  if (hasProcess) return <Icon name="terminal" label="Has a background process" />;
  return <Icon name={thread.archived ? "archive" : "comment"} tone="muted" />;
}

export function ThreadRows({ threads }: { threads: ThreadSummary[] }): VNode {
  const sidebar = useSidebar();
  const now = useNow(30_000);
  const manyFolders = sidebar.editor.value.folders.length > 1;
  return (
    <ul class="threads" aria-label="Threads">
      {threads.map((thread) => (
        <li key={thread.id} {...menuOf(thread)}>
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
          <ThreadMenu thread={thread} label="Actions" />
        </li>
      ))}
    </ul>
  );
}

function adviceFor(searchTerm: string, archived: boolean): string {
  if (searchTerm) return `No ${archived ? "archived " : ""}thread has that in its name or messages. Try fewer words.`;
  if (archived) return "No archived threads. Archive one from its menu to put it away.";
  return "No threads yet. Send a message or run a cell to start one.";
}

export function AllThreads(): VNode {
  const { client, editor, listing } = useSidebar();
  const list = useMemo(() => new ThreadList(client), [client]);
  const [typed, showsArchive] = [useSignal(""), useSignal(false)];
  const [{ folders }, searchTerm, archived] = [editor.value, typed.value.trim(), showsArchive.value];
  useEffect(() => list.follow(), [list]);
  useEffect(() => {
    const timer = setTimeout(() => list.load({ folders, searchTerm, archived }), searchTerm ? SEARCH_DELAY_MS : 0);
    return () => clearTimeout(timer);
  }, [list, folders, searchTerm, archived]);
  const page = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => page.current?.querySelector("input")?.focus(), []);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.isComposing) return;
    if (event.key === "Escape") listing.value = false;
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [...(page.current?.querySelectorAll<HTMLElement>("input, .threads .line") ?? [])];
    stops[stops.findIndex((stop) => stop.parentElement?.contains(document.activeElement)) + step]?.focus();
  };
  const [threads, failure, loading] = [list.threads.value, list.failure.value, list.loading.value];
  return (
    <div class="all-threads" ref={page} onKeyDown={onKeyDown}>
      <div class="search-box">
        <input
          type="text"
          aria-label="Search threads"
          placeholder="Search names and messages"
          maxLength={1000}
          value={typed.value}
          onInput={(event) => (typed.value = event.currentTarget.value)}
        />
        <button
          type="button"
          class="flat"
          aria-label="Archived"
          title="Show archived threads"
          aria-pressed={archived}
          onClick={() => (showsArchive.value = !archived)}
        >
          <Icon name="archive" />
        </button>
      </div>
      {failure && <FailureBanner failure={failure} urgent retry={() => list.load()} />}
      <div class="scroller">
        <ThreadRows threads={threads} />
        {threads.length === 0 && !failure && (
          <p class="empty" role="status">
            {loading ? "Looking for threads…" : adviceFor(searchTerm, archived)}
          </p>
        )}
        {list.hasMore.value && (
          <button type="button" class="link more" onClick={() => list.loadMore()}>
            Show older threads
          </button>
        )}
      </div>
    </div>
  );
}
