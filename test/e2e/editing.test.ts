import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterEach, expect, test } from "vitest";
import { patching } from "./support/cells.ts";
import { shareWindow } from "./support/fixture.ts";
import { captureWindow } from "./support/gallery.ts";
import { closeTabs, editorText, evaluate, tabs, typeInto, writeFiles } from "./support/project.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

const numbered = (length: number) => Array.from({ length }, (_, index) => index);

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) =>
    writeFiles(folder, {
      "long.txt": numbered(20)
        .map((index) => `line ${index + 1}\n`)
        .join(""),
    }),
);
afterEach(() => closeTabs(ui));

const inFolder = (name: string) => path.join(ui.editor.folder, name);
const read = (name: string) => readFileSync(inFolder(name), "utf8");

test("one review lists 40 files, the person leaves out two, and the model learns which", async () => {
  const names = numbered(40).map((index) => `forty/f${index}.txt`);
  writeFiles(ui.editor.folder, Object.fromEntries(names.map((name) => [name, "old\n"])));
  await evaluate(ui, names.map((name) => patching([[name, "old", "new"]])).join("\n"));
  expect(await ui.toast("Code Mode").count()).toBe(0);

  await ui.pendingChanges.getByRole("button", { name: "40 files" }).click();
  expect(await ui.pendingChanges.getByRole("listitem").count()).toBe(40);
  await ui.pendingChanges.getByRole("button", { name: "Undo f1.txt" }).focus();
  await ui.page.keyboard.press("Enter");
  await shows(ui.pendingChanges, "39 files");
  await ui.pendingChanges.getByRole("button", { name: "f10.txt forty" }).click();
  await shows(tabs(ui), "f10.txt (Thread Changes)");
  await captureWindow(ui, "review-one-file");
  await press(ui.page.locator(".editor-actions"), "Undo These Changes");
  await shows(ui.pendingChanges, "38 files");
  await ui.palette("Code Mode: Keep All Changes");
  await ui.pendingChanges.waitFor({ state: "detached" });

  expect(names.filter((name) => read(name) === "old\n")).toEqual(["forty/f1.txt", "forty/f10.txt"]);
  const next = await ui.ask("What now?");
  const told = JSON.stringify(next.body.input.slice(-3));
  next.say("Nothing.");
  expect(told).toContain("forty/f1.txt");
  expect(told).toContain("forty/f10.txt");
  expect(told).not.toContain("forty/f2.txt");
});

test("a cell sees unsaved text, its patch joins the person's change, and only Save and Run saves it", async () => {
  await ui.configure({ "files.autoSave": "off" });
  const before = read("long.txt");
  await typeInto(ui, "long.txt", "mine ");
  const seen = await evaluate(
    ui,
    `const seen = await tools.read_file({ path: "long.txt" });\n${patching([["long.txt", "line 20", "patched"]])}\nreturn seen`,
  );
  expect(seen).toBe(`mine ${before}`);
  await shows(editorText(ui), /mine\sline\s1.*patched/s);
  const cat = `return tools.exec_command({ cmd: "cat long.txt" })`;
  const question = /Save this file before a command runs\?.*long\.txt/;
  const command = await evaluate(ui, cat, async () => {
    await shows(ui.question(2), question);
    await shows(ui.toasts, question);
    await press(ui.toasts, "Run Without Saving");
  });
  expect([command.output, read("long.txt")]).toEqual([before, before]);

  await press(ui.pendingChanges, "Undo All");
  await shows(editorText(ui), /mine\sline\s1.*line\s20/s);
  expect(read("long.txt")).toBe(before);

  // A thread does not ask again about a file that the person chose not to save.
  await ui.newThread();
  await evaluate(ui, patching([["long.txt", "line 20", "again"]]));
  const saved = await evaluate(ui, cat, async () => {
    await ui.cellIs(2, "Needs approval");
    await ui
      .cell(2)
      .getByRole("button", { name: /cat.*waiting/ })
      .waitFor();
    await press(ui.question(2), "Save and Run");
  });
  expect(saved.output).toBe(`mine ${before.replace("line 20", "again")}`);
});

test("undo raises a file that the person has edited since, and overwrites it only when told to", async () => {
  writeFiles(ui.editor.folder, { "a.txt": "a\n", "b.txt": "b\n" });
  await evaluate(
    ui,
    patching([
      ["a.txt", "a", "A"],
      ["b.txt", "b", "B"],
    ]),
  );
  writeFiles(ui.editor.folder, { "b.txt": "mine\n", "notes.txt": "notes\n" });
  await shows(ui.pendingChanges, "Out of date: 1 file");
  await ui.cell(1).getByRole("button", { name: "2 files changed" }).click();
  await ui.cell(1).getByRole("button", { name: "Modified b.txt" }).click();
  await shows(tabs(ui), "b.txt (Cell 1 Changes, out of date)");
  await captureWindow(ui, "review-out-of-date");

  await press(ui.pendingChanges, "Undo All");
  await shows(ui.dialog, "b.txt has changed since");
  await captureWindow(ui, "review-conflict");
  expect(["a.txt", "b.txt", "notes.txt"].map(read)).toEqual(["a\n", "mine\n", "notes\n"]);
  await press(ui.dialog, "Compare");
  await shows(tabs(ui), "Your Version");
  await ui.toast("b.txt has changed since").waitFor();
  await captureWindow(ui, "review-compare");
  await press(ui.toast("b.txt has changed since"), "Overwrite");
  await expect.poll(() => read("b.txt")).toBe("b\n");

  await press(ui.toast("Undid the changes to 2 files"), "Redo");
  await expect.poll(() => ["a.txt", "b.txt"].map(read)).toEqual(["A\n", "mine\n"]);
});

test("the palette keeps, undoes and restores chosen files, and an open diff follows later edits", async () => {
  await ui.configure({ "files.encoding": "windows1252" });
  writeFiles(ui.editor.folder, { "kept.txt": "old\n", "own.txt": "old\n" });
  writeFileSync(inFolder("latin.txt"), "café\n", "latin1");
  const latin = () => readFileSync(inFolder("latin.txt"), "latin1");
  async function tick(command: string, name: string) {
    await ui.palette(`Code Mode: ${command}`);
    await ui.pick(name);
    await press(ui.page.locator(".quick-input-widget"), "OK");
  }
  await evaluate(
    ui,
    patching([
      ["kept.txt", "old", "new"],
      ["own.txt", "old", "new"],
      ["latin.txt", "café", "thé"],
    ]),
  );
  expect(latin()).toBe("thé\n");
  await tick("Keep Files", "kept.txt");
  await shows(ui.pendingChanges, "2 files");

  writeFiles(ui.editor.folder, { "own.txt": "mine\n" });
  await tick("Undo Files", "own.txt");
  await press(ui.dialog, "Keep My Version");
  await ui.pendingChanges.getByRole("button", { name: /^1 file/ }).waitFor();

  await ui.palette("Code Mode: Review Changes");
  await shows(ui.page.locator(".monaco-diff-editor"), /café.*thé/s);
  await evaluate(ui, patching([["latin.txt", "thé", "crème"]]));
  await shows(ui.page.locator(".monaco-diff-editor"), "crème");
  await press(ui.page.locator(".editor-actions"), "Open Changed File");
  await shows(tabs(ui).and(ui.page.locator(".active")), /^latin\.txt(?! \()/);

  await ui.palette("Code Mode: Restore to Message");
  await ui.pick("Go on.");
  await press(ui.dialog, "Restore");
  await expect.poll(latin).toBe("thé\n");
  expect(["kept.txt", "own.txt"].map(read)).toEqual(["new\n", "mine\n"]);
});

test("restoring to an earlier message undoes what came after it, kept or not", async () => {
  const write = (name: string, content: string) =>
    `await tools.write_file(${JSON.stringify({ path: name, content })});`;
  await evaluate(ui, write("story.txt", "one"));
  await evaluate(ui, write("story.txt", "two") + write("sequel.txt", "three"));
  await ui.view.getByRole("button", { name: "Review This Turn's Changes" }).last().click();
  await shows(tabs(ui), "Turn Changes (2 files)");
  await shows(ui.page.locator(".multiDiffEntry"), /one.*two/s);
  await captureWindow(ui, "review-turn");
  await press(ui.page.locator(".editor-actions"), "Keep These Changes");
  await tabs(ui).waitFor({ state: "detached" });
  await ui.view.getByRole("button", { name: "Restore to Here" }).last().click();
  await press(ui.dialog, "Restore");
  await ui.toast("Undid the changes to 2 files").waitFor();
  expect([read("story.txt"), existsSync(inFolder("sequel.txt"))]).toEqual(["one", false]);
});

test("an edit that needs approval shows its diff, and one answer covers the rest of the cell", async () => {
  await ui.configure({ "codeMode.approvals.policy": "untrusted" });
  writeFiles(ui.editor.folder, { "c.txt": "before\n", "d.txt": "d\n" });
  const steps = [
    { step: "Read the files", status: "completed" },
    { step: "Change both of them", status: "in_progress" },
  ];
  const plan = `await tools.update_plan(${JSON.stringify({ plan: steps })});`;
  await evaluate(ui, plan + patching([["c.txt", "before", "after"]]) + patching([["d.txt", "d", "D"]]), async () => {
    const question = ui.question(1);
    await shows(question.getByRole("group", { name: "Diff" }), "-before+after");
    await captureWindow(ui, "review-approval");
    await press(question, "Allow for This Cell");
  });
  expect(["c.txt", "d.txt"].map(read)).toEqual(["after\n", "D\n"]);

  await ui.view
    .getByRole("region", { name: "Plan" })
    .getByRole("button", { name: "Change both of them 1 of 2" })
    .click();
  await ui.pendingChanges.getByRole("button", { name: "2 files" }).click();
  await ui.widenSidebar(250);
  await captureWindow(ui, "review-narrow");
  expect(await ui.view.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
});

test("an image that the model has viewed opens from the thread", async () => {
  const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
  writeFileSync(inFolder("dot.png"), Buffer.from(pixel, "base64"));
  await evaluate(ui, `await tools.view_image({ path: "dot.png" })`);
  await press(ui.view, "Viewed dot.png");
  await expect.poll(() => tabs(ui).allInnerTexts()).toEqual([expect.stringContaining("dot.png")]);
});
