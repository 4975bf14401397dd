import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { revealHidden } from "../../src/base/reveal.ts";
import type { FileChange } from "../../src/protocol/app/changes.ts";
import { lastSegment } from "../format.ts";
import { type DiffLine, diffLines } from "../state/diff-lines.ts";
import { ShowMore } from "./controls.tsx";

function drawLine({ kind, text, number, changed }: DiffLine): VNode {
  return (
    <div class={kind === "remark" ? "muted" : kind} data-line={number}>
      {changed ? [text.slice(0, changed[0]), <mark>{text.slice(...changed)}</mark>, text.slice(changed[1])] : text}
    </div>
  );
}

/** Unified hunks. `text` has its hidden characters spelled out already. */
export function Diff({ text }: { text: string }): VNode {
  return useMemo(() => {
    const lines = diffLines(text);
    const digits = String(lines.findLast(({ number }) => number)?.number ?? 0).length;
    return (
      <div class="diff numbered mono" style={{ "--digits": digits }} role="group" aria-label="Diff">
        {lines.map(drawLine)}
      </div>
    );
  }, [text]);
}

/** What one call did, or would have done. */
export function CallDiffs({ changes }: { changes: FileChange[] }): VNode {
  return (
    <div class="call-diffs" tabIndex={0}>
      <ShowMore of={changes} first={3}>
        {({ path, diff, partial }) => (
          <div key={path}>
            {changes.length > 1 && (
              <pre class="muted" title={revealHidden(path)}>
                {revealHidden(lastSegment(path))}
              </pre>
            )}
            {diff !== "" && <Diff text={revealHidden(diff.replaceAll("\r\n", "\n"))} />}
            {partial && <p class="muted">The rest is in the review.</p>}
          </div>
        )}
      </ShowMore>
    </div>
  );
}
