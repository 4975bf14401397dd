import type { VNode } from "preact";
import { count, formatDuration, formatNumber } from "../../src/base/text.ts";
import { type CellItem, RUN_BY } from "../../src/protocol/app/items.ts";
import { userQuestionIn, withoutAdvice } from "../../src/protocol/app/questions.ts";
import type { CellId, TurnId } from "../../src/protocol/ids.ts";
import { type CallSummary, isHeld } from "../state/cell-calls.ts";
import { describeChanged, type Totals } from "../state/changes.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { Agents } from "./agents.tsx";
import { Approvals } from "./approvals.tsx";
import { CellOutput, TruncatedOutputs } from "./cell-output.tsx";
import { AgentChanges, CallChanges, useTotals } from "./changes.tsx";
import { Stopwatch } from "./clock.tsx";
import { Code } from "./code.tsx";
import { useSidebar } from "./context.ts";
import { Icon, IconButton, Twistie } from "./controls.tsx";
import { NestedCalls } from "./nested-calls.tsx";

const SOURCE_LINES = 8;
/** Matches the position in the host's error message, which is followed by the source line. */
const ERROR_POSITION = /^ {2}at line (\d+), column \d+.*\n {2}\1 \|/m;

const STATES = {
  inProgress: { name: "loading", tone: "", words: "Running" },
  waiting: { name: "shield", tone: "warning", words: "Needs approval" },
  asking: { name: "comment-discussion", tone: "warning", words: "Needs an answer" },
  completed: { name: "check", tone: "success", words: "Completed" },
  failed: { name: "error", tone: "error", words: "Failed" },
  terminated: { name: "stop-circle", tone: "muted", words: "Terminated" },
  lost: { name: "debug-disconnect", tone: "warning", words: "Lost" },
};

interface CellCardProps {
  thread: OpenThread;
  cell: CellItem;
  turnId: TurnId | null;
  /** The person has sent a message since, so the card starts out as one line. */
  past: boolean;
}

export function CellCard({ thread, cell, turnId, past }: CellCardProps): VNode {
  const { cellId } = cell;
  const running = cell.status === "inProgress";
  // A process that the cell left running can ask for a host after the cell has ended.
  const approvals = thread.questions.value.filter((approval) => approval.cellId === cellId);
  const calls = thread.timeline.value.callsOf(cellId).summary.value;
  // Its commands may wait behind a question that another cell's command raised, such as Save and Run.
  const isHeldUp = thread.questions.value.length > 0 && calls.running.length > 0 && calls.running.every(isHeld);
  const asking = approvals.length > 0 || (running && isHeldUp);
  const expanded = thread.expanded(cell.id);
  const open = expanded.value ?? (running || asking || !past);
  const stale = cell.generation < (thread.session.value?.generation ?? 1);

  const waiting = approvals.length > 0 && approvals.every(userQuestionIn) ? "asking" : "waiting";
  const { name, tone, words } = STATES[running && asking ? waiting : cell.status];
  const changed = useTotals({ thread, scope: { type: "cell", cellId } }, open ? [] : calls.all);
  const facts = [
    ...(open ? [] : describeWork(calls, changed)),
    ...(cell.durationMs === null ? [] : [formatDuration(cell.durationMs)]),
  ];
  // A collapsed card has little room, so the check mark stands in for "Completed".
  const brief = !open && cell.status === "completed";
  return (
    <article class={stale ? "card stale" : "card"} aria-label={`Cell ${cellId}`}>
      <div class="card-head">
        <button type="button" class="line" aria-expanded={open} onClick={() => (expanded.value = !open)}>
          <Icon name={name} tone={tone} />
          <strong>Cell {cellId}</strong>{" "}
          <span class="ellipsis grow muted" title={facts.join(" · ")}>
            {brief && <span class="sr-only">{words} </span>}
            {(brief ? facts : [words, ...facts]).join(" · ")}{" "}
            {running && !asking && <Stopwatch since={cell.startedAtMs} />}
            {cell.author !== "model" && <span class="when-wide"> · {RUN_BY[cell.author]}</span>}
          </span>
          {stale && (
            <span
              class="tag"
              title={`It ran in generation ${cell.generation}, which has ended. Its id is no longer valid.`}
            >
              stale
            </span>
          )}
          {!running && <Twistie open={open} />}
        </button>
        {running && !asking && !cell.handedBack && <HandBack thread={thread} turnId={turnId} />}
        {running && <Terminate thread={thread} cellId={cellId} label="Terminate" />}
      </div>
      {open && (
        <>
          <Source thread={thread} cell={cell} />
          <NestedCalls thread={thread} cell={cell} calls={calls} />
          <Agents thread={thread} list={calls.agents} cell={cell.id} />
          <CellOutput thread={thread} cell={cell} />
          {cell.error && <CellError error={cell.error} failed={cell.status === "failed"} />}
          <TruncatedOutputs thread={thread} cuts={cell.cuts} />
          <CellChanges thread={thread} cellId={cellId} calls={calls} />
        </>
      )}
      <Approvals thread={thread} approvals={approvals} />
    </article>
  );
}

function CellChanges({
  thread,
  cellId,
  calls,
}: {
  thread: OpenThread;
  cellId: CellId;
  calls: CallSummary;
}): VNode | null {
  // The review knows only the person's cells. An agent's changes are listed together, under its transcript.
  if (thread.isAgent) return null;
  const scope = { type: "cell", cellId } as const;
  if (calls.agents.calls.length > 0) return <AgentChanges thread={thread} scope={scope} />;
  return <CallChanges thread={thread} scope={scope} calls={calls.all} />;
}

function describeWork({ agents, all, unsuccessful }: CallSummary, changed: Totals | null): string[] {
  const failed = new Map(agents.counts).get("failed");
  return [
    agents.calls.length > 0 &&
      count(agents.calls.length, "agent") + (failed ? ` (${formatNumber(failed)} failed)` : ""),
    all.length > 0 && count(all.length, "call"),
    unsuccessful.length > 0 && `${formatNumber(unsuccessful.length)} unsuccessful`,
    changed !== null && agents.calls.length === 0 && describeChanged(changed),
  ].filter((fact) => fact !== false);
}

/** A button that stops the model waiting for a cell or command, and leaves that running. Shown during its turn. */
export function HandBack({ thread, turnId }: { thread: OpenThread; turnId: TurnId | null }): VNode | null {
  const sidebar = useSidebar();
  if (turnId !== thread.runningTurn.value?.id || thread.readOnly.value) return null;
  return (
    <button
      type="button"
      class="flat"
      aria-label="Hand Back"
      title="Hand back to the model now, and leave this running"
      onClick={() => sidebar.attempt(sidebar.client.request("turn/handBack", { threadId: thread.id, turnId }))}
    >
      <Icon name="debug-step-out" />
      <span class="when-wide">Hand Back</span>
    </button>
  );
}

export function Terminate({
  thread,
  cellId,
  label,
}: {
  thread: OpenThread;
  cellId: CellId;
  label: string;
}): VNode | null {
  const sidebar = useSidebar();
  if (thread.isAgent) return null;
  const terminate = (): void =>
    sidebar.attempt(sidebar.client.request("cell/terminate", { threadId: thread.id, cellId }));
  return (
    <button type="button" class="flat" aria-label={label} title="Terminate this cell" onClick={terminate}>
      <Icon name="stop-circle" tone="error" />
      <span class="when-wide">Terminate</span>
    </button>
  );
}

function Source({ thread, cell }: { thread: OpenThread; cell: CellItem }): VNode {
  const sidebar = useSidebar();
  const cwd = thread.summary.value?.cwd;
  const faultyLine = Number(ERROR_POSITION.exec(cell.error ?? "")?.[1]) || undefined;
  return (
    <Code
      source={cell.source}
      language="js"
      numbered
      foldAfter={SOURCE_LINES}
      expanded={thread.expanded(`source of ${cell.id}`)}
      focusLine={faultyLine}
      faulty={faultyLine !== undefined}
    >
      <IconButton icon="edit" label="Edit and Run Again" onClick={() => sidebar.editCell(thread.root, cell.source)} />
      {cell.status === "completed" && cwd && sidebar.editor.value.trusted && (
        <IconButton
          icon="save"
          label="Save as Tool"
          onClick={() => sidebar.attempt(sidebar.link.ask("saveAsTool", { cwd, source: cell.source }))}
        />
      )}
    </Code>
  );
}

/** A cell's error. Its later paragraphs tell the model what the card already shows, so they are muted or left out. */
function CellError({ error, failed }: { error: string; failed: boolean }): VNode {
  // A denial is no fault in the source, so it needs no line and column.
  const denial = /^Error: (Denied: .*)/.exec(error)?.[1];
  if (denial || !failed) return <p class="ending muted">{withoutAdvice(denial ?? error.split("\n\n", 1).join())}</p>;
  const text = withoutAdvice(error);
  const notesStart = text.indexOf("\n\n", ERROR_POSITION.exec(text)?.index ?? text.length);
  return (
    <pre class="output ending muted" role="group" aria-label="Error" tabIndex={0}>
      <span class="error">{notesStart === -1 ? text : text.slice(0, notesStart)}</span>
      {notesStart !== -1 && text.slice(notesStart)}
    </pre>
  );
}

/** The cell that the model is writing, at its newest lines. */
export function CellDraft({ thread }: { thread: OpenThread }): VNode | null {
  const source = thread.cellDraft.value;
  if (!source) return null;
  return (
    <article class="card draft" aria-label="Cell being written">
      <div class="card-head">
        <Icon name="edit" tone="muted" />
        <span class="muted">Writing a cell…</span>
      </div>
      <Code source={source} language="js" numbered foldAfter={SOURCE_LINES} focusLine={Infinity} />
    </article>
  );
}
