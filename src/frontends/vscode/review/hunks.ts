import * as vscode from "vscode";
import { CodeModeError } from "../../../base/errors.ts";
import { Mutex } from "../../../base/mutex.ts";
import type { Hunk, Preview } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import { isPending, withMovesJoined } from "../../../protocol/app/review-rows.ts";
import type { ChangeSelection } from "../../../protocol/app/sidebar.ts";
import { sameLines } from "../../../tools/edits/file-edit.ts";
import { documentAt, pathOf } from "../documents.ts";
import { showStatus } from "../messages.ts";
import type { Diffs } from "./diffs.ts";
import { HunkButton, lensesFor } from "./hunk-lenses.ts";
import { listChanges, NOTHING_WAITS } from "./listing.ts";
import { refreshVersions, versionChanged } from "./refresh.ts";
import { versionAt } from "./versions.ts";

/** How long the editor may take to load a file that was written on disk. */
const RELOAD_MS = 3000;

type Action = "keep" | "undo";
/** With no `hunk`, it decides the whole file. Gives false if the person backed out. */
type Decide = (action: Action, selection: ChangeSelection, hunk: Hunk | undefined) => Promise<boolean>;
type FileInReview = Pick<HunkButton, "threadId" | "scope" | "path">;

/** Where the person is in a current diff. */
interface Cursor {
  file: FileInReview;
  side: "before" | "after";
  line: number;
  /** The lines on the screen. Undefined if no editor of the file has the focus. */
  visible: readonly vscode.Range[] | undefined;
}

const isLoaded = (document: vscode.TextDocument | undefined, { after }: Preview): boolean =>
  !document || after.type !== "text" || sameLines(document.getText(), after.text);

/** The hunk under the cursor, or else the nearest one on the screen. One that cannot be seen is never decided. */
function hunkAt(hunks: readonly Hunk[], { side, line, visible = [] }: Cursor): Hunk | undefined {
  const distance = ({ [side]: { start, end } }: Hunk): number =>
    Math.max(start - line, line - Math.max(start, end - 1), 0);
  const isSeen = ({ [side]: { start, end } }: Hunk): boolean =>
    visible.some((range) => start <= range.end.line + 1 && end >= range.start.line);
  return hunks.filter((hunk) => distance(hunk) === 0 || isSeen(hunk)).sort((a, b) => distance(a) - distance(b))[0];
}

/** Keeping, undoing and walking through the hunks of current diffs, by key or by the buttons above each hunk. */
export class Hunks {
  readonly #client: AppClient;
  readonly #diffs: Diffs;
  readonly #decide: Decide;
  /** Keys can be pressed faster than they are carried out, and each starts where the last one left the cursor. */
  readonly #queue = new Mutex();
  readonly #lensesChanged = new vscode.EventEmitter<void>();
  #visible = "[]";

  constructor(client: AppClient, diffs: Diffs, decide: Decide) {
    this.#client = client;
    this.#diffs = diffs;
    this.#decide = decide;
  }

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      this.#lensesChanged,
      versionChanged.event(() => this.#lensesChanged.fire()),
      vscode.languages.registerCodeLensProvider(
        { scheme: "file" },
        { onDidChangeCodeLenses: this.#lensesChanged.event, provideCodeLenses: (document) => this.#lenses(document) },
      ),
    );
  }

  tabsChanged(): void {
    const visible = JSON.stringify(this.#diffs.visible);
    if (visible !== this.#visible) this.#lensesChanged.fire();
    this.#visible = visible;
  }

  /** `argument` is a button's. Without one, this decides the hunk at the cursor and goes on to the next. */
  decide(action: Action, argument: unknown): Promise<void> {
    const button = HunkButton.safeParse(argument).data;
    return this.#queue.run(() => (button ? this.#decideClicked(action, button) : this.#decideAtCursor(action)));
  }

  /** Goes to the next or the previous hunk. With no current diff open, it starts on the selection that `start` gives. */
  go(step: 1 | -1, argument: unknown, start: () => ChangeSelection): Promise<void> {
    const button = HunkButton.safeParse(argument).data;
    return this.#queue.run(async () => {
      const cursor = button ? { file: button, side: "after" as const, line: button.line } : this.#cursor();
      if (!cursor) return this.#goToFile(this.#diffs.active ?? start(), undefined, step);
      const { hunks } = await this.#loadedPreview(cursor.file);
      const lastLine = (documentAt(cursor.file.path)?.lineCount ?? Infinity) - 1;
      const startOf = (hunk: Hunk): number =>
        cursor.side === "after" ? Math.min(hunk.after.start, lastLine) : hunk.before.start;
      const hunk =
        step > 0
          ? hunks.find((one) => startOf(one) > cursor.line)
          : hunks.findLast((one) => startOf(one) < cursor.line);
      await (hunk ? this.#reveal(cursor.file, hunk) : this.#goToFile(cursor.file, cursor.file.path, step));
    });
  }

  async #lenses(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const path = pathOf(document);
    const shown = this.#diffs.visible.find(({ view, paths }) => view.type === "current" && paths.includes(path));
    if (!shown) return [];
    const file = { threadId: shown.threadId, scope: shown.scope, path };
    const preview = await this.#preview(file);
    const isDecided = preview.hunks.length === 0 && preview.before.type === "text";
    return isLoaded(document, preview) && !isDecided ? lensesFor(file, preview, document) : [];
  }

  /** The view stays where it is, so that the second click of a double click cannot land on another hunk. */
  async #decideClicked(action: Action, { hunk: id, line: _line, ...file }: HunkButton): Promise<void> {
    const { hunks } = await this.#preview(file);
    const hunk = hunks.find((one) => one.id === id);
    const isCurrent = id ? hunk !== undefined : hunks.length === 0 && (await this.#isPending(file));
    if (!isCurrent) return showStatus("that change was decided already, or has changed since.");
    if (!(await this.#decideHunk(action, file, hunk))) return;
    if ((await this.#preview(file)).hunks.length > 0) return;
    const isSingleDiff = this.#diffs.active?.paths.length === 1;
    if (isSingleDiff) await this.#goToFile(file, file.path, 1);
    await this.#diffs.prune();
  }

  async #decideAtCursor(action: Action): Promise<void> {
    const cursor = this.#cursor();
    if (!cursor) throw new CodeModeError("not_found", "Put the cursor in one of the diffs that Review Changes opens.");
    const { file } = cursor;
    const preview = await this.#loadedPreview(file);
    if (!isLoaded(documentAt(file.path), preview))
      throw new CodeModeError("conflict", "The editor does not show the file's latest text yet. Try again.");
    const hunk = hunkAt(preview.hunks, cursor);
    const [first] = preview.hunks;
    if (first && !hunk) return this.#reveal(file, first);
    if ((hunk || (await this.#isPending(file))) && !(await this.#decideHunk(action, file, hunk))) return;
    const { hunks } = await this.#loadedPreview(file);
    const next = hunks.find(({ after }) => after.start >= (hunk?.after.start ?? 0));
    await (next ? this.#reveal(file, next) : this.#goToFile(file, file.path, 1));
    if (hunks.length === 0) await this.#diffs.prune();
  }

  async #decideHunk(action: Action, { threadId, scope, path }: FileInReview, hunk?: Hunk): Promise<boolean> {
    const isDecided = await this.#decide(action, { threadId, scope, paths: [path] }, hunk);
    refreshVersions((uri) => versionAt(uri)?.path === path);
    return isDecided;
  }

  #cursor(): Cursor | undefined {
    const shown = this.#diffs.active;
    if (shown?.view.type !== "current") return undefined;
    const { threadId, scope, paths } = shown;
    const editor = vscode.window.activeTextEditor;
    const version = editor && versionAt(editor.document.uri);
    const path = version?.path ?? (editor && pathOf(editor.document));
    if (editor && path && paths.includes(path)) {
      const place = { line: editor.selection.active.line, visible: editor.visibleRanges };
      return { file: { threadId, scope, path }, side: version?.side ?? "after", ...place };
    }
    const [only, ...others] = paths;
    if (!only || others.length > 0) return undefined;
    return { file: { threadId, scope, path: only }, side: "after", line: -1, visible: undefined };
  }

  #preview({ threadId, scope, path }: FileInReview): Promise<Preview> {
    return this.#client.request("changes/preview", { threadId, scope, path });
  }

  /** A hunk's lines mean nothing until the editor has loaded the text that they were counted in. */
  async #loadedPreview(file: FileInReview): Promise<Preview> {
    const preview = await this.#preview(file);
    const document = documentAt(file.path);
    if (isLoaded(document, preview)) return preview;
    const { promise: reloaded, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, RELOAD_MS);
    const listener = vscode.workspace.onDidChangeTextDocument((event) => event.document === document && resolve());
    await reloaded;
    clearTimeout(timer);
    listener.dispose();
    return this.#preview(file);
  }

  async #isPending({ threadId, scope, path }: FileInReview): Promise<boolean> {
    return (await listChanges(this.#client, { threadId, scope, paths: [path] }, [])).files.some(isPending);
  }

  async #reveal(file: FileInReview, hunk: Hunk): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const isSingleDiff = this.#diffs.active?.paths.length === 1;
    if (!isSingleDiff || !editor || editor.document.uri.scheme !== "file" || pathOf(editor.document) !== file.path) {
      // An extension cannot scroll a changes editor, so the walk goes on in the file's own diff.
      return this.#open(file, () => hunk);
    }
    const start = editor.document.validatePosition(new vscode.Position(hunk.after.start, 0));
    editor.selection = new vscode.Selection(start, start);
    editor.revealRange(new vscode.Range(start, start), vscode.TextEditorRevealType.InCenter);
  }

  /** Opens the pending file that comes after `from`, or before it, going round at the ends. */
  async #goToFile({ threadId, scope }: ChangeSelection, from: string | undefined, step: 1 | -1): Promise<void> {
    const { files } = await listChanges(this.#client, { threadId, scope }, []);
    const rows = withMovesJoined(files.filter(isPending));
    if (step < 0) rows.reverse();
    const row = rows.find(({ path }) => from !== undefined && (step > 0 ? path > from : path < from)) ?? rows[0];
    if (!row) return showStatus(NOTHING_WAITS);
    await this.#open({ threadId, scope, path: row.path }, (hunks) => hunks.at(step > 0 ? 0 : -1));
  }

  /** Opens a file's diff with the cursor at the hunk that `choose` gives. */
  async #open(file: FileInReview, choose: (hunks: readonly Hunk[]) => Hunk | undefined): Promise<void> {
    const { files, headMoved } = await listChanges(this.#client, { ...file, paths: [file.path] });
    const [row] = withMovesJoined(files);
    if (!row) return;
    const { hunks = [] } = row.notCovered || row.isFolder ? {} : await this.#preview(file);
    await this.#diffs.openFile(file, row, headMoved, choose(hunks)?.after.start);
  }
}
