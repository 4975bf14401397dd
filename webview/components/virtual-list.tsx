import {
  defaultRangeExtractor,
  elementScroll,
  observeElementOffset,
  observeElementRect,
  type Range,
  Virtualizer,
  type VirtualizerOptions,
} from "@tanstack/virtual-core";
import type { ComponentChildren, RefObject, VNode } from "preact";
import { useCallback, useEffect, useLayoutEffect, useReducer, useState } from "preact/hooks";

/** Rows drawn beyond each edge, so that Tab and a screen reader always find a next one. */
const OVERSCAN = 6;

interface VirtualListProps<Item> {
  items: Item[];
  scroller: RefObject<HTMLElement | null>;
  /** The height of a row that has not been drawn yet. */
  estimate: number;
  /** The parent keeps the scroller at its end, so the list renders the last rows and never scrolls by itself. */
  atEnd?: boolean;
  /** The key of a row that is rendered even when it is out of view. */
  pinnedKey?: string | undefined;
  /** Called when the first row is rendered, and again if this function is replaced while it still is. */
  onStart?: () => void;
  children(item: Item): ComponentChildren;
}

/** A list that renders only the rows in and near the viewport, and the one that has the focus. */
export function VirtualList<Item extends { key: string }>(props: VirtualListProps<Item>): VNode {
  const { items, scroller, estimate, atEnd, pinnedKey } = props;
  const [, redraw] = useReducer<number, void>((times) => times + 1, 0);
  const [focused, setFocused] = useState<string>();

  const lastScreen = (range: Range): Range => {
    let [startIndex, room] = [items.length, list.scrollRect?.height ?? 0];
    while (startIndex > 0 && room > 0) room -= list.itemSizeCache.get(keyAt(--startIndex)) ?? estimate;
    return { ...range, startIndex, endIndex: items.length - 1 };
  };
  const keyAt = useCallback((index: number) => items[index]?.key ?? "", [items]);
  const options: VirtualizerOptions<HTMLElement, HTMLElement> = {
    count: items.length,
    getItemKey: keyAt,
    getScrollElement: () => scroller.current,
    estimateSize: () => estimate,
    overscan: OVERSCAN,
    rangeExtractor(range) {
      const pinned = [pinnedKey, focused].map((key) => (key ? items.findIndex((item) => item.key === key) : -1));
      const indexes = new Set([...defaultRangeExtractor(atEnd ? lastScreen(range) : range), ...pinned]);
      return [...indexes].filter((index) => index >= 0).sort((one, other) => one - other);
    },
    // "end" holds the reading position as rows are added above. The threshold turns off its own following.
    anchorTo: atEnd === false ? "end" : "start",
    scrollEndThreshold: -1,
    observeElementRect,
    observeElementOffset,
    scrollToFn: elementScroll,
    onChange: () => redraw(),
  };
  const [list] = useState(() => new Virtualizer(options));
  list.setOptions(options);
  // A row that was the last one during this scroll may still be getting the end of its stream.
  const [wereLast] = useState(() => new Set<unknown>());
  if (!list.isScrolling) wereLast.clear();
  wereLast.add(items.at(-1)?.key);
  list.shouldAdjustScrollPositionOnItemSizeChange = ({ key, start, end }) => {
    const top = list.scrollOffset ?? 0;
    if (atEnd || start >= top) return false;
    // A row that is partly in sight grows at its end, unless it is being drawn as the person scrolls up into it.
    return end <= top || !list.itemSizeCache.has(key) || (list.scrollDirection === "backward" && !wereLast.has(key));
  };
  useLayoutEffect(() => list._didMount(), []);
  useLayoutEffect(() => list._willUpdate());

  const drawn = list.getVirtualItems();
  const atStart = items.length === 0 || drawn[0]?.index === 0;
  useEffect(() => {
    if (atStart) props.onStart?.();
  }, [atStart, props.onStart]);

  // Rows stay in the flow, with margins for those left out, so one that grows never overlaps the next.
  return (
    <div role="list" class="virtual" style={{ paddingBottom: `${list.getTotalSize() - (drawn.at(-1)?.end ?? 0)}px` }}>
      {drawn.map(({ index, start }, place) => {
        const item = items[index] as Item;
        return (
          <div
            key={item.key}
            role="listitem"
            aria-posinset={index + 1}
            aria-setsize={items.length}
            tabIndex={-1}
            data-index={index}
            data-key={item.key}
            ref={list.measureElement}
            style={{ marginTop: `${start - (drawn[place - 1]?.end ?? 0)}px` }}
            onFocusIn={() => setFocused(item.key)}
          >
            {props.children(item)}
          </div>
        );
      })}
    </div>
  );
}
