import { existsSync } from "node:fs";
import { basename } from "node:path";
import * as vscode from "vscode";
import type { ReviewFile } from "../../protocol/changes.ts";
import type { ChangeSelection } from "../../protocol/sidebar.ts";
import { allTabs, uriOf } from "../documents.ts";
import { showNews } from "../messages.ts";
import { type Version, versionAt, versionUri } from "./versions.ts";
import { files as countFiles } from "./wording.ts";

/** The changes editor loads every file that it is given. */
const MOST_FILES = 1000;

function scopeName({ scope }: ChangeSelection): string {
  return scope.type === "cell" ? `Cell ${scope.cellId}` : { thread: "Thread", turn: "Turn", item: "Edit" }[scope.type];
}

/** VS Code's own diff editors, and which changes each of their tabs shows. */
export class Diffs {
  /** A changes editor tells extensions nothing but its label, which starts with our title. */
  readonly #reviews = new Map<string, ChangeSelection>();

  get onShow(): ChangeSelection | undefined {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab && this.#shownIn(tab);
  }

  async open(selection: ChangeSelection, files: readonly ReviewFile[]): Promise<void> {
    const { threadId, scope } = selection;
    const openedAt = Date.now();
    const side = ({ path }: ReviewFile, name: Version["side"]): vscode.Uri =>
      versionUri({ threadId, scope, path, side: name, openedAt });
    const [only, ...others] = files;
    if (only && others.length === 0) {
      const title = `${basename(only.path)} (${scopeName(selection)} Changes)`;
      return vscode.commands.executeCommand("vscode.diff", side(only, "before"), side(only, "after"), title);
    }

    const stale = files.filter(({ outOfDate }) => outOfDate).length;
    const title = `${scopeName(selection)} Changes${stale > 0 ? `, ${stale} out of date` : ""}`;
    const shown = files.slice(0, MOST_FILES);
    const rows = shown.map((file) => [
      uriOf(file.path),
      file.kind === "add" ? undefined : side(file, "before"),
      file.kind === "delete" ? undefined : side(file, "after"),
    ]);
    await this.#close(allTabs().filter((tab) => this.#titleOf(tab) !== undefined));
    this.#reviews.clear();
    // Its buttons act on what it shows, not on files that are changed after it has opened.
    this.#reviews.set(title, { threadId, scope, paths: shown.map(({ path }) => path) });
    await vscode.commands.executeCommand("vscode.changes", title, rows);
    if (files.length > MOST_FILES) {
      showNews(`The review shows ${MOST_FILES} of ${countFiles(files.length)}. Keep or undo these to see the next.`);
    }
  }

  /** A saved version on the left, and on the right the person's own file, which they can edit. */
  async compare({ threadId, scope }: ChangeSelection, paths: readonly string[], side: Version["side"]): Promise<void> {
    const openedAt = Date.now();
    const title = `${side === "before" ? "Before" : "After"} the Edit ↔ Your Version`;
    const rows = paths.slice(0, MOST_FILES).map((path) => {
      const file = uriOf(path);
      return [file, versionUri({ threadId, scope, path, side, openedAt }), existsSync(path) ? file : undefined];
    });
    const [, saved, own] = rows[0] ?? [];
    if (rows.length > 1 || !own) await vscode.commands.executeCommand("vscode.changes", title, rows);
    else await vscode.commands.executeCommand("vscode.diff", saved, own, `${basename(own.path)} (${title})`);
  }

  /** Closes the diffs of a thread that show nothing but files which have now been decided. */
  async closeDecided({ threadId }: ChangeSelection, pending: ReadonlySet<string>): Promise<void> {
    await this.#close(
      allTabs().filter((tab) => {
        const shown = this.#shownIn(tab);
        return shown?.threadId === threadId && !shown.paths?.some((path) => pending.has(path));
      }),
    );
  }

  #titleOf({ label, input }: vscode.Tab): string | undefined {
    if (input instanceof vscode.TabInputText || input instanceof vscode.TabInputTextDiff) return undefined;
    return this.#reviews.keys().find((title) => label.startsWith(title));
  }

  #shownIn(tab: vscode.Tab): ChangeSelection | undefined {
    const version = tab.input instanceof vscode.TabInputTextDiff ? versionAt(tab.input.modified) : undefined;
    if (version) return { threadId: version.threadId, scope: version.scope, paths: [version.path] };
    return this.#reviews.get(this.#titleOf(tab) ?? "");
  }

  async #close(tabs: vscode.Tab[]): Promise<void> {
    if (tabs.length > 0) await vscode.window.tabGroups.close(tabs, true);
  }
}
