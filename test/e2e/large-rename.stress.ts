import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { SETUP_TIMEOUT } from "./support/editor.ts";
import { shareWindow } from "./support/fixture.ts";
import { captureWindow } from "./support/gallery.ts";
import { editorText, evaluate, readTree, tabs, TSCONFIG, typeInto, writeFiles } from "./support/project.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

function user(index: number) {
  const text = `import { total } from "./core.ts";\n\nexport const value = total(${index});\n`;
  return (index % 50 === 1 ? "\uFEFF" : "") + (index % 3 === 1 ? text.replaceAll("\n", "\r\n") : text);
}

const PROJECT = {
  "tsconfig.json": TSCONFIG,
  "package.json": '{ "type": "module" }',
  "core.ts": "export function total(n: number): number {\n  return n + 1;\n}\n",
  ...Object.fromEntries(Array.from({ length: 299 }, (_, index) => [`user${index}.ts`, user(index)])),
};

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => writeFiles(path.join(folder, "app"), PROJECT),
);

const inFolder = (name: string) => path.join(ui.editor.folder, name);
const read = (name: string) => readFileSync(inFolder(name), "utf8");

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

    await shows(ui.pendingChanges, "300 files");
    await press(ui.pendingChanges, "Review");
    await shows(tabs(ui), "Thread Changes (300 files)");
    await shows(ui.page.locator(".multiDiffEntry"), "function sum");
    await captureWindow(ui, "review-300-files");

    const command = JSON.stringify('echo $(grep -l "= sum(" app/user*.ts | wc -l) passed');
    const tests = await evaluate(ui, `return tools.exec_command({ cmd: ${command} })`, async () => {
      await shows(ui.toasts, /Save this file before a command runs\?.*user7\.ts/);
      await captureWindow(ui, "review-save-and-run");
      await press(ui.toasts, "Save and Run");
    });
    expect(tests.output).toContain("299 passed");

    await ui.reload();
    await shows(ui.pendingChanges, "300 files");
    await press(ui.pendingChanges, "Undo All");
    await ui.toast("Undid the changes to 300 files").waitFor();
    await captureWindow(ui, "review-undone");
    expect(readTree(inFolder("app"))).toEqual({ ...PROJECT, "user7.ts": `/* mine */\r\n${user(7)}` });
  },
);
