import { on } from "node:events";
import { existsSync, readFileSync, watch, writeFileSync } from "node:fs";
import path from "node:path";
import { afterEach, expect, test } from "vitest";
import { findExtensionHost, PATIENCE, SETUP_TIMEOUT } from "./support/editor.ts";
import { shareWindow } from "./support/fixture.ts";
import { closeTabs, editorText, evaluate, readTree, tabs, TSCONFIG, typeInto, writeFiles } from "./support/project.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

const numbered = (length: number) => Array.from({ length }, (_, index) => index);

function user(index: number) {
  const text = `import { total } from "./core.ts";\n\nexport const value = total(${index});\n`;
  return (index % 50 === 1 ? "\uFEFF" : "") + (index % 3 === 1 ? text.replaceAll("\n", "\r\n") : text);
}

const PROJECT = {
  "tsconfig.json": TSCONFIG,
  "package.json": '{ "type": "module" }',
  "core.ts": "export function total(n: number): number {\n  return n + 1;\n}\n",
  "check.mjs": `for (let n = 0; n < 299; n++) if ((await import("./user" + n + ".ts")).value !== n + 1) process.exit(1);
console.log("299 passed");`,
  ...Object.fromEntries(numbered(299).map((index) => [`user${index}.ts`, user(index)])),
};

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => {
    writeFiles(path.join(folder, "app"), PROJECT);
    writeFiles(folder, {
      "long.txt": numbered(20)
        .map((index) => `line ${index + 1}\n`)
        .join(""),
    });
  },
);
afterEach(() => closeTabs(ui));

const inFolder = (name: string) => path.join(ui.editor.folder, name);
const read = (name: string) => readFileSync(inFolder(name), "utf8");
const eventually = (look: () => unknown) => expect.poll(look, { timeout: PATIENCE });
const pending = () => ui.view.getByRole("region", { name: "Changes to review" });
const toast = (text: string) => ui.toasts.filter({ hasText: text });
const picture = async (name: string) => {
  if (process.env.PICTURES) await ui.page.screenshot({ path: path.join(process.env.PICTURES, `review-${name}.png`) });
};

function patching(changes: [name: string, from: string, to: string][]) {
  const hunks = changes.map(([name, from, to]) => `*** Update File: ${name}\n@@\n-${from}\n+${to}\n`);
  return `await tools.apply_patch(${JSON.stringify(`*** Begin Patch\n${hunks.join("")}*** End Patch`)});`;
}

test(
  "a rename across 300 files is reviewed once, and undone after a reload with the person's edits kept",
  { timeout: SETUP_TIMEOUT },
  async () => {
    await ui.configure({ "files.autoSave": "off" });
    await typeInto(ui, "user7.ts", "/* mine */\n");
    const found = await evaluate(
      ui,
      `const { files, complete } = await tools.rename({ path: "app/core.ts", symbol: "total", new_name: "sum" });
const problems = await tools.diagnostics();
await tools.edit_file({ path: "app/core.ts", old_string: "n: number)", new_string: "n: string)" });
const broken = (await tools.diagnostics()).items.length;
await tools.edit_file({ path: "app/core.ts", old_string: "n: string)", new_string: "n: number)" });
return { files: files.length, complete, problems, broken }`,
    );
    expect(found).toEqual({ files: 300, complete: true, problems: { items: [], complete: true }, broken: 300 });
    expect(read("app/user1.ts")).toBe(user(1).replaceAll("total", "sum"));
    expect(read("app/user7.ts")).toBe(user(7));
    await shows(editorText(ui), /mine.*sum\(7\)/s);

    await shows(pending(), "300 files");
    await press(pending(), "Review");
    await shows(tabs(ui), "Thread Changes (300 files)");
    await shows(ui.page.locator(".multiDiffEntry"), "function sum");
    await picture("300-files");

    const command = JSON.stringify(`'${process.execPath}' app/check.mjs`);
    const tests = await evaluate(ui, `return tools.exec_command({ cmd: ${command} })`, async () => {
      await toast("user7.ts has unsaved changes").waitFor();
      await picture("save-and-run");
      await press(toast("user7.ts has unsaved changes"), "Save and Run");
    });
    expect(tests.output).toContain("299 passed");

    await ui.reload();
    await shows(pending(), "outside undo");
    await press(pending(), "Undo All");
    await toast("Undid the changes to 300 files").waitFor();
    await picture("undone");
    expect(readTree(inFolder("app"))).toEqual({ ...PROJECT, "user7.ts": `/* mine */\r\n${user(7)}` });
  },
);

test("one review lists 40 files, the person leaves out two, and the model learns which", async () => {
  const names = numbered(40).map((index) => `forty/f${index}.txt`);
  writeFiles(ui.editor.folder, Object.fromEntries(names.map((name) => [name, "old\n"])));
  await evaluate(ui, names.map((name) => patching([[name, "old", "new"]])).join("\n"));
  expect(await toast("Code Mode").count()).toBe(0);

  await pending().getByRole("button", { name: "40 files" }).click();
  expect(await pending().getByRole("listitem").count()).toBe(40);
  await pending().getByRole("button", { name: "Undo f1.txt" }).focus();
  await ui.page.keyboard.press("Enter");
  await shows(pending(), "39 files");
  await pending().getByRole("button", { name: "f10.txt forty" }).click();
  await shows(tabs(ui), "f10.txt (Thread Changes)");
  await picture("one-file");
  await press(ui.page.locator(".editor-actions"), "Undo These Changes");
  await shows(pending(), "38 files");
  await ui.palette("Code Mode: Keep All Changes");
  await pending().waitFor({ state: "detached" });

  expect(names.filter((name) => read(name) === "old\n")).toEqual(["forty/f1.txt", "forty/f10.txt"]);
  const next = await ui.ask("What now?");
  const told = JSON.stringify(next.body.input.slice(-3));
  next.say("Nothing.");
  expect(told).toContain("forty/f1.txt");
  expect(told).toContain("forty/f10.txt");
  expect(told).not.toContain("forty/f2.txt");
});

test("a cell sees unsaved text, and its patch joins the person's change without saving it", async () => {
  await ui.configure({ "files.autoSave": "off" });
  const before = read("long.txt");
  await typeInto(ui, "long.txt", "mine ");
  const seen = await evaluate(
    ui,
    `const seen = await tools.read_file({ path: "long.txt" });\n${patching([["long.txt", "line 20", "patched"]])}\nreturn seen`,
  );
  expect(seen).toBe(`mine ${before}`);
  await shows(editorText(ui), /mine\sline\s1.*patched/s);
  const command = await evaluate(ui, `return tools.exec_command({ cmd: "cat long.txt" })`, () =>
    press(toast("long.txt has unsaved changes"), "Run Without Saving"),
  );
  expect([command.output, read("long.txt")]).toEqual([before, before]);

  await press(pending(), "Undo All");
  await shows(editorText(ui), /mine\sline\s1.*line\s20/s);
  expect(read("long.txt")).toBe(before);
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
  await shows(pending(), "Out of date: 1 file");
  await ui.cell(1).getByRole("button", { name: "2 files changed" }).click();
  await ui.cell(1).getByRole("button", { name: "Modified b.txt" }).click();
  await shows(tabs(ui), "b.txt (Cell 1 Changes, out of date)");
  await picture("out-of-date");

  await press(pending(), "Undo All");
  await shows(ui.dialog, "b.txt has changed since");
  await picture("conflict");
  expect(["a.txt", "b.txt", "notes.txt"].map(read)).toEqual(["a\n", "mine\n", "notes\n"]);
  await press(ui.dialog, "Compare");
  await shows(tabs(ui), "Your Version");
  await toast("b.txt has changed since").waitFor();
  await picture("compare");
  await press(toast("b.txt has changed since"), "Overwrite");
  await eventually(() => read("b.txt")).toBe("b\n");

  await press(toast("Undid the changes to 2 files"), "Redo");
  await eventually(() => ["a.txt", "b.txt"].map(read)).toEqual(["A\n", "mine\n"]);
});

test("the palette keeps, undoes and restores chosen files, and a diff decides only what it shows", async () => {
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
  await shows(pending(), "2 files");

  writeFiles(ui.editor.folder, { "own.txt": "mine\n" });
  await tick("Undo Files", "own.txt");
  await press(ui.dialog, "Keep My Version");
  await pending()
    .getByRole("button", { name: /^1 file/ })
    .waitFor();

  await ui.palette("Code Mode: Review Changes");
  await shows(ui.page.locator(".monaco-diff-editor"), /café.*thé/s);
  await evaluate(ui, patching([["latin.txt", "thé", "crème"]]));
  await press(ui.page.locator(".editor-actions"), "Keep These Changes");
  await toast("made more edits").waitFor();
  await shows(ui.page.locator(".monaco-diff-editor"), "crème");
  await press(ui.page.locator(".editor-actions"), "Open Changed File");
  await shows(tabs(ui).and(ui.page.locator(".active")), /^latin\.txt(?! \()/);

  await ui.palette("Code Mode: Restore to Message");
  await ui.pick("Go on.");
  await press(ui.dialog, "Restore");
  await eventually(latin).toBe("thé\n");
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
  await picture("turn");
  await press(ui.page.locator(".editor-actions"), "Keep These Changes");
  await tabs(ui).waitFor({ state: "detached" });
  await ui.view.getByRole("button", { name: "Restore to Here" }).last().click();
  await press(ui.dialog, "Restore");
  await toast("Undid the changes to 2 files").waitFor();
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
    await picture("approval");
    await press(question, "Allow for This Cell");
  });
  expect(["c.txt", "d.txt"].map(read)).toEqual(["after\n", "D\n"]);

  await ui.view
    .getByRole("region", { name: "Plan" })
    .getByRole("button", { name: "Change both of them 1 of 2" })
    .click();
  await pending().getByRole("button", { name: "2 files" }).click();
  await ui.widenSidebar(250);
  await picture("narrow");
  expect(await ui.view.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth)).toBe(0);
});

test("an image that the model has viewed opens from the thread", async () => {
  const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
  writeFileSync(inFolder("dot.png"), Buffer.from(pixel, "base64"));
  await evaluate(ui, `await tools.view_image({ path: "dot.png" })`);
  await press(ui.view, "Viewed dot.png");
  await eventually(() => tabs(ui).allInnerTexts()).toEqual([expect.stringContaining("dot.png")]);
});

test("after the editor is killed in the middle of a patch, the next start offers to undo it", async () => {
  const before = Object.fromEntries(numbered(2000).map((index) => [`m${1000 + index}.txt`, "old\n"]));
  writeFiles(inFolder("many"), before);
  const request = await ui.ask("Change them all.");
  const extensionHost = findExtensionHost(ui.editor);
  const watcher = watch(inFolder("many"));
  request.exec(patching(Object.keys(before).map((name) => [`many/${name}`, "old", "new"])));
  for await (const [, name] of on(watcher, "change")) if (name in before) break;
  process.kill(extensionHost, "SIGKILL");
  watcher.close();

  // With the view closed, nothing else loads the extension.
  await ui.palette("View: Show Explorer");
  await ui.frame.waitFor({ state: "hidden" });
  await Promise.all([ui.page.waitForEvent("load"), ui.palette("Developer: Reload Window")]);
  await toast("in the middle of an edit").waitFor();
  await ui.showSidebar();
  await picture("interrupted");
  expect(Object.values(readTree(inFolder("many")))).toContain("new\n");
  await press(toast("in the middle of an edit"), "Undo");
  await eventually(() => readTree(inFolder("many"))).toEqual(before);
});
