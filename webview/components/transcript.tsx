import { useSignal, useSignalEffect } from "@preact/signals";
import type { VNode } from "preact";
import { useCallback, useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { OpenThread } from "../state/open-thread.ts";
import { Activity, PendingBar } from "./activity.tsx";
import { CellDraft } from "./cell-card.tsx";
import { useSidebar } from "./context.ts";
import { IconButton } from "./controls.tsx";
import { TimelineRow } from "./row.tsx";
import { useStickToEnd } from "./use-stick-to-end.ts";
import { VirtualList } from "./virtual-list.tsx";

const ROW_HEIGHT = 60;
const STEPS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1 };

export function Transcript({ thread }: { thread: OpenThread }): VNode {
  const sidebar = useSidebar();
  const { rows } = thread.timeline.value;
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const following = useStickToEnd(scroller, content);
  useSignalEffect(() => {
    if (sidebar.sending.value) following.value = true;
  });

  const loadEarlier = useCallback(() => sidebar.attempt(thread.loadEarlier()), [thread.earlier.value]);
  const idle = !thread.isWorking.value;
  useEffect(() => {
    if (idle && following.value) thread.dropOldPages();
  }, [idle, rows.value.at(-1)?.key]);

  /** The row to scroll to and focus. */
  const revealed = useSignal<{ key: string } | null>(null);
  const reveal = (key: string): void => sidebar.attempt(thread.loadUpTo(key).then(() => (revealed.value = { key })));
  useLayoutEffect(() => {
    const row = revealed.value && content.current?.querySelector(`[data-key="${CSS.escape(revealed.value.key)}"]`);
    const target = (row?.querySelector(".approval") ?? row) as HTMLElement | null | undefined;
    target?.scrollIntoView({ block: "start" });
    target?.focus({ preventScroll: true });
  }, [revealed.value]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const step = event.altKey && STEPS[event.key];
    if (event.key === "End" && !(event.target instanceof HTMLInputElement)) {
      following.value = true;
    } else if (step) {
      const from = (event.target as Element).closest<HTMLElement>(".rows > .virtual > *")?.dataset.index;
      const row = from === undefined ? rows.value.at(-1) : rows.value[Number(from) + step];
      if (row) reveal(row.key);
    } else {
      return;
    }
    event.preventDefault();
  };

  return (
    <>
      <div class="transcript">
        <div class="scroller" ref={scroller} onKeyDown={onKeyDown} tabIndex={0} role="region" aria-label="Conversation">
          <div>
            <div class="rows" ref={content}>
              <VirtualList
                items={rows.value}
                scroller={scroller}
                estimate={ROW_HEIGHT}
                atEnd={following.value}
                pinnedKey={revealed.value?.key}
                onStart={loadEarlier}
              >
                {(row) => <TimelineRow thread={thread} row={row} />}
              </VirtualList>
              <CellDraft thread={thread} />
              <Activity thread={thread} />
            </div>
          </div>
        </div>
        {!following.value && (
          <div class="to-end">
            <IconButton icon="arrow-down" label="Go to the end" onClick={() => (following.value = true)} />
          </div>
        )}
      </div>
      <PendingBar thread={thread} reveal={reveal} />
    </>
  );
}
