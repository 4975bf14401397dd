import { type Signal, useSignal } from "@preact/signals";
import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";

/** How close to the end, in pixels, still counts as being there. */
const NEAR_END = 2;

/**
 * Keeps a scroller at its end while its content grows, until the person scrolls up, and again once they are back.
 * The content needs a parent of its own inside the scroller.
 */
export function useStickToEnd(
  scrollerRef: RefObject<HTMLElement | null>,
  contentRef: RefObject<HTMLElement | null>,
): Signal<boolean> {
  const following = useSignal(true);
  useLayoutEffect(() => {
    const [scroller, content] = [scrollerRef.current, contentRef.current] as [HTMLElement, HTMLElement];
    let last = { top: 0, bottom: 0, height: 0 };
    let opened: Element | null = null;
    const measure = (): typeof last => {
      const top = scroller.scrollTop;
      return { top, bottom: top + scroller.clientHeight, height: content.offsetHeight };
    };

    function update(): void {
      if (scroller.clientHeight === 0) return;
      const now = measure();
      // Compare with the previous height, which is the one that the person saw. A fast stream has already grown past it.
      if (now.top > last.top && now.bottom >= last.height - NEAR_END) following.value = true;
      else if (now.bottom >= now.height - NEAR_END) following.value = true;
      else if (now.top < last.top && now.bottom < last.bottom) following.value = false;
      // The minimum height stops shrinking content from scrolling the view up, so any upward scroll is the person's.
      (content.parentElement as HTMLElement).style.minHeight = `${now.height}px`;
      if (following.value) {
        scroller.scrollTop = scroller.scrollHeight;
        const hidden = opened ? scroller.getBoundingClientRect().top - opened.getBoundingClientRect().top : 0;
        if (hidden > 0 && opened?.isConnected) {
          scroller.scrollTop -= hidden;
          following.value = false;
        }
      }
      last = measure();
    }

    /** What the person has just opened must not be pushed out of sight. */
    function noteOpening({ target }: Event): void {
      opened = (target as Element).closest("[aria-expanded=false]");
      requestAnimationFrame(() => setTimeout(() => (opened = null)));
    }

    const observer = new ResizeObserver(update);
    for (const element of [scroller, content]) observer.observe(element);
    scroller.addEventListener("scroll", update);
    scroller.addEventListener("click", noteOpening, { capture: true });
    const stop = following.subscribe((on) => {
      if (on) scroller.scrollTop = scroller.scrollHeight;
    });
    return () => {
      observer.disconnect();
      stop();
    };
  }, []);
  return following;
}
