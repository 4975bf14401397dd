import { existsSync } from "node:fs";
import { basename } from "node:path";
import * as vscode from "vscode";
import { count } from "../../../base/text.ts";
import type { ReviewFile } from "../../../protocol/app/changes.ts";
import type { AppClient } from "../../../protocol/app/client.ts";
import type { ChangeSelection } from "../../../protocol/app/sidebar.ts";
import type { ItemId } from "../../../protocol/ids.ts";
import { allTabs, uriOf } from "../documents.ts";
import { showInfo } from "../messages.ts";
import { isChangesEditor, listTabs, SCHEMES } from "./tabs.ts";
import { type Version, versionAt, versionReader, versionUri } from "./versions.ts";

/** The changes editor loads every file that it is given. */
const MAX_FILES = 1000;

/** A diff is not updated by later edits, so `lastEdits` records the newest edit that it shows of each file. */
export type ShownChanges = ChangeSelection & { lastEdits?: ReadonlyMap<string, ItemId | undefined> };

function scopeName({ scope }: ChangeSelection): string {
  return scope.type === "cell"
    ? `Cell ${scope.cellId}`
    : { thread: "Thread", turn: "Turn", item: "Edit", since: "Restore" }[scope.type];
}

/** VS Code's own diff editors, and which changes each of their tabs shows. */
export class Diffs implements vscode.Disposable {
  readonly #client: AppClient;
  #listProvider: vscode.Disposable | undefined;
  /** The open changes editor (multi-file diff). Its tab is recognised by its label, which starts with `title`. */
  #list: { title: string; selection: ShownChanges } | undefined;

  constructor(client: AppClient) {
    this.#client = client;
  }

  get activeDiff(): ShownChanges | undefined {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab && this.#shownIn(tab);
  }

  async open(selection: ChangeSelection, files: readonly ReviewFile[]): Promise<void> {
    const { threadId, scope } = selection;
    const openedAt = Date.now();
    const scheme = this.#schemeFor(files.length);
    const side = ({ path, lastEdit }: ReviewFile, name: Version["side"]): vscode.Uri =>
      versionUri(scheme, { threadId, scope, path, side: name, openedAt, lastEdit });
    const [only, ...others] = files;
    if (only && others.length === 0) {
      const title = `${basename(only.path)} (${scopeName(selection)} Changes${only.outOfDate ? ", out of date" : ""})`;
      return vscode.commands.executeCommand("vscode.diff", side(only, "before"), side(only, "after"), title);
    }

    const stale = files.filter(({ outOfDate }) => outOfDate).length;
    const title = `${scopeName(selection)} Changes${stale > 0 ? `, ${stale} out of date` : ""}`;
    const shown = files.slice(0, MAX_FILES);
    const rows = shown.map((file) => [
      uriOf(file.path),
      file.kind === "add" ? undefined : side(file, "before"),
      file.kind === "delete" ? undefined : side(file, "after"),
    ]);
    await this.closeLists();
    // Its buttons act on what it shows, not on files that are changed after it has opened.
    const lastEdits = new Map(shown.map(({ path, lastEdit }) => [path, lastEdit]));
    this.#list = { title, selection: { threadId, scope, paths: [...lastEdits.keys()], lastEdits } };
    await vscode.commands.executeCommand("vscode.changes", title, rows);
    if (files.length > MAX_FILES) {
      showInfo(`The review shows ${MAX_FILES} of ${count(files.length, "file")}. Keep or undo these to see the next.`);
    }
  }

  /** A saved version on the left, and on the right the person's own file, which they can edit. */
  async compare({ threadId, scope }: ChangeSelection, paths: readonly string[], side: Version["side"]): Promise<void> {
    const openedAt = Date.now();
    const title = `${side === "before" ? "Before" : "After"} the Edit ↔ Your Version`;
    const scheme = this.#schemeFor(paths.length);
    const rows = paths.slice(0, MAX_FILES).map((path) => {
      const file = uriOf(path);
      return [file, versionUri(scheme, { threadId, scope, path, side, openedAt }), existsSync(path) ? file : undefined];
    });
    const [, saved, own] = rows[0] ?? [];
    if (rows.length > 1 || !own) await vscode.commands.executeCommand("vscode.changes", title, rows);
    else await vscode.commands.executeCommand("vscode.diff", saved, own, `${basename(own.path)} (${title})`);
  }

  /** Closes our changes editors, those from before a reload too. */
  async closeLists(): Promise<void> {
    this.#list = undefined;
    await this.#close(listTabs());
  }

  /** Closes each diff whose changes have all been kept or undone. */
  async closeDecided(isDecided: (shown: ChangeSelection) => Promise<boolean>): Promise<void> {
    const decided: vscode.Tab[] = [];
    for (const tab of allTabs()) {
      const shown = this.#shownIn(tab);
      if (shown && (await isDecided(shown))) decided.push(tab);
    }
    await this.#close(allTabs().filter((tab) => decided.includes(tab)));
  }

  dispose(): void {
    this.#listProvider?.dispose();
  }

  /**
   * A changes editor has its own URI scheme, whose provider is registered only on demand. One that a reload restores
   * then finds no provider and is closed: loading its hundreds of files would freeze the window.
   */
  #schemeFor(files: number): string {
    if (files <= 1) return SCHEMES.diff;
    this.#listProvider ??= vscode.workspace.registerTextDocumentContentProvider(SCHEMES.list, {
      provideTextDocumentContent: versionReader(this.#client),
    });
    return SCHEMES.list;
  }

  #shownIn(tab: vscode.Tab): ShownChanges | undefined {
    if (isChangesEditor(tab))
      return this.#list && tab.label.startsWith(this.#list.title) ? this.#list.selection : undefined;
    const version = tab.input instanceof vscode.TabInputTextDiff ? versionAt(tab.input.modified) : undefined;
    if (!version) return undefined;
    const { threadId, scope, path, lastEdit } = version;
    return { threadId, scope, paths: [path], lastEdits: new Map([[path, lastEdit]]) };
  }

  async #close(tabs: vscode.Tab[]): Promise<void> {
    if (tabs.length > 0) await vscode.window.tabGroups.close(tabs, true);
  }
}
