import type { VNode } from "preact";
import type { Approval } from "../../src/protocol/app/approvals.ts";
import { belongsToNoCall, countWaiting, describeApproval, userQuestionIn } from "../../src/protocol/app/questions.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { Approvals } from "./approvals.tsx";
import { Terminate } from "./cell-card.tsx";
import { Stopwatch, useNow } from "./clock.tsx";
import { useSidebar } from "./context.ts";
import { Icon, ShowMore } from "./controls.tsx";

/** The last line of the thread, which screen readers announce as it changes. */
export function Activity({ thread }: { thread: OpenThread }): VNode {
  const loading = !thread.summary.value && !thread.failure.value;
  const working = thread.runningTurn.value && thread.questions.value.length === 0;
  const [asking] = thread.questions.value;
  const last = thread.timeline.value.rows.value.at(-1);
  return (
    <div class="activity" role="status">
      {(loading || working) && (
        <>
          <Icon name="loading" />
          {loading ? "Opening…" : <Working thread={thread} />}
        </>
      )}
      <span class="sr-only">
        {asking ? describeApproval(asking).title : last && "endedTurn" in last && `The turn is over.`}
      </span>
    </div>
  );
}

/** The times are hidden from screen readers, which would announce each second. */
function Working({ thread }: { thread: OpenThread }): VNode {
  const sidebar = useSidebar();
  const [turn, silentSinceMs] = [thread.runningTurn.value, thread.silentSinceMs.value];
  const wait = thread.timeline.value.wait.value;
  if (wait && wait.turnId === turn?.id && silentSinceMs === null && thread.cellDraft.value === null)
    return <Waiting why={wait.why} retryAtMs={wait.retryAtMs} />;
  if (!turn || silentSinceMs === null) {
    return (
      <>
        <span>Working…</span>
        <span aria-hidden="true">{turn?.startedAtMs && <Stopwatch since={turn.startedAtMs} />}</span>
      </>
    );
  }
  const resend = (): void =>
    sidebar.attempt(sidebar.client.request("turn/resend", { threadId: thread.id, turnId: turn.id }));
  return (
    <span>
      Nothing has come from the model
      <span aria-hidden="true">
        {" for "}
        <Stopwatch since={silentSinceMs} />
      </span>
      . It may be thinking, or stuck.{" "}
      {!thread.isAgent && (
        <button type="button" class="link" title="Drop the request and send it again" onClick={resend}>
          Retry
        </button>
      )}
    </span>
  );
}

function Waiting({ why, retryAtMs }: { why: string; retryAtMs: number | undefined }): VNode {
  useNow(retryAtMs === undefined ? null : 500);
  const seconds = Math.ceil(((retryAtMs ?? 0) - Date.now()) / 1000);
  return (
    <span>
      {why}
      {retryAtMs !== undefined && (
        <>
          {" Trying again"}
          <span aria-hidden="true">{seconds > 0 ? ` in ${seconds} s.` : "…"}</span>
        </>
      )}
    </span>
  );
}

interface PendingBarProps {
  thread: OpenThread;
  /** Scrolls to a row and puts the focus there. */
  reveal: (key: string) => void;
}

/** A bar that stays visible at any scroll position. It lists pending approvals, and cells that no turn waits for. */
export function PendingBar({ thread, reveal }: PendingBarProps): VNode | null {
  const { runningCells, rows } = thread.timeline.value;
  // No card shows these.
  const cardless = thread.questions.value.filter(belongsToNoCall);
  const oldest = thread.questions.value.find((approval) => !cardless.includes(approval));
  const cells = runningCells.value
    .filter(({ turnId, cell }) => turnId !== thread.runningTurn.value?.id && cell.id !== rows.value.at(-1)?.key)
    .map(({ cell }) => cell);
  const asking = new Set(thread.questions.value.map(({ cellId }) => cellId));
  if (!oldest && cardless.length === 0 && cells.length === 0) return null;
  return (
    <section class="docked outstanding" aria-label="Running and waiting">
      <Approvals thread={thread} approvals={cardless} />
      {oldest && <PendingApprovals thread={thread} oldest={oldest} reveal={reveal} />}
      <ShowMore of={cells} first={3}>
        {({ id, cellId, startedAtMs }) => (
          <div key={id}>
            <button type="button" class="line" title="Show this cell" onClick={() => reveal(id)}>
              <Icon {...(asking.has(cellId) ? { name: "shield", tone: "warning" } : { name: "loading" })} />
              <span class="ellipsis grow">
                Cell {cellId} is {asking.has(cellId) ? "waiting" : "running"}
              </span>
              <span class="aside">
                <Stopwatch since={startedAtMs} />
              </span>
            </button>
            <Terminate thread={thread} cellId={cellId} label={`Terminate Cell ${cellId}`} />
          </div>
        )}
      </ShowMore>
    </section>
  );
}

function PendingApprovals({ thread, oldest, reveal }: PendingBarProps & { oldest: Approval }): VNode {
  const sidebar = useSidebar();
  const openDialog = (): void => sidebar.post({ type: "review", requestId: oldest.requestId });
  const isOurs = thread.approvals.value.includes(oldest);
  const show = (): void => {
    const key = thread.timeline.value.rowOf(oldest);
    if (key) reveal(key);
    else if (isOurs) openDialog();
  };
  return (
    <div>
      <button type="button" class="line" title="Show the question" onClick={show}>
        <Icon name={userQuestionIn(oldest) ? "comment-discussion" : "shield"} tone="warning" />
        <span class="ellipsis grow">Waiting for {countWaiting(thread.questions.value)}</span>
      </button>
      {isOurs && (
        <button type="button" class="link" title="Answer in a dialog" onClick={openDialog}>
          Answer
        </button>
      )}
    </div>
  );
}
