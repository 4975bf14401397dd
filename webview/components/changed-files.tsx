import type { ComponentChildren, Ref, VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { revealHidden } from "../../src/base/reveal.ts";
import { count, formatNumber } from "../../src/base/text.ts";
import { nameAgents } from "../../src/protocol/app/agents.ts";
import type { NotCovered, ReviewFile } from "../../src/protocol/app/changes.ts";
import type { CommandItem } from "../../src/protocol/app/items.ts";
import { isPending, modeName, movedFrom, withMovesJoined } from "../../src/protocol/app/review-rows.ts";
import { splitPath, type Totals } from "../state/changes.ts";
import type { OpenThread } from "../state/open-thread.ts";
import { type Act, useActions } from "./change-actions.ts";
import { Icon, IconButton, ShowMore } from "./controls.tsx";

const FIRST_FILES = 50;
const FIRST_FILES_OF_COMMAND = 4;
const FIRST_NOT_COVERED = 2;

const LOOKS = {
  add: { name: "diff-added", tone: "added", label: "Added" },
  delete: { name: "diff-removed", tone: "deleted", label: "Deleted" },
  update: { name: "diff-modified", tone: "modified", label: "Modified" },
  move: { name: "diff-renamed", tone: "modified", label: "Moved" },
};

const cwdOf = (thread: OpenThread): string => thread.summary.value?.cwd ?? "";

function relativeName(path: string, cwd: string): string {
  const { name, folder } = splitPath(revealHidden(path), cwd);
  return folder ? `${folder}/${name}` : name;
}

export function LineCounts({ added, removed }: Pick<Totals, "added" | "removed">): VNode {
  return (
    <span class="aside lines">
      {added > 0 && <span class="added">+{formatNumber(added)}</span>}{" "}
      {removed > 0 && <span class="deleted">−{formatNumber(removed)}</span>}
    </span>
  );
}

interface FileButtonProps {
  path: string;
  cwd: string;
  look: keyof typeof LOOKS;
  isFolder?: boolean;
  from?: string | undefined;
  act: Act;
  buttonRef?: Ref<HTMLButtonElement>;
  children: ComponentChildren;
}

/** A file's name, which opens its diff. */
function FileButton({ path, cwd, look, isFolder, from, act, buttonRef, children }: FileButtonProps): VNode {
  const { name, folder } = splitPath(revealHidden(path), cwd);
  const source = from && splitPath(revealHidden(from), cwd);
  const title = revealHidden(from ? `${path}, moved from ${from}` : path);
  return (
    <button type="button" class="line" ref={buttonRef} title={title} onClick={() => act("open", [path])}>
      <Icon {...LOOKS[look]} />
      <span class="ellipsis grow">
        <span class="name">{isFolder ? `${name}/` : name}</span>{" "}
        <span class="aside">
          {folder}
          {source && ` ← ${source.folder === folder ? source.name : relativeName(from, cwd)}`}
        </span>
      </span>
      {children}
    </button>
  );
}

/** What there is to say about a change, where a count of lines would not say it. */
function Facts({ file }: { file: ReviewFile }): VNode {
  const { status, mode, isFolder } = file;
  if (status !== "pending") return <span class="aside">{status}</span>;
  if (mode && file.kind === "update") {
    return (
      <>
        <span class="aside" title="Permissions">{`${modeName(mode.before)} → ${modeName(mode.after)}`}</span>
        {file.added + file.removed > 0 && <LineCounts {...file} />}
      </>
    );
  }
  if (movedFrom(file)) return <span class="aside">moved</span>;
  return isFolder ? <span class="aside">folder</span> : <LineCounts {...file} />;
}

/** The agents that changed a file. A fan-out often labels each by its file, which the row names already. */
function Authors({ labels, file }: { labels: string[]; file: string }): VNode {
  const [only = "", another] = labels.map(revealHidden);
  return (
    <>
      <Icon name="hubot" tone="muted" label={`Changed by ${nameAgents(labels)}`} />
      {(another || only !== file) && (
        <span class="aside ellipsis author" aria-hidden>
          {another ? labels.length : only}
        </span>
      )}
    </>
  );
}

function FileRow({ file, cwd, act }: { file: ReviewFile; cwd: string; act: Act }): VNode {
  const { path, status, notCovered } = file;
  const { name } = splitPath(revealHidden(path), cwd);
  const from = movedFrom(file);
  const opener = useRef<HTMLButtonElement>(null);
  // The pressed button is about to be removed, so the focus moves to the row first.
  const decide = (action: "keep" | "undo"): void => {
    opener.current?.focus();
    act(action, [path], status === "kept");
  };
  const isLive = status !== "undone";
  return (
    <li class={`file ${status}`}>
      <FileButton
        {...{ path, cwd, from, act }}
        look={from ? "move" : file.kind}
        isFolder={file.isFolder}
        buttonRef={opener}
      >
        {file.agents && <Authors labels={file.agents} file={relativeName(path, cwd)} />}
        {isLive && file.outOfDate && (
          <Icon name="warning" tone="warning" label="Out of date: it has changed again in the same place" />
        )}
        {isLive && file.unattributed && (
          <Icon name="question" tone="muted" label="May be your own work: it changed while other commands ran" />
        )}
        {isLive && notCovered && (
          <Icon name="circle-slash" tone="warning" label={`Cannot be undone: ${revealHidden(notCovered)}`} />
        )}
        {isLive && file.unsaved && <Icon name="circle-filled" tone="muted" label="Changed in the editor, not saved" />}
        <Facts file={file} />
      </FileButton>
      {isPending(file) && <IconButton icon="check" label={`Keep ${name}`} onClick={() => decide("keep")} />}
      {isLive && (
        <IconButton
          icon="discard"
          label={isPending(file) ? `Undo ${name}` : `Undo ${name}, which you kept`}
          disabled={notCovered !== null}
          onClick={() => decide("undo")}
        />
      )}
    </li>
  );
}

export function FileList({ thread, files, act }: { thread: OpenThread; files: ReviewFile[]; act: Act }): VNode {
  const rows = useMemo(() => withMovesJoined(files), [files]);
  return (
    <ul class="files" aria-label="Files">
      <ShowMore of={rows} first={FIRST_FILES}>
        {(file) => <FileRow key={file.path} file={file} cwd={cwdOf(thread)} act={act} />}
      </ShowMore>
    </ul>
  );
}

export function NotCoveredPaths({ thread, paths }: { thread: OpenThread; paths: NotCovered[] }): VNode | null {
  if (paths.length === 0) return null;
  return (
    <div class="files" role="group" aria-label="Not covered by undo">
      <ShowMore of={paths} first={FIRST_NOT_COVERED}>
        {({ path, why }) => (
          <p key={path} class="remark muted">
            <span class="warning">Undo does not cover {relativeName(path, cwdOf(thread))}:</span> {revealHidden(why)}
          </p>
        )}
      </ShowMore>
    </div>
  );
}

/** What one command changed, under its line in a card. */
export function CommandFiles({ thread, call }: { thread: OpenThread; call: CommandItem }): VNode | null {
  const act = useActions({ thread, scope: { type: "item", itemId: call.id } });
  const { files = [], total = 0, shared, notCovered = [] } = call.changed ?? {};
  const reachedOutside = call.unconfined && call.exitCode !== null;
  if (total + notCovered.length === 0 && !reachedOutside) return null;
  return (
    <div class="command-files" role="group" aria-label="Changed by this command">
      <ShowMore of={files} first={FIRST_FILES_OF_COMMAND}>
        {(file) => (
          <FileButton key={file.path} path={file.path} cwd={cwdOf(thread)} look={file.kind} act={act}>
            <LineCounts {...file} />
          </FileButton>
        )}
      </ShowMore>
      {total > files.length && (
        <button type="button" class="link more" onClick={() => act("open")}>
          Review all {count(total, "file")}
        </button>
      )}
      {shared && total > 0 && <p class="remark muted">Shared with commands that ran at the same time.</p>}
      <NotCoveredPaths thread={thread} paths={notCovered} />
      {reachedOutside && <p class="remark muted">Undo does not cover changes outside the workspace.</p>}
    </div>
  );
}
