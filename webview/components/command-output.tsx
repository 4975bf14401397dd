import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { sliceWhole } from "../../src/base/text.ts";
import { renderTerminalText } from "../terminal-text.ts";

/** How much of a growing output is rendered. Laying out all of it at every update would stall typing. */
const LIVE_CHARACTERS = 3000;

/** What a program printed, in its colours. */
export function TerminalText({ text }: { text: string }): ComponentChildren {
  return useMemo(
    () =>
      renderTerminalText(text).map((run) =>
        run.classes ? <span class={`ansi ${run.classes}`}>{run.text}</span> : run.text,
      ),
    [text],
  );
}

/** The end of an output that is still growing. */
export function tailOf(text: string): string {
  if (text.length <= LIVE_CHARACTERS) return text;
  const end = sliceWhole(text, text.length - LIVE_CHARACTERS);
  // From the start of a line, so as not to begin inside a colour code.
  return `…${end.slice(Math.max(0, end.slice(0, 200).indexOf("\n")))}`;
}

export function CommandOutput({ text, running }: { text: string; running: boolean }): VNode {
  return (
    <div class="tail" role="group" aria-label="Terminal" tabIndex={0}>
      <pre>
        <TerminalText text={running ? tailOf(text) : text} />
      </pre>
    </div>
  );
}
