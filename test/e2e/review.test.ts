import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import path from "node:path";
import { beforeEach, expect, test } from "vitest";
import { patching, run } from "./support/cells.ts";
import { shareWindow } from "./support/fixture.ts";
import { audit, captureWindow } from "./support/gallery.ts";
import { closeTabs, editorText, evaluate, readTree, tabs, typeInto, writeFiles } from "./support/project.ts";
import { activeTab, hunkButtons, numberedLines, SIDE_BY_SIDE, sideText } from "./support/review.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
/** Quick Open caches the folder's names, so the file to type in is there from the start. */
const TYPED = "typed.txt";
shareWindow(
  (opened) => (ui = opened),
  (folder) => writeFiles(folder, { [TYPED]: "" }),
);
beforeEach(async () => {
  await closeTabs(ui);
  for (const name of readdirSync(ui.editor.folder)) if (name !== TYPED) rmSync(inFolder(name), { recursive: true });
});

const inFolder = (name: string) => path.join(ui.editor.folder, name);
const read = (name: string) => readFileSync(inFolder(name), "utf8");
const write = (files: Record<string, string>) => writeFiles(ui.editor.folder, files);
const edit = (name: string, lines: Record<number, string>) =>
  Object.entries(lines)
    .map(([line, text]) => patching([[name, `line ${line}`, text]]))
    .join("");
const expand = () => ui.pendingChanges.getByRole("button", { name: /^\d+ files?/ }).click();
const row = (name: string) => ui.pendingChanges.getByRole("listitem").filter({ hasText: name });
const redoBar = () => ui.view.getByRole("region", { name: "Undone changes" });

async function restoreTo(message: number) {
  await ui.view.getByRole("button", { name: "Restore to Here" }).nth(message).click();
  await press(ui.dialog, "Restore");
}

test("a turn that edits, formats, moves and deletes is reviewed by hunk with keys, and then rewound", async () => {
  const first = { "a.txt": numberedLines(90), "b.txt": "one  \ntwo\n", "c.txt": "gone\n", "old.txt": "moved\n" };
  write(first);
  const tree = readTree(ui.editor.folder);
  await evaluate(
    ui,
    edit("a.txt", { 3: "third", 10: "tenth", 50: "middle", 88: "late" }) +
      run("sed -i 's/ *$//' b.txt && mv old.txt new.txt && rm c.txt"),
  );
  await ui.palette("Code Mode: Go to Next Hunk");
  await shows(activeTab(ui), "a.txt (Thread Changes)");
  await shows(hunkButtons(ui), /1\sof\s4/);
  await captureWindow(ui, "review-hunks");

  // Pressed with no pause: each key starts where the one before left the cursor.
  for (const key of ["Alt+y", "Alt+y"]) await ui.page.keyboard.press(key);
  await shows(ui.statusBar, "Ln 50,");
  await ui.page.keyboard.press("Alt+n");
  await shows(ui.statusBar, "Ln 88,");
  await ui.page.keyboard.press("Alt+y");
  await shows(activeTab(ui), "b.txt");
  expect(read("a.txt")).toBe(numberedLines(90, { 3: "third", 10: "tenth", 88: "late" }));
  await shows(hunkButtons(ui), /Whitespace\sonly/);
  await ui.page.keyboard.press("Alt+F5");
  await shows(activeTab(ui), "c.txt (Thread Changes, deleted)");
  await ui.page.keyboard.press("Alt+n");
  await shows(activeTab(ui), "new.txt (Thread Changes, moved from old.txt)");
  expect(read("c.txt")).toBe("gone\n");
  await captureWindow(ui, "review-moved");
  await ui.page.keyboard.press("Alt+y");
  await shows(activeTab(ui), "b.txt");
  await ui.page.keyboard.press("Alt+y");
  await ui.pendingChanges.waitFor({ state: "detached" });
  await tabs(ui).waitFor({ state: "detached" });

  await restoreTo(0);
  await expect.poll(() => readTree(ui.editor.folder)).toEqual(tree);
});

test("the right side is the real file, typing in it is no change of the agent's, and a click decides one hunk", async () => {
  await ui.configure({ ...SIDE_BY_SIDE, "files.autoSave": "off" });
  write({ "a.txt": numberedLines(16) });
  await evaluate(ui, edit("a.txt", { 5: "fifth", 12: "twelfth" }));
  await press(ui.pendingChanges, "Review");
  await shows(hunkButtons(ui), /2\sof\s2/);
  await ui.page.keyboard.press("ControlOrMeta+Home");
  await ui.page.keyboard.type("mine ");
  await expect.poll(() => sideText(ui, "original")).toBe(numberedLines(16, { 1: "mine line 1" }));
  await captureWindow(ui, "review-typing");

  await hunkButtons(ui)
    .filter({ hasText: /1\sof\s2/ })
    .getByText("Undo")
    .dblclick();
  await expect.poll(() => sideText(ui, "modified")).toBe(numberedLines(16, { 1: "mine line 1", 12: "twelfth" }));
  await expect.poll(() => hunkButtons(ui).allInnerTexts()).toEqual([expect.not.stringMatching(/of/)]);
  await hunkButtons(ui).getByText("Keep").click();
  await ui.pendingChanges.waitFor({ state: "detached" });
  // The diff has closed, and the unsaved text has a tab of its own.
  await expect.poll(() => tabs(ui).allInnerTexts()).toEqual([expect.stringMatching(/^a\.txt\s*$/)]);
  await ui.palette("File: Save All Files");
  await expect.poll(() => read("a.txt")).toBe(numberedLines(16, { 1: "mine line 1", 12: "twelfth" }));
});

test.each(["off", "afterDelay"])("edits succeed while the person types, with auto save %s", async (autoSave) => {
  await ui.configure({ "files.autoSave": autoSave, "files.autoSaveDelay": 50, "editor.quickSuggestions": false });
  const name = TYPED;
  write({ [name]: numberedLines(20) });
  await ui.quickOpen(name);
  await editorText(ui).waitFor();
  const lines = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [index + 5, `edit ${index}`]));
  let typed = "";
  async function type() {
    await editorText(ui).click();
    await ui.page.keyboard.press("ControlOrMeta+Home");
    while (!existsSync(inFolder("done"))) {
      const digit = String(typed.length % 10);
      await ui.page.keyboard.type(digit, { delay: autoSave === "off" ? 30 : 150 });
      typed += digit;
      if (typed.length === 3) write({ go: "" });
    }
  }
  const failures = await evaluate(
    ui,
    `while (await failure(tools.read_file({ path: "go" })) !== "no failure") await new Promise((go) => setTimeout(go, 50));
const failures = [];
for (const [line, text] of Object.entries(${JSON.stringify(lines)}))
  failures.push(await failure(tools.edit_file({ path: "${name}", old_string: "line " + line + "\\n", new_string: text + "\\n" })));
await tools.write_file({ path: "done", content: "" });
return failures`,
    type,
  );
  expect(failures).toEqual(Array(12).fill("no failure"));
  await ui.palette("File: Save All Files");
  await expect.poll(() => read(name)).toBe(numberedLines(20, { ...lines, 1: `${typed}line 1` }));
});

test("Compare in a restore shows exactly what Overwrite writes, and the person's other line stays", async () => {
  await ui.configure(SIDE_BY_SIDE);
  write({ "a.txt": numberedLines(12) });
  await evaluate(ui, edit("a.txt", { 2: "turn one" }));
  write({ "a.txt": `${numberedLines(12, { 2: "turn one, and mine" })}my own line\n` });
  await evaluate(ui, edit("a.txt", { 7: "turn two" }));
  await restoreTo(0);
  await press(ui.dialog, "Compare");
  await shows(activeTab(ui), "a.txt (After Restore ↔ Your Version)");
  const written = `${numberedLines(12)}my own line\n`;
  await expect.poll(() => sideText(ui, "original")).toBe(written);
  expect(await sideText(ui, "modified")).toBe(read("a.txt"));
  await captureWindow(ui, "review-compare-restore");
  await press(ui.toast("a.txt has changed since"), "Overwrite");
  await expect.poll(() => read("a.txt")).toBe(written);
  await tabs(ui).waitFor({ state: "detached" });
});

test("a double click on Undo leaves the kept change that the row shows next", async () => {
  write({ "a.txt": numberedLines(12), "b.txt": "line 1\n" });
  await evaluate(ui, edit("a.txt", { 2: "kept" }));
  await press(ui.pendingChanges, "Keep All");
  await ui.pendingChanges.waitFor({ state: "detached" });
  await evaluate(ui, edit("a.txt", { 9: "unwanted" }) + edit("b.txt", { 1: "waiting" }));
  await expand();
  await row("a.txt").getByRole("button", { name: "Undo a.txt" }).hover();
  const { mouse } = ui.page;
  await mouse.down({ clickCount: 1 });
  await mouse.up({ clickCount: 1 });
  // The worst case: the row has changed by the time of the second click.
  const undoKept = row("a.txt").getByRole("button", { name: "which you kept" });
  await undoKept.hover();
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
  // This undo comes after any that the second click began.
  await row("b.txt").getByRole("button", { name: "Undo b.txt" }).dblclick();
  await ui.pendingChanges.waitFor({ state: "detached" });
  await shows(redoBar(), "2 undos");
  expect(["a.txt", "b.txt"].map(read)).toEqual([numberedLines(12, { 2: "kept" }), "line 1\n"]);

  await ui.cell(1).locator(".card-head").getByRole("button").click();
  await ui.cell(1).getByRole("group", { name: "Changes" }).getByRole("button", { name: "1 file changed" }).click();
  await ui.cell(1).getByRole("button", { name: "which you kept" }).click();
  await expect.poll(() => read("a.txt")).toBe(numberedLines(12));
});

test("Keep My Version in a restore leaves earlier changes waiting for review", async () => {
  write({ "a.txt": numberedLines(12) });
  await evaluate(ui, edit("a.txt", { 2: "unreviewed" }));
  await evaluate(ui, edit("a.txt", { 9: "later" }));
  write({ "a.txt": numberedLines(12, { 2: "unreviewed", 9: "mine" }) });
  await shows(ui.pendingChanges, "Out of date");
  await restoreTo(1);
  await press(ui.dialog, "Keep My Version");
  await ui.pendingChanges.getByText("Out of date").waitFor({ state: "detached" });
  await press(ui.pendingChanges, "Undo All");
  await expect.poll(() => read("a.txt")).toBe(numberedLines(12, { 9: "mine" }));
});

test("a changes editor has no file that came and went or was undone, and marks no rename", async () => {
  const names = ["a.txt", "b.txt", "c.txt"];
  write(Object.fromEntries(names.map((name) => [name, "line 1\n"])));
  await evaluate(
    ui,
    `${names.map((name) => edit(name, { 1: "new" })).join("")}await tools.write_file({ path: "brief.txt", content: "x" });
await tools.apply_patch("*** Begin Patch\\n*** Delete File: brief.txt\\n*** End Patch");`,
  );
  const headers = ui.page.locator(".multiDiffEntry .header .file-path").filter({ visible: true });
  const listed = async () => (await headers.allInnerTexts()).map((text) => text.trim()).sort();
  await expand();
  await expect.poll(() => ui.pendingChanges.getByRole("listitem").count()).toBe(3);
  await press(ui.pendingChanges, "Review");
  await expect.poll(listed).toEqual(names);
  await expect.poll(() => hunkButtons(ui).count()).toBe(3);
  await captureWindow(ui, "review-changes-editor");
  await press(ui.pendingChanges, "Undo b.txt");
  await expect.poll(listed).toEqual(["a.txt", "c.txt"]);

  write({ "a.txt": "mine\n", "c.txt": "mine\n" });
  await press(ui.pendingChanges, "Undo All");
  await press(ui.dialog, "Compare");
  await shows(activeTab(ui), "After Undo ↔ Your Version");
  await expect.poll(listed).toEqual(["a.txt", "c.txt"]);
  await expect.poll(() => hunkButtons(ui).count()).toBe(0);
  await captureWindow(ui, "review-compare-files");
  await press(ui.toast("2 files have changed since"), "Keep My Version");
  await tabs(ui).waitFor({ state: "detached" });
});

test("redo is a stack that survives a reload, and compares before it overwrites", async () => {
  await ui.configure(SIDE_BY_SIDE);
  write({ "a.txt": "line 1\n", "b.txt": "line 1\n" });
  await evaluate(ui, edit("a.txt", { 1: "A" }) + edit("b.txt", { 1: "B" }));
  await expand();
  await press(ui.pendingChanges, "Undo a.txt");
  await shows(redoBar(), "1 undo");
  await press(redoBar(), "Hide");
  await redoBar().waitFor({ state: "detached" });
  await ui.palette("Code Mode: Redo Changes");
  await press(ui.pendingChanges, "Undo a.txt");
  await shows(redoBar(), "1 undo");
  await press(ui.pendingChanges, "Undo b.txt");
  await shows(redoBar(), "2 undos");
  await ui.reload();
  await press(redoBar(), "Redo");
  await expect.poll(() => ["a.txt", "b.txt"].map(read)).toEqual(["line 1\n", "B\n"]);

  write({ "a.txt": "mine\n" });
  await ui.palette("Code Mode: Redo Changes");
  await press(ui.dialog, "Compare");
  await expect.poll(() => sideText(ui, "original")).toBe("A\n");
  await press(ui.toast("a.txt has changed since the undo"), "Overwrite");
  await expect.poll(() => read("a.txt")).toBe("A\n");
  await redoBar().waitFor({ state: "detached" });
});

test("a command's card lists its changes of every kind, and an undo across a moved HEAD asks", async () => {
  const git = (...args: string[]) =>
    execFileSync("git", args, { cwd: ui.editor.folder, env: { ...process.env, HOME: ui.editor.userHome } });
  write({ "a.txt": "old\n", "run.sh": "true\n", "src/old.txt": "moved\n" });
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "First");
  await evaluate(ui, run("echo new > a.txt && chmod 755 run.sh && mkdir empty && mv src/old.txt src/new.txt"));
  await ui
    .cell(1)
    .getByRole("group", { name: "Changed by this command" })
    .getByRole("button", { name: "a.txt" })
    .click();
  await shows(activeTab(ui), "a.txt (Call Changes)");
  await shows(ui.page.locator(".monaco-diff-editor"), /old.*new/s);

  git("commit", "-qm", "Second", "a.txt");
  await expand();
  await shows(row("run.sh"), "644 → 755");
  await shows(row("empty/"), "folder");
  await shows(row("new.txt"), "← old.txt");
  await shows(ui.pendingChanges, "HEAD has moved");
  await press(ui.pendingChanges, "Review");
  await shows(ui.page.locator(".multiDiffEntry"), /Permissions:\s755/);
  await captureWindow(ui, "review-command");
  await audit(ui, "review-command");

  await press(ui.pendingChanges, "Undo All");
  await shows(ui.dialog, "HEAD has moved");
  expect(read("a.txt")).toBe("new\n");
  await press(ui.dialog, "Undo Anyway");
  await ui.pendingChanges.waitFor({ state: "detached" });
  expect([read("a.txt"), read("src/old.txt"), statSync(inFolder("run.sh")).mode & 0o777]).toEqual([
    "old\n",
    "moved\n",
    0o644,
  ]);
});

test("what the person saves in the editor during a command is not the command's", async () => {
  await ui.configure({ "files.autoSave": "off" });
  write({ "typed.txt": "own\n" });
  await evaluate(ui, run("touch began; until grep -q mine typed.txt; do sleep 0.1; done"), async () => {
    await expect.poll(() => existsSync(inFolder("began"))).toBe(true);
    await typeInto(ui, "typed.txt", "mine ");
    await ui.page.keyboard.press("ControlOrMeta+s");
  });
  await press(ui.pendingChanges, "Undo All");
  await ui.pendingChanges.waitFor({ state: "detached" });
  expect(readTree(ui.editor.folder)).toEqual({ "typed.txt": "mine own\n" });
});

test("Undo All leaves what may be the person's own, and a card names what undo does not cover", async () => {
  write({ "node_modules/left-pad/index.js": "" });
  const background = run("until [ -e go ]; do sleep 0.1; done; echo late > late.txt; sleep 600", {
    yield_time_ms: 250,
  });
  await evaluate(ui, run("echo a > a.txt; mkdir node_modules/new") + background);
  await shows(ui.cell(1).getByRole("group", { name: "Not covered by undo" }), "node_modules");
  write({ go: "" });
  await expect.poll(() => existsSync(inFolder("late.txt"))).toBe(true);
  await evaluate(ui, run("touch b.txt"));
  await expand();
  await row("late.txt").getByRole("img", { name: "May be your own work" }).waitFor();
  await captureWindow(ui, "review-unattributed");
  await press(ui.pendingChanges, "Undo All");
  await ui.toast("that may be your own work").waitFor();
  expect(["a.txt", "late.txt"].map((name) => existsSync(inFolder(name)))).toEqual([false, true]);
  await press(ui.pendingChanges, "Undo late.txt");
  await expect.poll(() => existsSync(inFolder("late.txt"))).toBe(false);
  await ui.background.getByRole("button").last().click();
  await ui.background.waitFor({ state: "detached" });
});

test("a hunk that the person has typed in asks before it is undone", async () => {
  await ui.configure(SIDE_BY_SIDE);
  write({ "a.txt": numberedLines(12) });
  await evaluate(ui, edit("a.txt", { 2: "second", 9: "ninth" }));
  await press(ui.pendingChanges, "Review");
  await shows(hunkButtons(ui), /2\sof\s2/);
  write({ "a.txt": numberedLines(12, { 2: "mine", 9: "ninth" }) });
  const conflicting = hunkButtons(ui).filter({ hasText: /Changed\sagain/ });
  await conflicting.getByText("Undo").click();
  await press(ui.dialog, "Overwrite");
  await expect.poll(() => sideText(ui, "modified")).toBe(numberedLines(12, { 9: "ninth" }));
  await press(redoBar(), "Redo");
  // The buttons from before the undo may still be on show, so they are no sign that the redo is done.
  await expect.poll(() => read("a.txt")).toBe(numberedLines(12, { 2: "mine", 9: "ninth" }));
  await conflicting.waitFor();
});
