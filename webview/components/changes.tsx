import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { revealHidden } from "../../src/base/reveal.ts";
import { count, formatNumber } from "../../src/base/text.ts";
import type { ReviewFile, ReviewScope } from "../../src/protocol/app/changes.ts";
import type { CallItem } from "../../src/protocol/app/items.ts";
import type { AppResult } from "../../src/protocol/app/methods.ts";
import type { TurnId } from "../../src/protocol/ids.ts";
import { changedBy, splitPath, type Totals, totalsOf } from "../state/changes.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { Icon, IconButton, ShowMore } from "./controls.tsx";

const THREAD: ReviewScope = { type: "thread" };
const FIRST_FILES = 50;

const KINDS = {
  add: { name: "diff-added", tone: "added", label: "Added" },
  delete: { name: "diff-removed", tone: "deleted", label: "Deleted" },
  update: { name: "diff-modified", tone: "modified", label: "Modified" },
};

interface ScopeProps {
  thread: OpenThread;
  scope: ReviewScope;
}

type Act = (action: "open" | "keep" | "undo", paths?: string[]) => void;

function useActions({ thread, scope }: ScopeProps): Act {
  const sidebar = useSidebar();
  return (action, paths) =>
    sidebar.post({ type: "changes", request: { action, selection: { threadId: thread.id, scope, paths } } });
}

/** The minimum time between two requests for the list of files, however fast a cell writes. */
const THROTTLE_MS = 250;

/** A review's files, listed again after every edit, keep and undo, and whenever the workspace's files change. */
function useReview(thread: OpenThread, scope: ReviewScope): AppResult<"changes/list"> | null {
  const sidebar = useSidebar();
  const review = useSignal<AppResult<"changes/list"> | null>(null);
  useEffect(() => {
    let [stale, listing, mounted] = [false, false, true];
    async function list(): Promise<void> {
      listing = true;
      try {
        while (stale && mounted) {
          stale = false;
          review.value = await sidebar.client.request("changes/list", { threadId: thread.id, scope });
          await new Promise((resolve) => setTimeout(resolve, THROTTLE_MS));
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

const isPending = ({ status }: ReviewFile): boolean => status === "pending";

function LineCounts({ added, removed }: Pick<Totals, "added" | "removed">): VNode {
  return (
    <span class="aside lines">
      {added > 0 && <span class="added">+{formatNumber(added)}</span>}{" "}
      {removed > 0 && <span class="deleted">−{formatNumber(removed)}</span>}
    </span>
  );
}

function FileRow({ file, cwd, act }: { file: ReviewFile; cwd: string; act: Act }): VNode {
  const { name, folder } = splitPath(revealHidden(file.path), cwd);
  const opener = useRef<HTMLButtonElement>(null);
  // The pressed button is about to be removed, so the focus moves to the row first.
  const decide = (action: "keep" | "undo"): void => {
    opener.current?.focus();
    act(action, [file.path]);
  };
  return (
    <li class={`file ${file.status}`}>
      <button
        type="button"
        class="line"
        ref={opener}
        title={revealHidden(file.path)}
        onClick={() => act("open", [file.path])}
      >
        <Icon {...KINDS[file.kind]} />
        <span class="ellipsis grow">
          <span class="name">{name}</span> <span class="aside">{folder}</span>
        </span>
        {file.status !== "undone" && file.outOfDate && (
          <Icon name="warning" tone="warning" label="Out of date: the file has changed since" />
        )}
        {file.status !== "undone" && file.unsaved && (
          <Icon name="circle-filled" tone="muted" label="Changed in the editor, not saved" />
        )}
        {isPending(file) ? <LineCounts {...file} /> : <span class="aside">{file.status}</span>}
      </button>
      {isPending(file) && <IconButton icon="check" label={`Keep ${name}`} onClick={() => decide("keep")} />}
      {file.status !== "undone" && <IconButton icon="discard" label={`Undo ${name}`} onClick={() => decide("undo")} />}
    </li>
  );
}

function FileList({ thread, files, act }: { thread: OpenThread; files: ReviewFile[]; act: Act }): VNode {
  const cwd = thread.summary.value?.cwd ?? "";
  return (
    <ul class="files" aria-label="Files">
      <ShowMore of={files} first={FIRST_FILES}>
        {(file) => <FileRow key={file.path} file={file} cwd={cwd} act={act} />}
      </ShowMore>
    </ul>
  );
}

function OutsideUndo(): VNode {
  return <p class="remark muted">Commands ran too. What they changed is outside undo.</p>;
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
          <Icon name={open.value ? "chevron-down" : "chevron-right"} tone="twistie" />
          <span>{props.words}</span> <LineCounts {...props.totals} />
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
      {review.notCovered.length > 0 && <OutsideUndo />}
      {review.files.some(isPending) && (
        <div class="actions remark">
          <KeepOrUndoAll act={act} />
        </div>
      )}
    </>
  );
}

/** The changes of a cell, or of a call that the model made directly. */
export function CallChanges({ thread, scope, calls }: ScopeProps & { calls: CallItem[] }): VNode | null {
  const act = useActions({ thread, scope });
  const totals = changedBy(calls);
  if (totals.files === 0) return null;
  return (
    <div class="changes" role="group" aria-label="Changes">
      <Summary thread={thread} scope={scope} totals={totals} words={`${count(totals.files, "file")} changed`} act={act}>
        <ScopeFiles thread={thread} scope={scope} />
      </Summary>
    </div>
  );
}

function PendingFiles({ thread }: { thread: OpenThread }): VNode | null {
  const act = useActions({ thread, scope: THREAD });
  const review = useReview(thread, THREAD);
  const pending = review?.files.filter(isPending) ?? [];
  if (!review || pending.length === 0) return null;
  const stale = pending.filter(({ outOfDate }) => outOfDate).length;
  return (
    <section class="changes docked" aria-label="Changes to review">
      <Summary
        thread={thread}
        scope={THREAD}
        totals={totalsOf(pending)}
        words={count(pending.length, "file")}
        act={act}
        buttons={<KeepOrUndoAll act={act} />}
      >
        <FileList thread={thread} files={review.files} act={act} />
      </Summary>
      {stale > 0 && <p class="remark warning">Out of date: {count(stale, "file")} changed since.</p>}
      {review.notCovered.length > 0 && <OutsideUndo />}
    </section>
  );
}

/** The thread's changes that wait for a decision, above the composer. */
export function PendingChanges({ thread }: { thread: OpenThread }): VNode | null {
  return thread.changes.value.pendingFiles > 0 ? <PendingFiles thread={thread} /> : null;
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
