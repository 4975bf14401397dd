import type { ComponentChildren, VNode } from "preact";
import { useRef } from "preact/hooks";
import { count, formatNumber } from "../../src/base/text.ts";
import type { ReviewFile, ReviewScope } from "../../src/protocol/app/changes.ts";
import type { CallItem } from "../../src/protocol/app/items.ts";
import { revealHidden } from "../../src/protocol/app/questions.ts";
import type { TurnId } from "../../src/protocol/ids.ts";
import { changedBy, splitPath, type Totals, totalsOf } from "../state/changes.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { useSidebar } from "./context.ts";
import { Icon, IconButton, Some } from "./controls.tsx";
import { useReview } from "./use-review.ts";

const THREAD: ReviewScope = { type: "thread" };
const FIRST_FILES = 50;

const KINDS = {
  add: { name: "diff-added", tone: "added", label: "Added" },
  delete: { name: "diff-removed", tone: "deleted", label: "Deleted" },
  update: { name: "diff-modified", tone: "modified", label: "Modified" },
};

interface Scoped {
  thread: OpenThread;
  scope: ReviewScope;
}

type Act = (action: "open" | "keep" | "undo", paths?: string[]) => void;

function useActions({ thread, scope }: Scoped): Act {
  const sidebar = useSidebar();
  return (action, paths) =>
    sidebar.post({ type: "changes", request: { action, selection: { threadId: thread.id, scope, paths } } });
}

const isPending = ({ status }: ReviewFile): boolean => status === "pending";

function Lines({ added, removed }: Pick<Totals, "added" | "removed">): VNode {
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
  // The button that was pressed goes away, and must not take the keyboard's place with it.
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
        {isPending(file) ? <Lines {...file} /> : <span class="aside">{file.status}</span>}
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
      <Some of={files} first={FIRST_FILES}>
        {(file) => <FileRow key={file.path} file={file} cwd={cwd} act={act} />}
      </Some>
    </ul>
  );
}

function OutsideUndo(): VNode {
  return <p class="remark muted">Commands ran too. What they changed is outside undo.</p>;
}

function Decide({ act }: { act: Act }): VNode {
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

/** A line that says how much has changed. It opens to the files, and leads to the diffs. */
function Summary(
  props: Scoped & {
    totals: Totals;
    words: string;
    act: Act;
    buttons?: VNode;
    children: ComponentChildren;
  },
): VNode {
  const open = props.thread.choice(`changes of ${JSON.stringify(props.scope)}`);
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
          <span>{props.words}</span> <Lines {...props.totals} />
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

function ScopeFiles({ thread, scope }: Scoped): VNode | null {
  const act = useActions({ thread, scope });
  const review = useReview(thread, scope);
  if (!review) return null;
  return (
    <>
      <FileList thread={thread} files={review.files} act={act} />
      {review.commandsRan && <OutsideUndo />}
      {review.files.some(isPending) && (
        <div class="actions remark">
          <Decide act={act} />
        </div>
      )}
    </>
  );
}

/** The one review of a cell, or of a call that the model made directly. */
export function CallChanges({ thread, scope, calls }: Scoped & { calls: CallItem[] }): VNode | null {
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
        buttons={<Decide act={act} />}
      >
        <FileList thread={thread} files={review.files} act={act} />
      </Summary>
      {stale > 0 && <p class="remark warning">Out of date: {count(stale, "file")} changed since.</p>}
      {review.commandsRan && <OutsideUndo />}
    </section>
  );
}

/** The thread's changes that wait for a decision, above the composer. */
export function PendingChanges({ thread }: { thread: OpenThread }): VNode | null {
  return thread.changes.value.pendingFiles > 0 ? <PendingFiles thread={thread} /> : null;
}

/** Beside a message: the changes of its turn, and the way back to before it. */
export function TurnActions({ thread, turnId }: { thread: OpenThread; turnId: TurnId }): VNode | null {
  const sidebar = useSidebar();
  const act = useActions({ thread, scope: { type: "turn", turnId } });
  if (thread.changes.value.revision === 0) return null;
  const restore = (): void =>
    sidebar.post({ type: "changes", request: { action: "restore", threadId: thread.id, turnId } });
  return (
    <div class="turn-actions">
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

/** The answers to a notice of an edit that was cut short, for as long as it is undecided. */
export function InterruptedActions({ thread, scope }: Scoped & { scope: { type: "item" } }): VNode | null {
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
