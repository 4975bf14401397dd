import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { sliceWhole } from "../../src/base/text.ts";
import { asOnScreen } from "../terminal-text.ts";

/** Laying out all of a flood, as often as it arrives, takes the whole window's time and stalls typing. */
const LIVE_CHARACTERS = 3000;

/** What a program printed, in its colours. */
export function TerminalText({ text }: { text: string }): ComponentChildren {
  return useMemo(
    () => asOnScreen(text).map((run) => (run.look ? <span class={`ansi ${run.look}`}>{run.text}</span> : run.text)),
    [text],
  );
}

/** As much of the end of an output as can be drawn while it grows. */
export function endOf(text: string): string {
  if (text.length <= LIVE_CHARACTERS) return text;
  const end = sliceWhole(text, text.length - LIVE_CHARACTERS);
  // From the start of a line, so as not to begin inside a colour code.
  return `…${end.slice(Math.max(0, end.slice(0, 200).indexOf("\n")))}`;
}

export function CommandOutput({ text, running }: { text: string; running: boolean }): VNode {
  return (
    <div class="tail" role="group" aria-label="Terminal" tabIndex={0}>
      <pre>
        <TerminalText text={running ? endOf(text) : text} />
      </pre>
    </div>
  );
}
