import type { VNode } from "preact";
import type { FileChange } from "../../src/protocol/changes.ts";
import { revealHidden } from "../../src/protocol/questions.ts";
import { lastSegment } from "../format.ts";
import { Some } from "./controls.tsx";

const LOOKS: Record<string, string> = { "+": "inserted", "-": "removed", "@": "muted", "\\": "muted" };

/** Unified hunks. `text` has its hidden characters spelled out already. */
export function Diff({ text }: { text: string }): VNode {
  return (
    <div class="diff mono" role="group" aria-label="Diff" tabIndex={0}>
      {text
        .trimEnd()
        .split("\n")
        .map((line, index) => (
          <div key={index} class={LOOKS[line.charAt(0)]}>
            {line}
          </div>
        ))}
    </div>
  );
}

/** What one call did, or would have done. */
export function CallDiffs({ changes }: { changes: FileChange[] }): VNode {
  return (
    <div class="call-diffs">
      <Some of={changes} first={3}>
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
      </Some>
    </div>
  );
}
