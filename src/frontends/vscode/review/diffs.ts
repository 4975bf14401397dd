import { basename } from "node:path";
import * as vscode from "vscode";
import { Mutex } from "../../../base/mutex.ts";
import { formatNumber } from "../../../base/text.ts";
import { nameAgents } from "../../../protocol/app/agents.ts";
import type { ChangeList, ReviewFile, ReviewScope } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import { modeName, movedFrom, withMovesJoined } from "../../../protocol/app/review-rows.ts";
import type { ChangeSelection } from "../../../protocol/app/sidebar.ts";
import { allTabs } from "../documents.ts";
import { listChanges } from "./listing.ts";
import { refreshVersions, versionChanged } from "./refresh.ts";
import { type Sides, sidesOf } from "./sides.ts";
import { isChangesEditor, listTabs, SCHEMES, SCOPE_NAMES } from "./tabs.ts";
import { nameOf, readVersion, versionAt, type View } from "./versions.ts";

/** The changes editor loads every file that it is given, and so do the language services. */
const MAX_FILES = 300;

/** The changes in one tab. */
export type ShownChanges = ChangeSelection & { paths: string[]; view: View };

/** An open changes editor (multi-file diff). Its tab is recognised by its label, which starts with `title`. */
interface OpenList {
  title: string;
  shown: ShownChanges;
  /** What was asked for, which may be more than is shown. */
  asked: ChangeSelection;
  /** It shows a file that has been kept or undone since. */
  isStale: boolean;
}

export const statusShown = (view: View): ReviewFile["status"] => (view.type === "history" ? view.status : "pending");

function titleOf(scope: ReviewScope, view: View, remarks: (string | false | undefined)[]): string {
  const status = statusShown(view);
  const whose = SCOPE_NAMES[scope.type] + (scope.type === "cell" ? ` ${scope.cellId}` : "");
  return [`${whose} Changes`, status !== "pending" && status, ...remarks].filter(Boolean).join(", ");
}

function remarksOn(file: ReviewFile): (string | false | undefined)[] {
  const from = movedFrom(file);
  return [
    file.agents && `by ${nameAgents(file.agents)}`,
    from && `moved from ${nameOf(from)}`,
    file.kind === "delete" && "deleted",
    file.mode ? `mode ${modeName(file.mode.before)} → ${modeName(file.mode.after)}` : undefined,
    file.unattributed && "may be yours",
    file.status !== "undone" && file.outOfDate && "out of date",
  ];
}

/** A call's card shows what that call did, whatever has become of the file since. */
function viewFor(scope: ReviewScope, status: ReviewFile["status"]): View {
  const isCurrent = status === "pending" && scope.type !== "item";
  return isCurrent ? { type: "current" } : { type: "history", status, openedAt: Date.now() };
}

/** VS Code's own diff editors, and which changes each of their tabs shows. */
export class Diffs implements vscode.Disposable {
  readonly #client: AppClient;
  readonly #pruning = new Mutex();
  #listProvider: vscode.Disposable | undefined;
  #list: OpenList | undefined;

  constructor(client: AppClient) {
    this.#client = client;
  }

  get active(): ShownChanges | undefined {
    return this.#shownIn(vscode.window.tabGroups.activeTabGroup.activeTab);
  }

  /** The active tab's changes come first. */
  get visible(): ShownChanges[] {
    const groups = vscode.window.tabGroups.all.toSorted((a, b) => Number(b.isActive) - Number(a.isActive));
    return groups.flatMap(({ activeTab }) => this.#shownIn(activeTab) ?? []);
  }

  /** Shows the files of `list` that have this status. */
  async open(asked: ChangeSelection, list: ChangeList, status: ReviewFile["status"]): Promise<void> {
    const { threadId, scope } = asked;
    const all = withMovesJoined(list.files.filter((file) => file.status === status));
    const [only, ...others] = all;
    if (only && others.length === 0) return this.openFile(asked, only, list.headMoved);
    const view = viewFor(scope, status);
    const files = all.slice(0, MAX_FILES);
    const title = titleOf(scope, view, [
      all.length > files.length && `first of ${formatNumber(all.length)}`,
      list.headMoved && "HEAD has moved",
    ]);
    const rows = files.map((file) =>
      sidesOf(this.#client, SCHEMES.list, { threadId, scope, view, path: file.path }, file),
    );
    const shown = { threadId, scope, view, paths: files.map(({ path }) => path) };
    await this.#openList({ title, shown, asked, isStale: false }, await Promise.all(rows));
  }

  /** With `line`, the cursor is put there. */
  async openFile(
    { threadId, scope }: ChangeSelection,
    file: ReviewFile,
    headMoved: boolean,
    line?: number,
  ): Promise<void> {
    const view = viewFor(scope, file.status);
    const sides = await sidesOf(this.#client, SCHEMES.diff, { threadId, scope, view, path: file.path }, file);
    await openDiff(sides, titleOf(scope, view, [...remarksOn(file), headMoved && "HEAD has moved"]), line);
  }

  /** On the left, exactly what overwriting would write. On the right the person's own file, which they can edit. */
  async compare(shown: ShownChanges, action: "Undo" | "Redo" | "Restore"): Promise<void> {
    const { threadId, scope, view, paths } = shown;
    const title = `After ${action} ↔ Your Version`;
    const scheme = paths.length > 1 ? SCHEMES.list : SCHEMES.diff;
    const rows = await Promise.all(
      paths.slice(0, MAX_FILES).map((path) => sidesOf(this.#client, scheme, { threadId, scope, view, path })),
    );
    if (rows[0] && rows.length === 1) return openDiff(rows[0], title);
    const part = paths.length > rows.length ? `, first of ${formatNumber(paths.length)}` : "";
    await this.#openList({ title: title + part, shown, asked: shown, isStale: false }, rows);
  }

  async closeComparisons(): Promise<void> {
    await closeTabs(allTabs().filter((tab) => this.#shownIn(tab)?.view.type === "compare"));
  }

  /** Closes our changes editors, those from before a reload too. */
  async closeLists(): Promise<void> {
    this.#list = undefined;
    await closeTabs(listTabs());
  }

  /** After a keep, undo or redo: closes each diff that it has settled, and takes its files out of the changes editor. */
  prune(): Promise<void> {
    refreshVersions(() => true);
    return this.#pruning.run(async () => {
      const lists = new Map<string, ReviewFile[]>();
      for (const tab of allTabs()) {
        const shown = this.#shownIn(tab);
        if (!shown || shown.view.type === "compare") continue;
        const { threadId, scope, view, paths } = shown;
        const key = JSON.stringify([threadId, scope]);
        const files = lists.get(key) ?? (await listChanges(this.#client, { threadId, scope }, [])).files;
        lists.set(key, files);
        const left = new Set(files.flatMap(({ path, status }) => (status === statusShown(view) ? path : [])));
        if (paths.every((path) => left.has(path))) continue;
        if (!this.#list || !isChangesEditor(tab)) await closeTabs([tab]);
        else if (left.size === 0) await this.closeLists();
        else this.#list.isStale = true;
      }
      await this.renewList();
    });
  }

  /** A changes editor cannot drop a file, so it is opened anew. That takes the focus, and so waits until it is active. */
  async renewList(): Promise<void> {
    const open = this.#list;
    if (!open?.isStale || this.active !== open.shown) return;
    open.isStale = false;
    const status = statusShown(open.shown.view);
    const list = await listChanges(this.#client, open.asked);
    await this.closeLists();
    if (list.files.some((file) => file.status === status)) await this.open(open.asked, list, status);
  }

  dispose(): void {
    this.#listProvider?.dispose();
  }

  async #openList(list: OpenList, rows: readonly Sides[]): Promise<void> {
    // The provider is registered only now. A changes editor that a reload restores then finds none and is closed:
    // loading all of its files would hold up the window.
    this.#listProvider ??= vscode.workspace.registerTextDocumentContentProvider(SCHEMES.list, {
      onDidChange: versionChanged.event,
      provideTextDocumentContent: (uri) => readVersion(this.#client, uri),
    });
    await this.closeLists();
    this.#list = list;
    refreshVersions(({ scheme }) => scheme === SCHEMES.list);
    const resources = rows.map(({ before, after, isAbsent }) => [
      after,
      isAbsent.before && !isAbsent.after ? undefined : before,
      isAbsent.after ? undefined : after,
    ]);
    await vscode.commands.executeCommand("vscode.changes", list.title, resources);
  }

  #shownIn(tab: vscode.Tab | undefined): ShownChanges | undefined {
    if (tab && isChangesEditor(tab))
      return this.#list && tab.label.startsWith(this.#list.title) ? this.#list.shown : undefined;
    const version = tab?.input instanceof vscode.TabInputTextDiff ? versionAt(tab.input.original) : undefined;
    return version && { threadId: version.threadId, scope: version.scope, view: version.view, paths: [version.path] };
  }
}

async function openDiff({ path, before, after }: Sides, title: string, line?: number): Promise<void> {
  // VS Code may still hold the text of an earlier opening.
  refreshVersions((uri) => uri.path === before.path);
  const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
  await vscode.commands.executeCommand("vscode.diff", before, after, `${basename(path)} (${title})`, { selection });
}

/** Unsaved text moves to a tab of its own first, or VS Code would ask whether to save it. */
async function closeTabs(tabs: readonly vscode.Tab[]): Promise<void> {
  for (const { input, isDirty, group } of tabs) {
    const options = { viewColumn: group.viewColumn, preview: false, preserveFocus: true, background: true };
    if (isDirty && input instanceof vscode.TabInputTextDiff)
      await vscode.commands.executeCommand("vscode.open", input.modified, options);
  }
  const open = allTabs().filter((tab) => tabs.includes(tab));
  if (open.length > 0) await vscode.window.tabGroups.close(open, true);
}
