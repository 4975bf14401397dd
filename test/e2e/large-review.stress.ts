import { expect, test } from "vitest";
import { run } from "./support/cells.ts";
import { SETUP_TIMEOUT } from "./support/editor.ts";
import { shareWindow } from "./support/fixture.ts";
import { captureWindow } from "./support/gallery.ts";
import { evaluate, readTree, writeFiles } from "./support/project.ts";
import { activeTab, hunkButtons, numberedLines } from "./support/review.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

const nameOf = (index: number) => `f${String(index).padStart(4, "0")}.txt`;
const FILES = Object.fromEntries(
  Array.from({ length: 5000 }, (_, index) => [nameOf(index), numberedLines(40, { 1: `file ${index}` })]),
);

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => writeFiles(folder, FILES),
);

test("5,000 files that one command changed are reviewed in parts, and undone", { timeout: SETUP_TIMEOUT }, async () => {
  await evaluate(ui, run("sed -i 's/^line 5$/fifth/' *.txt"));
  await shows(ui.pendingChanges, "5,000 files");
  await shows(ui.cell(1), "Review all 5,000 files");

  await ui.palette("Code Mode: Go to Next Hunk");
  await shows(hunkButtons(ui), "Keep");
  for (const index of [1, 2, 3]) {
    await ui.page.keyboard.press("Alt+y");
    await shows(activeTab(ui), nameOf(index));
  }

  await press(ui.pendingChanges, "Review");
  await shows(activeTab(ui), "first of 4,997 (300 files)");
  await shows(ui.page.locator(".multiDiffEntry"), "fifth");
  await captureWindow(ui, "review-5000-files");
  await press(ui.page.locator(".editor-actions"), "Keep These Changes");
  await shows(activeTab(ui), "first of 4,697 (300 files)");

  await press(ui.pendingChanges, "Undo All");
  await ui.toast("Undid the changes to 4,697 files").waitFor();
  const changed = Object.entries(readTree(ui.editor.folder)).filter(([name, text]) => text !== FILES[name]);
  expect(changed.map(([name]) => name).sort()).toEqual(Object.keys(FILES).slice(0, 303));
});
