import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { sliceWhole } from "../../src/protocol/clip.ts";
import { asOnScreen } from "../terminal-text.ts";
import { useNow } from "./use-now.ts";

// Laying out all of a flood, as often as it arrives, takes the whole window's time and stalls typing.
const LIVE_CHARACTERS = 3000;
const REDRAW_MS = 250;

export function CommandOutput({ text, running }: { text: string; running: boolean }): VNode {
  return <div class="tail">{running ? <LiveEnd text={text} /> : <pre>{asOnScreen(text)}</pre>}</div>;
}

function LiveEnd({ text }: { text: string }): VNode {
  const tick = useNow(REDRAW_MS);
  // oxlint-disable-next-line react-hooks/exhaustive-deps -- new text waits for the next tick
  const shown = useMemo(() => asOnScreen(endOf(text)), [tick]);
  return <pre>{shown}</pre>;
}

function endOf(text: string): string {
  return text.length <= LIVE_CHARACTERS ? text : `…${sliceWhole(text, text.length - LIVE_CHARACTERS)}`;
}
