import * as vscode from "vscode";

/** Of a single diff's sides, and of those in a changes editor. */
export const SCHEMES = { diff: "code-mode-change", list: "code-mode-changes" };

const OUR_TITLE = /^((Thread|Turn|Edit|Cell \S+) Changes|(Before|After) the Edit ↔)/;

/** The stable API has no type for a changes editor's tab, but every kind that it knows names a file or a view. */
export function isList({ input }: vscode.Tab): boolean {
  return !["uri", "modified", "viewType"].some((key) => key in ((input as object | undefined) ?? {}));
}

/** The changes editors that we opened, in this window's life or before a reload. */
export function listTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap(({ tabs }) =>
    tabs.filter((tab) => isList(tab) && OUR_TITLE.test(tab.label)),
  );
}
