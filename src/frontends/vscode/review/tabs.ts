import * as vscode from "vscode";
import type { ReviewScope } from "../../../protocol/app/changes.ts";

/** The URI schemes of file versions: in a single diff, and in a changes editor (VS Code's multi-file diff). */
export const SCHEMES = { diff: "code-mode-change", list: "code-mode-changes" };

/** The first word of a tab's title. */
export const SCOPE_NAMES: Record<ReviewScope["type"], string> = {
  thread: "Thread",
  turn: "Turn",
  since: "Turn",
  agent: "Agent",
  cell: "Cell",
  item: "Call",
};

const OUR_TITLE = new RegExp(
  `^((${Object.values(SCOPE_NAMES).join("|")})( \\S+)? Changes|After (Undo|Redo|Restore) ↔)`,
);

/** The stable API has no type for a changes editor's tab, so it is recognised by naming neither a file nor a view. */
export function isChangesEditor({ input }: vscode.Tab): boolean {
  return !["uri", "modified", "viewType"].some((key) => key in ((input as object | undefined) ?? {}));
}

/** The changes editors that we opened, in this window's life or before a reload. */
export function listTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap(({ tabs }) =>
    tabs.filter((tab) => isChangesEditor(tab) && OUR_TITLE.test(tab.label)),
  );
}
