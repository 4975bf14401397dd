import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { COUNT_LINES, saveFile } from "../cells/saved/support.ts";
import { shareWindow } from "./support/fixture.ts";
import { captureWindow } from "./support/gallery.ts";
import { editorText, writeFiles } from "./support/project.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow((opened) => (ui = opened));

/** Has the test extension call `vscode.lm.invokeTool`. Gives a function that waits for the result. */
async function invoke(name: string, input: object) {
  const result = `${ui.editor.settingsFile}.result`;
  rmSync(result, { force: true });
  writeFileSync(ui.editor.settingsFile, JSON.stringify({ name, input }));
  await ui.palette("Invoke Test Tool");
  return async () => {
    await expect.poll(() => existsSync(result) && statSync(result).size).toBeGreaterThan(0);
    return readFileSync(result, "utf8");
  };
}

test("another extension runs a cell, its question is asked in the editor, and its edit is undone in the sidebar", async () => {
  const file = path.join(ui.editor.folder, "chat.txt");
  await ui.configure({ "codeMode.approvals.policy": "untrusted" });
  const icon = readFileSync("media/icon.png");
  const source = `await tools.write_file({ path: "chat.txt", content: "from a chat\\n" });
image("data:image/png;base64,${icon.toString("base64")}");`;

  const result = await invoke("codeMode_exec", { source });
  await shows(ui.toasts, "chat.txt");
  await captureWindow(ui, "chat-tool-question");
  await ui.openThread("Cells from Chat");
  await press(ui.question(1), "Allow Once");
  expect(await result()).toMatch(new RegExp(`^Script completed[^]*image/png of ${icon.length} bytes$`));
  expect(readFileSync(file, "utf8")).toBe("from a chat\n");
  await captureWindow(ui, "chat-tool-thread");

  await press(ui.pendingChanges, "Undo All");
  await expect.poll(() => existsSync(file)).toBe(false);
  const failed = await invoke("codeMode_exec", { source: "await tools.readFile()" });
  expect(await failed()).toMatch(/^Script failed[^]*interface Tools[^]*rename\(/);
});

test("a cell is saved as a tool from its card, and saved cells run from the palette", async () => {
  writeFiles(ui.editor.folder, { "two.txt": "one\ntwo\n" });
  await ui.runCell('// Lists the text files.\ntext(await tools.list_files({ glob: "two.*" }));');
  await ui.cellIs(1, "Completed");
  await ui.cell(1).locator("pre").first().hover();
  await captureWindow(ui, "save-as-tool");
  await press(ui.cell(1), "Save as Tool");
  await ui.enter("Save as Tool: Name", "search");
  await shows(ui.page.locator(".quick-input-message"), "There is already a tool named search.");
  await ui.enter("Save as Tool: Name", "text_files");
  await shows(ui.page.locator(".quick-input-title"), "Description");
  await ui.page.keyboard.press("Enter");
  await shows(editorText(ui), /description\s=\s"Lists\sthe\stext\sfiles\."/);

  saveFile(ui.editor.folder, "count_lines.ts", COUNT_LINES);
  saveFile(ui.editor.folder, "broken.js", "\nexport default (");
  await ui.palette("Code Mode: Run Saved Cell");
  await shows(ui.page.locator(".quick-input-list"), /broken\.js:2: SyntaxError/);
  await captureWindow(ui, "saved-cells");
  await ui.pick("text_files");
  await shows(ui.output(2), "two.txt");
  await ui.palette("Code Mode: Run Saved Cell");
  await ui.pick("count_lines");
  await ui.enter("Input of count_lines", "two.txt");
  await shows(ui.output(3), '{"lines":2}');
  await captureWindow(ui, "saved-cell-ran");
});
