// `code-mode diff`, `undo` and `redo`.

import path from "node:path";
import { CodeModeError } from "../../base/errors.ts";
import { count, listSome } from "../../base/text.ts";
import type { ChangeList, ChangeState, NotCovered, ReviewFile, UndoResult } from "../../protocol/app/changes.ts";
import type { AppClient } from "../../protocol/app/client.ts";
import type { ThreadSummary } from "../../protocol/app/thread.ts";
import type { Invocation } from "./command-line.ts";
import { canAsk, printMessage, printOutput, readYes, shownPath, stripControls } from "./console.ts";
import { forTerminal, patchFor } from "./diff.ts";

const scope = { type: "thread" } as const;

type Consent = { force: boolean; acrossHead: boolean };

const hasPending = ({ pendingFiles }: ChangeState): boolean => pendingFiles > 0;
const hasUndo = ({ redoable = 0 }: ChangeState): boolean => redoable > 0;

/** The thread that was named, or else this folder's latest, if it has what is `wanted`. */
async function findThread(
  client: AppClient,
  { thread: named }: Invocation,
  wanted: (changes: ChangeState) => boolean,
): Promise<ThreadSummary | undefined> {
  if (named) {
    const { thread, snapshot } = await client.request("thread/read", { threadId: named });
    return wanted(snapshot.changes) ? thread : undefined;
  }
  for (let cursor: string | null | undefined; cursor !== null;) {
    const page = await client.request("thread/list", { cwd: process.cwd(), cursor });
    for (const thread of page.data) {
      const { snapshot } = await client.request("thread/read", { threadId: thread.id });
      if (wanted(snapshot.changes)) return thread;
    }
    cursor = page.nextCursor;
  }
  return undefined;
}

/** The waiting changes, or those that `--path` names. Naming either end of a move selects both. */
async function pendingChanges(
  client: AppClient,
  thread: ThreadSummary,
  names: string[] | undefined,
): Promise<ChangeList> {
  const list = await client.request("changes/list", { threadId: thread.id, scope });
  const pending = list.files.filter(({ status }) => status === "pending");
  const isIn = (name: string, row: ReviewFile): boolean =>
    [row.path, row.partner].some((file) => file === name || file?.startsWith(path.join(name, path.sep)));
  const unknown = names?.find((name) => !pending.some((row) => isIn(name, row)));
  if (unknown) throw new CodeModeError("not_found", `No change to ${shownPath(unknown)} is waiting in this thread.`);
  return { ...list, files: pending.filter((row) => names?.some((name) => isIn(name, row)) ?? true) };
}

export function mentionNotCovered(paths: readonly NotCovered[]): void {
  for (const { path: file, why } of paths) printMessage(`Undo does not cover ${shownPath(file)}: ${why}`);
}

/** Lists the files that have this flag, if there are any. */
function mentionFiles(
  what: string,
  rows: readonly ReviewFile[],
  flag: "isFolder" | "outOfDate" | "unattributed",
): void {
  const names = rows.filter((row) => row[flag]).map((row) => shownPath(row.path));
  if (names.length > 0) printMessage(`${what}: ${listSome(names, 50)}`);
}

async function printDiff(client: AppClient, thread: ThreadSummary, { flags }: Invocation): Promise<boolean> {
  const { files, notCovered, headMoved } = await pendingChanges(client, thread, flags.path);
  const patch = await patchFor(client, thread, files);
  printOutput(process.stdout.isTTY ? forTerminal(patch) : patch);
  mentionFiles("A patch cannot show these changes to folders", files, "isFolder");
  mentionFiles("Changed again since, so undo would conflict", files, "outOfDate");
  mentionFiles("Unattributed, so undo leaves these unless --path names them", files, "unattributed");
  mentionNotCovered([
    ...notCovered,
    ...files.flatMap((row) => (row.notCovered ? { path: row.path, why: row.notCovered } : [])),
  ]);
  if (headMoved) printMessage("Git's HEAD has moved since these changes were made.");
  return true;
}

async function undo(client: AppClient, thread: ThreadSummary, invocation: Invocation): Promise<boolean> {
  const { files, notCovered } = await pendingChanges(client, thread, invocation.flags.path);
  const paths = invocation.flags.path && files.map((row) => row.path);
  const succeeded = await undoOrRedo(invocation, "Undid", (consent) =>
    client.request("changes/undo", { threadId: thread.id, scope, paths, ...consent }),
  );
  if (!paths) mentionFiles("Unattributed, so left unless --path names them", files, "unattributed");
  mentionNotCovered(notCovered);
  return succeeded;
}

/** Undoes or redoes, and reports. Returns whether it succeeded for every file. */
async function undoOrRedo(
  { command, flags }: Invocation,
  did: string,
  request: (consent: Consent) => Promise<UndoResult>,
): Promise<boolean> {
  const consent = { force: flags.force ?? false, acrossHead: flags["across-head"] ?? false };
  let result = await request(consent);
  if (result.headMoved) {
    if (!(await confirmAcrossHead(command, "add --across-head"))) return false;
    result = await request({ ...consent, acrossHead: true });
  }
  const { done, conflicts, notCovered } = result;
  const names = done.map((file) => `  ${shownPath(file)}\n`).join("");
  printOutput(stripControls(`${did} the changes to ${count(done.length, "file")}.\n${names}`));
  for (const file of conflicts) printMessage(`Conflict: ${shownPath(file)} has changed since, and was left as it is.`);
  if (conflicts.length > 0) printMessage(`To overwrite those later changes, run ${command} again with --force.`);
  mentionNotCovered(notCovered);
  return conflicts.length + notCovered.length === 0;
}

/** Asks whether to go on although HEAD has moved. With no terminal, prints `remedy` and returns false. */
export async function confirmAcrossHead(command: string, remedy: string): Promise<boolean> {
  const cause = "Git's HEAD has moved since these changes were made, as after a commit or a switch of branch.";
  if (!canAsk()) {
    printMessage(`${cause} Nothing was changed. To ${command} them anyway, ${remedy}.`);
    return false;
  }
  printMessage(`${cause} Go on and ${command} them? [y/N]`);
  const isAgreed = await readYes();
  if (!isAgreed) printMessage("Nothing was changed.");
  return isAgreed;
}

/** Returns whether all was done. Having nothing to do is no failure. */
export async function reviewChanges(client: AppClient, invocation: Invocation): Promise<boolean> {
  const { command } = invocation;
  const thread = await findThread(client, invocation, command === "redo" ? hasUndo : hasPending);
  if (!thread) {
    const where = invocation.thread ? "this thread" : `the threads of ${process.cwd()}`;
    printMessage(command === "redo" ? `There is nothing to redo in ${where}.` : `No change is waiting in ${where}.`);
    return true;
  }
  if (!invocation.thread) printMessage(`Thread ${thread.id}: ${thread.name ?? thread.preview}`);
  if (command === "diff") return printDiff(client, thread, invocation);
  if (command === "undo") return undo(client, thread, invocation);
  return undoOrRedo(invocation, "Redid", (consent) =>
    client.request("changes/redo", { threadId: thread.id, ...consent }),
  );
}
