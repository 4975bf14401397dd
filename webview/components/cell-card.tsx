import type { VNode } from "preact";
import { withoutAdvice } from "../../src/protocol/advice.ts";
import type { Content } from "../../src/protocol/content.ts";
import type { CellItem } from "../../src/protocol/items.ts";
import { duration } from "../format.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { withoutTerminalCodes } from "../terminal-text.ts";
import { Approvals } from "./approvals.tsx";
import { NestedCalls } from "./calls.tsx";
import { CallChanges } from "./changes.tsx";
import { Code } from "./code.tsx";
import { useSidebar } from "./context.ts";
import { Icon } from "./controls.tsx";
import { useNow } from "./use-now.ts";

const STATES = {
  inProgress: { name: "loading", tone: "", words: "Running" },
  waiting: { name: "shield", tone: "warning", words: "Needs approval" },
  completed: { name: "check", tone: "success", words: "Completed" },
  failed: { name: "error", tone: "error", words: "Failed" },
  terminated: { name: "stop-circle", tone: "muted", words: "Terminated" },
  lost: { name: "debug-disconnect", tone: "warning", words: "Lost" },
};

export function CellCard({ thread, cell }: { thread: OpenThread; cell: CellItem }): VNode {
  const sidebar = useSidebar();
  const { cellId } = cell;
  const running = cell.status === "inProgress";
  // A process that the cell left running can ask for a host after the cell has ended.
  const approvals = thread.approvals.value.filter((approval) => approval.cellId === cellId);
  const { name, tone, words } = STATES[running && approvals.length > 0 ? "waiting" : cell.status];
  const terminate = (): void =>
    sidebar.attempt(sidebar.client.request("cell/terminate", { threadId: thread.id, cellId }));
  return (
    <article class="card" aria-label={`Cell ${cellId}`}>
      <div class="card-head">
        <Icon name={name} tone={tone} />
        <h2>Cell {cellId}</h2>
        <span class="facts grow">
          <span>{words}</span>{" "}
          {running
            ? approvals.length === 0 && <Stopwatch since={cell.startedAtMs} />
            : cell.durationMs !== null && <span>{duration(cell.durationMs)}</span>}{" "}
          {cell.author === "user" && <span class="when-wide">run by you</span>}
        </span>
        {running && (
          <button type="button" class="flat" aria-label="Terminate" title="Terminate this cell" onClick={terminate}>
            <Icon name="stop-circle" tone="error" />
            <span class="when-wide">Terminate</span>
          </button>
        )}
      </div>
      <Code source={cell.source} language="ts" foldAfter={12} />
      <NestedCalls calls={thread.timeline.value.callsOf(cellId)} approvals={approvals} />
      {cell.output.some((piece) => piece.type !== "text" || piece.text !== "") && <Output output={cell.output} />}
      {cell.error && <Ending error={cell.error} failed={cell.status === "failed"} />}
      <CallChanges
        thread={thread}
        scope={{ type: "cell", cellId }}
        calls={thread.timeline.value.callsOf(cellId).summary.value.completed}
      />
      <Approvals thread={thread} approvals={approvals} />
    </article>
  );
}

/** The model is also told what became of each call and of the session, which the card and a notice already show. */
function Ending({ error, failed }: { error: string; failed: boolean }): VNode {
  // A denial is no fault in the source, so it needs no line and column.
  const denial = /^Error: (Denied: .*)/.exec(error)?.[1];
  if (denial) return <p class="output muted">{withoutAdvice(denial)}</p>;
  if (failed) return <pre class="output error">{withoutAdvice(error)}</pre>;
  return <p class="output muted">{error.split("\n\n", 1)}</p>;
}

function Stopwatch({ since }: { since: number }): VNode {
  return <span>{duration(useNow(100) - since)}</span>;
}

function Output({ output }: { output: Content[] }): VNode {
  // Neighbouring texts become one node, since a cell may print thousands.
  const pieces: (string | VNode)[] = [];
  for (const piece of output) {
    if (piece.type === "image") pieces.push(<img src={piece.url} alt="Printed by the cell" />);
    else if (piece.type === "audio") pieces.push(<audio src={piece.url} controls />);
    else if (typeof pieces.at(-1) === "string")
      pieces.push(`${pieces.pop() as string}\n${withoutTerminalCodes(piece.text)}`);
    else pieces.push(withoutTerminalCodes(piece.text));
  }
  return (
    <pre class="output" role="group" aria-label="Output">
      {pieces}
    </pre>
  );
}
