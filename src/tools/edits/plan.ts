import { dirname, resolve } from "node:path";
import { CodeModeError, invalid } from "../../base/errors.ts";
import { sha256 } from "../../os/digest.ts";
import { lookOf } from "../../os/look-alikes.ts";
import { ancestry, displayPath } from "../../os/paths.ts";
import { requireWindowsNames } from "../../os/windows-names.ts";
import { IS_WINDOWS } from "../../os/windows.ts";
import type { FileChange } from "../../protocol/app/changes.ts";
import { openFiles } from "../limits.ts";
import { locate, locateEntry, type Place } from "../paths.ts";
import type { PlannedWrite } from "../planned-call.ts";
import type { ToolContext } from "../tool.ts";
import type { Buffers } from "./buffers.ts";
import { commit, type EditJournal, type EditPlace, pathLocks, type Write } from "./commit.ts";
import { type ComputedEdits, type Computing, computeEdits, replacedByMoves, type ResolvedEdit } from "./compute.ts";
import type { FileEdit } from "./file-edit.ts";
import { contentOf } from "./file-state.ts";

const MAX_FILES = 10_000;
const MAX_TRIES = 8;

export interface EditRequest<Output> {
  /** At most one for each path. */
  edits: readonly FileEdit[];
  subject: string;
  result(changes: FileChange[]): Output;
}

/** An edit that has no thread has only the first two. */
type EditContext = Pick<ToolContext, "cwd" | "buffers"> &
  Partial<Pick<ToolContext, "roots" | "tmp" | "origin" | "seen" | "source">>;

function requireFileName(name: string): void {
  if (name.includes("\0") || /(^|\/)\.{0,2}$/.test(name))
    throw invalid(`${JSON.stringify(name)} must name a file, not a folder.`);
}

/** Paths are resolved before anything is written, so one that leads through a deleted link would reach its target. */
function requireNoneThroughDeleted(edits: readonly FileEdit[], cwd: string): void {
  const deleted = new Set(edits.flatMap(({ kind, path }) => (kind === "delete" ? lookOf(resolve(cwd, path)) : [])));
  if (deleted.size === 0) return;
  for (const edit of edits) {
    const used =
      edit.kind === "move" ? [edit.path, edit.to] : [edit.kind === "delete" ? dirname(edit.path) : edit.path];
    const gone = used.flatMap((name) => ancestry(resolve(cwd, name))).find((path) => deleted.has(lookOf(path)));
    if (gone) throw invalid(`${displayPath(cwd, gone)} has two operations. Delete it in a call of its own.`);
  }
}

function digestsOf(writes: readonly Write[]): string[] {
  return writes.map(({ before }) => sha256(contentOf(before)));
}

/** An approval covers discarding the content that its diff showed, and not what has been written since. */
function requireAsShown(discarding: readonly Write[], shown: readonly string[]): void {
  const stale = discarding[digestsOf(discarding).findIndex((digest, index) => shown[index] !== digest)];
  if (!stale) return;
  const message = `${stale.name} changed while the edit waited for approval. Read it and try again. No file was changed.`;
  throw new CodeModeError("conflict", message);
}

/** Whether only letter case, or what cannot be seen, tells two names apart. Windows and macOS ignore the first. */
const isSameName = (one: string, other: string): boolean => lookOf(one).toLowerCase() === lookOf(other).toLowerCase();

/** An edit goes through a symbolic link, but removing one removes the link. */
function resolveEdit(edit: FileEdit, place: Place): ResolvedEdit {
  const name = edit.path;
  requireFileName(name);
  if (edit.kind === "write" || edit.kind === "update") return { ...edit, name, path: locate(place, name) };
  const entry = locateEntry(place, name);
  if (edit.kind === "delete") return { ...edit, name, path: entry };
  requireFileName(edit.to);
  const [path, to] = [locate(place, name), locate(place, edit.to)];
  if (path === to && name !== edit.to && isSameName(name, edit.to))
    throw invalid(
      `${name} and ${edit.to} look the same to this disk, so they name one file. Rename it with a command.`,
    );
  if (path === to) return { kind: "update", name, path, change: edit.change ?? ((text) => text) };
  return { ...edit, name, path: entry, to, toName: edit.to };
}

/** Has a file that is being typed in count as unsaved, for the edits that change only a part of it. */
function throughEditorWhileTyping(editor: Buffers, edits: readonly ResolvedEdit[]): Buffers {
  const updated = new Set(edits.flatMap(({ kind, path }) => (kind === "update" ? path : [])));
  const unsavedText = (path: string): string | undefined =>
    editor.unsavedText(path) ?? (updated.has(path) ? editor.textBeingTyped(path) : undefined);
  return { ...editor, unsavedText };
}

/**
 * A keystroke or a save can come between reading a file and writing it. Then nothing is written, and the edits are
 * computed again from the new text, which throws if they no longer apply.
 */
async function commitWithRetries(
  compute: () => Promise<ComputedEdits>,
  journal: EditJournal,
  place: EditPlace,
): Promise<ComputedEdits> {
  for (let tries = 1; ; tries++) {
    const computed = await compute();
    if (computed.writes.length === 0) return computed;
    let isRolledBack = false;
    const watched: EditJournal = {
      begin: (writes) => journal.begin(writes),
      end(written) {
        isRolledBack = written.length === 0;
        return journal.end(written);
      },
    };
    try {
      await commit(computed.writes, watched, place);
      return computed;
    } catch (error) {
      const isRace = isRolledBack && error instanceof CodeModeError && error.code === "conflict";
      if (!isRace || tries === MAX_TRIES) throw error;
    }
  }
}

/**
 * The one way that a tool changes files: all or nothing, through the gate, and into the thread's change set. No file is
 * read before the gate has seen its path, and each edit is computed from the file as it is once its lock is held.
 */
export async function planEdits<Output>(
  request: EditRequest<Output>,
  { cwd, tmp, roots = [], buffers: editor, origin, seen, source }: EditContext,
): Promise<PlannedWrite<Output>> {
  if (request.edits.length > MAX_FILES)
    throw new CodeModeError("limit_exceeded", "One call may change at most 10,000 files. Use several calls.");
  requireNoneThroughDeleted(request.edits, cwd);
  const edits = request.edits.map((edit) => resolveEdit(edit, { cwd, tmp }));
  const claimed = new Set<string>();
  for (const path of edits.flatMap((edit) => (edit.kind === "move" ? [edit.path, edit.to] : edit.path))) {
    if (claimed.has(path))
      throw invalid(`${displayPath(cwd, path)} has two operations. Give all of its changes in one.`);
    if (IS_WINDOWS) requireWindowsNames(path);
    claimed.add(path);
  }
  const paths = [...claimed];
  const buffers = editor && throughEditorWhileTyping(editor, edits);
  const cellId = origin?.cellId ?? null;
  const computing = (isPreview: boolean): Computing => ({
    buffers,
    source,
    check: (edit) => seen?.check(cellId, edit, isPreview),
  });
  let shown: string[] | undefined;
  return {
    kind: "write",
    action: { kind: "write", paths },
    edits,
    subject: request.subject,
    async preview() {
      const { changes, discarding } = await computeEdits(edits, computing(true));
      shown = digestsOf(discarding);
      return [...(await replacedByMoves(discarding, buffers)), ...changes];
    },
    // Two new files that look the same take turns, so that the second finds the first.
    run: ({ journal, changed }, signal) =>
      pathLocks.run([...new Set([...paths, ...paths.map(lookOf)])], () =>
        openFiles.run(async () => {
          const compute = async (): Promise<ComputedEdits> => {
            const computed = await computeEdits(edits, computing(false));
            if (shown) requireAsShown(computed.discarding, shown);
            signal.throwIfAborted();
            return computed;
          };
          const { changes, seen: made } = await commitWithRetries(compute, journal, { buffers, cwd, roots });
          for (const edit of made) {
            if (edit.from) seen?.moved(edit.from, edit.path);
            seen?.edited(cellId, edit);
          }
          changed(changes);
          return request.result(changes);
        }, signal),
      ),
  };
}
