import { useSignal, useSignalEffect } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { count } from "../format.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { Icon, IconButton } from "./controls.tsx";
import { TimelineRow } from "./row.tsx";

/** How many rows are drawn until the person asks for earlier ones. */
const WINDOW = 40;
/** How close to the end, in pixels, still counts as being there. */
const NEAR_END = 8;

export function Transcript({ thread }: { thread: OpenThread }): VNode {
  const rows = thread.timeline.value.rows.value;
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  /** The first row drawn while the person reads back, so that new rows move nothing. Null while following the end. */
  const pinned = useSignal<number | null>(null);
  const first = pinned.value ?? Math.max(0, rows.length - WINDOW);
  const lastTop = useRef(0);

  const follow = (): void => {
    const element = scroller.current;
    if (!element || pinned.peek() !== null) return;
    element.scrollTop = element.scrollHeight;
    lastTop.current = element.scrollTop;
  };
  useLayoutEffect(() => {
    const observer = new ResizeObserver(follow);
    for (const element of [scroller.current, content.current]) if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(follow, [rows, pinned.value]);
  const { sending } = useSidebar();
  useSignalEffect(() => {
    if (sending.value) pinned.value = null;
  });

  const distanceToEnd = ({ scrollHeight, scrollTop, clientHeight }: Element): number =>
    scrollHeight - scrollTop - clientHeight;
  const onScroll = ({ currentTarget: element }: { currentTarget: Element }): void => {
    // Growing content also leaves the end behind. Only a move upwards means that the person did.
    if (distanceToEnd(element) <= NEAR_END) pinned.value = null;
    else if (element.scrollTop < lastTop.current) pinned.value = first;
    lastTop.current = element.scrollTop;
  };

  /** The browser keeps the reading position when rows are added above, except at the very top. */
  const showEarlier = (): void => {
    if (scroller.current) scroller.current.scrollTop ||= 1;
    pinned.value = Math.max(0, first - WINDOW);
  };

  return (
    <div class="transcript">
      <div class="scroller" ref={scroller} onScroll={onScroll} tabIndex={0} role="region" aria-label="Conversation">
        <div class="rows" ref={content}>
          {first > 0 && (
            <button type="button" class="link more" onClick={showEarlier}>
              Show earlier ({count(first, "item")})
            </button>
          )}
          {rows.slice(first).map((row) => (
            <TimelineRow key={row.key} thread={thread} row={row} />
          ))}
          <Activity thread={thread} />
        </div>
      </div>
      {pinned.value !== null && (
        <div class="to-end">
          <IconButton icon="arrow-down" label="Go to the end" onClick={() => (pinned.value = null)} />
        </div>
      )}
    </div>
  );
}

/** What the thread waits for. The card that asks may be out of sight, so this leads to the approval too. */
function Activity({ thread }: { thread: OpenThread }): VNode {
  const sidebar = useSidebar();
  const approvals = thread.approvals.value;
  const [oldest] = approvals;
  const loading = !thread.summary.value && !thread.failure.value;
  return (
    <div class="activity" role="status">
      {oldest ? (
        <>
          <Icon name="shield" tone="warning" />
          Waiting for {count(approvals.length, "approval")}
          <button
            type="button"
            class="link"
            onClick={() => sidebar.post({ type: "review", requestId: oldest.requestId })}
          >
            Review
          </button>
        </>
      ) : (
        (loading || thread.runningTurn.value) && (
          <>
            <Icon name="loading" />
            {loading ? "Opening…" : "Working…"}
          </>
        )
      )}
    </div>
  );
}
