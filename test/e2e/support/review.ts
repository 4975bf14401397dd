import type { Workbench } from "./workbench.ts";

/** A text of numbered lines, with some of them replaced. */
export const numberedLines = (length: number, replaced: Record<number, string> = {}) =>
  Array.from({ length }, (_, index) => `${replaced[index + 1] ?? `line ${index + 1}`}\n`).join("");

export const activeTab = (ui: Workbench) => ui.page.locator(".editor-group-container.active .tab.active");

/** The buttons above the hunks, in no particular order. */
export const hunkButtons = (ui: Workbench) => ui.page.locator(".codelens-decoration").filter({ visible: true });

/** The text on one side of the active diff, as far as it is drawn. */
export const sideText = (ui: Workbench, side: "original" | "modified") =>
  ui.page
    .locator(`.editor-instance .monaco-diff-editor .editor.${side} .lines-content > .view-lines > .view-line`)
    .evaluateAll((lines: any[]) =>
      lines
        .sort((a, b) => a.offsetTop - b.offsetTop)
        .map((line) => line.textContent.replaceAll("\u00A0", " "))
        .join("\n"),
    );

export const SIDE_BY_SIDE = { "diffEditor.useInlineViewWhenSpaceIsLimited": false };
