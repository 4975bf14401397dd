import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { shows, type Workbench } from "./workbench.ts";

export const TSCONFIG = JSON.stringify({
  compilerOptions: {
    strict: true,
    noEmit: true,
    target: "es2022",
    module: "nodenext",
    allowImportingTsExtensions: true,
  },
});

export function writeFiles(folder: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), text);
  }
}

/** Every file's text, marks and line ends included. */
export function readTree(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((file) => path.join(file.parentPath, file.name));
  return Object.fromEntries(paths.map((file) => [path.relative(folder, file), readFileSync(file, "utf8")]));
}

/** Has the model run `body` as a function in a cell, and gives what it returns. */
export async function evaluate(ui: Workbench, body: string, meanwhile = async () => {}) {
  const request = await ui.ask("Go on.");
  request.exec(`const failure = (call) => call.then(() => "no failure", (error) => error.message);
text("RESULT " + JSON.stringify(await (async () => {\n${body}\n})() ?? null));`);
  await meanwhile();
  const reply = await ui.editor.model.next();
  const done = `Done ${crypto.randomUUID().slice(0, 4)}.`;
  reply.say(done);
  await shows(ui.answer, done);
  const json = /^RESULT (.*)$/m.exec(reply.lastOutput)?.[1];
  if (json === undefined) throw new Error(reply.lastOutput);
  return JSON.parse(json);
}

export const tabs = (ui: Workbench) => ui.page.locator(".editor-group-container .tab");
export const editorText = (ui: Workbench) => ui.page.locator(".editor-instance .view-lines").first();

/** Opens a file and types at its start, without saving. */
export async function typeInto(ui: Workbench, name: string, text: string) {
  await ui.quickOpen(name);
  await shows(tabs(ui).and(ui.page.locator(".active")), name);
  await editorText(ui).click();
  await ui.page.keyboard.press("ControlOrMeta+Home");
  await ui.page.keyboard.insertText(text);
  await shows(tabs(ui).and(ui.page.locator(".dirty")), name);
}

/** Drops unsaved text too. */
export async function closeTabs(ui: Workbench) {
  for (let left = await tabs(ui).count(); left > 0; left--) {
    await ui.palette("View: Revert and Close Editor");
    await tabs(ui)
      .nth(left - 1)
      .waitFor({ state: "detached" });
  }
}
