import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { count } from "../../src/base/text.ts";
import type { ChangeList, ReviewScope } from "../../src/protocol/app/changes.ts";
import type { CallItem } from "../../src/protocol/app/items.ts";
import { isPending } from "../../src/protocol/app/review-rows.ts";
import type { TurnId } from "../../src/protocol/ids.ts";
import { changedBy, describeChanged, type Totals, totalsOfRows } from "../state/changes.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { type Act, type ScopeProps, useActions } from "./change-actions.ts";
import { FileList, LineCounts, NotCoveredPaths } from "./changed-files.tsx";
import { useSidebar } from "./context.ts";
import { Icon, IconButton, Twistie } from "./controls.tsx";

const THREAD: ReviewScope = { type: "thread" };

/** The minimum time between two requests for the list of files, however fast a cell writes. */
const THROTTLE_MS = 250;
/** A long list is asked for less often, so that listing takes at most a fifth of the time. */
const REST_FACTOR = 4;
/** An answer is also slow when the owner is busy with other work, and that must not leave a count stale for long. */
const MAX_REST_MS = 3000;

/**
 * A review's files, listed again after every edit, keep and undo, and whenever the workspace's files change. With no
 * scope nothing is listed. `onlyTotals` spares the owner from comparing each file with the disk.
 */
function useReview({ root: thread }: OpenThread, scope: ReviewScope | null, onlyTotals = false): ChangeList | null {
  const sidebar = useSidebar();
  const review = useSignal<ChangeList | null>(null);
  useEffect(() => {
    if (!scope) return undefined;
    const request = { threadId: thread.id, scope, checked: onlyTotals ? [] : undefined };
    let [stale, listing, mounted] = [false, false, true];
    async function list(): Promise<void> {
      listing = true;
      try {
        while (stale && mounted) {
          stale = false;
          const startedAt = performance.now();
          review.value = await sidebar.client.request("changes/list", request);
          const rest = Math.max(THROTTLE_MS, REST_FACTOR * (performance.now() - startedAt));
          await new Promise((resolve) => setTimeout(resolve, Math.min(rest, MAX_REST_MS)));
        }
      } finally {
        listing = false;
      }
    }
    const refresh = (): void => {
      stale = true;
      if (!listing) sidebar.attempt(list());
    };
    const stops = [thread.changes, thread.runningTurn, sidebar.fileChanges].map((cause) => cause.subscribe(refresh));
    return () => {
      mounted = false;
      for (const stop of stops) stop();
    };
  }, [thread, JSON.stringify(scope)]);
  return review.value;
}

/** What some calls have changed, counted as the bar above the composer counts. Null if nothing, or until it is known. */
export function useTotals({ thread, scope }: ScopeProps, calls: readonly CallItem[]): Totals | null {
  const plain = changedBy(calls);
  // The review does not know an agent's cells.
  const review = useReview(thread, plain || thread.isAgent ? null : scope, true);
  const totals = plain ?? (review && totalsOfRows(review.files));
  return totals?.files ? totals : null;
}

/** What the person should know before they decide. */
function Cautions({ review: { files, headMoved } }: { review: ChangeList }): VNode {
  const pending = files.filter(isPending);
  const stale = pending.filter(({ outOfDate }) => outOfDate).length;
  const unattributed = pending.filter((file) => file.unattributed).length;
  return (
    <>
      {stale > 0 && <p class="remark warning">Out of date: {count(stale, "file")} changed again in the same place.</p>}
      {headMoved && <p class="remark warning">Git's HEAD has moved since, so an undo asks first.</p>}
      {unattributed > 0 && (
        <p class="remark muted">Undo All leaves {count(unattributed, "file")} that may be your own work.</p>
      )}
    </>
  );
}

function KeepOrUndoAll({ act }: { act: Act }): VNode {
  return (
    <>
      <button type="button" class="primary small" onClick={() => act("keep")}>
        Keep All
      </button>
      <button type="button" class="secondary small" onClick={() => act("undo")}>
        Undo All
      </button>
    </>
  );
}

/** A line with the totals of some changes. It expands to the list of files, and has a button that opens the diffs. */
function Summary(
  props: ScopeProps & {
    totals: Totals;
    words: string;
    act: Act;
    buttons?: VNode;
    children: ComponentChildren;
  },
): VNode {
  const open = props.thread.expanded(`changes of ${JSON.stringify(props.scope)}`);
  return (
    <>
      <div class="changes-head">
        <button
          type="button"
          class="line"
          aria-expanded={open.value ?? false}
          onClick={() => (open.value = !open.value)}
        >
          <Twistie open={open.value ?? false} />
          <span class="ellipsis">{props.words}</span> <LineCounts {...props.totals} />
        </button>
        <div class="actions">
          <button
            type="button"
            class="flat"
            aria-label="Review"
            title="Review the diffs"
            onClick={() => props.act("open")}
          >
            <Icon name="diff-multiple" />
            <span class={props.buttons ? undefined : "when-wide"}>Review</span>
          </button>
          {props.buttons}
        </div>
      </div>
      {open.value && props.children}
    </>
  );
}

function ScopeFiles({ thread, scope }: ScopeProps): VNode | null {
  const act = useActions({ thread, scope });
  const review = useReview(thread, scope);
  if (!review) return null;
  return (
    <>
      <FileList thread={thread} files={review.files} act={act} />
      <Cautions review={review} />
      {review.files.some(isPending) && (
        <div class="actions remark">
          <KeepOrUndoAll act={act} />
        </div>
      )}
    </>
  );
}

function Changes({ totals, isDocked, ...props }: ScopeProps & { totals: Totals; isDocked?: boolean }): VNode {
  const act = useActions(props);
  return (
    <div class={isDocked ? "changes docked" : "changes"} role="group" aria-label="Changes">
      <Summary {...props} totals={totals} words={describeChanged(totals)} act={act}>
        <ScopeFiles {...props} />
      </Summary>
    </div>
  );
}

/** The changes of a cell, or of a call that the model made directly. */
export function CallChanges({ calls, ...props }: ScopeProps & { calls: CallItem[] }): VNode | null {
  const totals = useTotals(props, calls);
  return totals && <Changes {...props} totals={totals} />;
}

/** The changes of an agent, or of a cell with agents. Their calls are in their own transcripts, so the review is asked. */
export function AgentChanges(props: ScopeProps & { isDocked?: boolean }): VNode | null {
  const files = useReview(props.thread, props.scope, true)?.files ?? [];
  return files.length > 0 ? <Changes {...props} totals={totalsOfRows(files)} /> : null;
}

function PendingFiles({ thread }: { thread: OpenThread }): VNode | null {
  const act = useActions({ thread, scope: THREAD });
  const review = useReview(thread, THREAD);
  const pending = review?.files.filter(isPending) ?? [];
  if (!review || pending.length === 0) return null;
  return (
    <section class="changes docked" aria-label="Changes to review">
      <Summary
        thread={thread}
        scope={THREAD}
        totals={totalsOfRows(pending)}
        words={count(pending.length, "file")}
        act={act}
        buttons={<KeepOrUndoAll act={act} />}
      >
        <FileList thread={thread} files={review.files} act={act} />
        <NotCoveredPaths thread={thread} paths={review.notCovered} />
      </Summary>
      <Cautions review={review} />
    </section>
  );
}

/** Shown while there is an undo to take back, unless the person has closed it since that undo. */
function RedoBar({ thread }: { thread: OpenThread }): VNode | null {
  const sidebar = useSidebar();
  const { redoable = 0 } = thread.changes.value;
  const isHidden = useSignal(false);
  useEffect(() => void (isHidden.value = false), [redoable, isHidden]);
  if (redoable === 0 || isHidden.value) return null;
  const redo = (): void => sidebar.post({ type: "changes", request: { action: "redo", threadId: thread.id } });
  return (
    <section class="docked redo" aria-label="Undone changes">
      <span class="ellipsis grow muted">{count(redoable, "undo")}</span>
      <button type="button" class="flat" title="Take back the latest undo" onClick={redo}>
        <Icon name="redo" />
        Redo
      </button>
      <IconButton icon="close" label="Hide" onClick={() => (isHidden.value = true)} />
    </section>
  );
}

/** The thread's changes that wait for a decision, above the composer. */
export function PendingChanges({ thread }: { thread: OpenThread }): VNode {
  return (
    <>
      <RedoBar key={thread.id} thread={thread} />
      {thread.changes.value.pendingFiles > 0 && <PendingFiles thread={thread} />}
    </>
  );
}

/** The buttons beside a message, which review its turn's changes or restore the files to before it. */
export function TurnActions({
  thread,
  turnId,
  children,
}: {
  thread: OpenThread;
  turnId: TurnId;
  children?: VNode;
}): VNode | null {
  const sidebar = useSidebar();
  const act = useActions({ thread, scope: { type: "turn", turnId } });
  if (thread.changes.value.revision === 0) return children ? <div class="turn-actions">{children}</div> : null;
  const restore = (): void =>
    sidebar.post({ type: "changes", request: { action: "restore", threadId: thread.id, turnId } });
  return (
    <div class="turn-actions">
      {children}
      <IconButton icon="diff-multiple" label="Review This Turn's Changes" onClick={() => act("open")} />
      <IconButton
        icon="discard"
        label="Restore to Here"
        disabled={thread.runningTurn.value !== undefined}
        onClick={restore}
      />
    </div>
  );
}

/** The buttons on the notice of an interrupted edit, shown until that edit is kept or undone. */
export function InterruptedActions({ thread, scope }: ScopeProps & { scope: { type: "item" } }): VNode | null {
  const act = useActions({ thread, scope });
  if (!thread.changes.value.interrupted.some(({ itemId }) => itemId === scope.itemId)) return null;
  return (
    <>
      {(["undo", "keep", "open"] as const).map((action) => (
        <button key={action} type="button" class="link" onClick={() => act(action)}>
          {{ undo: "Undo", keep: "Keep", open: "Review" }[action]}
        </button>
      ))}
    </>
  );
}
