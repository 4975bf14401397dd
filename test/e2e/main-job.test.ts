import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { runOutside } from "./support/cells.ts";
import { shareWindow } from "./support/fixture.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => cpSync("node_modules/zod", folder, { recursive: true }),
);

/** What the cells should find, worked out from the package that was copied. */
function measureTree() {
  const files = readdirSync("node_modules/zod", { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const lines = files.map((file) => readFileSync(path.join(file.parentPath, file.name), "utf8").split("\n").length - 1);
  const version = JSON.parse(readFileSync("node_modules/zod/package.json", "utf8")).version;
  return { files: files.length, lines: lines.reduce((a, b) => a + b), longest: Math.max(...lines), version };
}

async function surveyTheTree(marker: string) {
  const { model, root } = ui.editor;
  const tree = measureTree();
  expect(tree.files).toBeGreaterThanOrEqual(500);
  const command = `touch ../${marker} && grep -m1 '"version"' package.json`;

  const first = await ui.ask("How big is this package?");
  first.exec(`const paths = await tools.list_files({ glob: "**/*" });
const texts = await Promise.all(paths.map((path) => tools.read_file({ path })));
const lines = texts.map((text) => text.split("\\n").length - 1);
store("summary", { files: paths.length, lines: lines.reduce((a, b) => a + b), longest: Math.max(...lines) });
${runOutside(command)}`);

  await ui.cellIs(1, "Needs approval");
  await shows(ui.cell(1).getByRole("group", { name: "Approval" }), command);
  expect(existsSync(path.join(root, marker))).toBe(false);
  await press(ui.toasts.filter({ hasText: command }), "Allow Once");

  const second = await model.next();
  expect(second.lastOutput).toContain(`"version": "${tree.version}"`);
  expect(existsSync(path.join(root, marker))).toBe(true);
  second.exec(`text(load("summary"))`);

  const third = await model.next();
  const found = JSON.parse(/\{.*\}/.exec(third.lastOutput)![0]);
  third.say(`It has **${found.files} files** and ${found.lines} lines; the longest has ${found.longest}.`);
  await shows(ui.answer, `It has ${tree.files} files and ${tree.lines} lines; the longest has ${tree.longest}.`);
  await ui.cellIs(1, "Completed");
  await shows(ui.cell(1).getByRole("group", { name: "Calls" }), `${(tree.files + 2).toLocaleString("en")} calls`);
  return first;
}

async function chooseModel(typed: string, label: string) {
  await ui.palette("Code Mode: Select Model");
  await ui.page.getByPlaceholder("Choose a model").fill(typed);
  await ui.pick(label);
}

async function chooseEditorModel() {
  await chooseModel("Fake", "Fake Relay");
  await ui.view.getByRole("button", { name: "Model: relay" }).waitFor();
}

test("a model behind the OpenAI SDK surveys a real package with two cells and one approval", async () => {
  const request = await surveyTheTree("sdk-ran");
  expect(request.headers.authorization).toBe("Bearer key-for-the-mock");

  await ui.strip.getByRole("button", { name: /Generation 1 Store live, 1 key/ }).click();
  await ui.strip.getByRole("button", { name: /summary \d+ B · cell 1/ }).click();
  await shows(ui.strip, `"files":${measureTree().files}`);
});

test("a vscode.lm model does the same", async () => {
  await chooseEditorModel();
  const request = await surveyTheTree("lm-ran");
  expect(request.headers.authorization).toBeUndefined();
  expect(request.body.messages.map(({ role }) => role)).toEqual(["user", "user"]);
});

test("Try again gives a vscode.lm model the message that withdrew the first, as the last word", async () => {
  await chooseEditorModel();
  const request = await ui.ask("Delete the docs folder");
  await ui.message.fill("No wait, keep it");
  await ui.message.press("Enter");
  await shows(ui.conversation, "Queued for the model");
  request.fail(403, "refused");
  await press(ui.view.getByRole("alert"), "Try again");

  const again = await ui.editor.model.next();
  const said = JSON.stringify(again.body.messages).match(/Delete the docs|No wait/g);
  expect(said).toEqual(["Delete the docs", "No wait"]);
  again.say("Kept.");
  await shows(ui.answer, "Kept.");
  expect(await ui.conversation.getByRole("button", { name: /^(Try again|Send Again)/ }).count()).toBe(0);
});

test("a vscode.lm model's refusals are told in plain words, and Stop does not wait for it", async () => {
  await chooseEditorModel();
  let request = await ui.ask("Hello");
  for (const [status, words] of [
    [403, "no permission to use Fake Relay"],
    [429, "quota"],
    [404, "does not offer the model"],
  ] as const) {
    request.fail(status, "refused");
    await press(ui.view.getByRole("alert").filter({ hasText: words }), "Try again");
    request = await ui.editor.model.next();
  }
  const stream = request.stream();
  stream.text("Let me");
  await shows(ui.answer, "Let me");
  await press(ui.view, "Stop");
  await shows(ui.conversation, "Turn interrupted");

  stream.text(" go on");
  stream.exec("text('too late')");
  stream.end();
  (await ui.ask("Something else")).say("Done.");
  await shows(ui.answer, "Done.");
  expect(await ui.conversation.innerText()).not.toMatch(/go on|too late/);
});

test("an image shows on its card, and a vscode.lm model that refuses it is asked again without", async () => {
  await chooseEditorModel();
  const png = readFileSync("media/icon.png").toString("base64");
  (await ui.ask("Draw")).exec(`image("data:image/png;base64,${png}")`);
  const withImage = await ui.editor.model.next();
  expect(withImage.body.messages.at(-1).images).toEqual(["image/png"]);
  withImage.fail(400, "This model takes no images.");

  const without = await ui.editor.model.next();
  expect(without.body.messages.at(-1).images).toEqual([]);
  without.say("Drawn.");
  await shows(ui.answer, "Drawn.");
  expect(
    await ui
      .output(1)
      .getByRole("img")
      .evaluate((image: any) => image.naturalWidth),
  ).toBe(128);
});

test("an endless loop stalls neither the editor nor a second thread, and Terminate Cell lets its turn go on", async () => {
  (await ui.ask("Spin")).exec("while (true) {}");
  await ui.cellIs(1, "Running");

  await ui.palette("File: New Untitled Text File");
  await ui.page.locator(".editor-instance .monaco-editor.focused").waitFor();
  await ui.page.keyboard.type("text(6*7)");
  await ui.newThread();
  await ui.page.locator(".editor-instance .view-line").click({ clickCount: 3 });
  await ui.palette("Code Mode: Run Selection as Cell");
  await shows(ui.output(1), "42");

  await ui.palette("Code Mode: Terminate Cell");
  await ui.pick("while (true) {}");
  const next = await ui.editor.model.next();
  expect(next.lastOutput).toContain("Script terminated");
  next.say("It was stopped, so I am done.");
  await ui.openThread("Spin");
  await ui.cellIs(1, "Terminated");
  await shows(ui.answer, "so I am done");
});

test("Interrupt Turn ends the turn and its cell", async () => {
  (await ui.ask("Spin again")).exec("while (true) {}");
  await ui.cellIs(1, "Running");
  const requests = ui.editor.model.requests.length;

  await ui.palette("Code Mode: Interrupt Turn");
  await ui.cellIs(1, "Terminated");
  await shows(ui.conversation, "Turn interrupted");
  expect(ui.editor.model.requests).toHaveLength(requests);
});

test("with interrupt.terminatesCells off the cell lives on, and a later wait reads it", async () => {
  await ui.configure({ "codeMode.interrupt.terminatesCells": false });
  (await ui.ask("Wait for the flag")).exec(`while (!(await tools.read_file({ path: "flag" }).catch(() => ""))) {
  await new Promise((resolve) => setTimeout(resolve, 200));
}
text("the flag is up");`);
  await ui.cellIs(1, "Running");
  await ui.palette("Code Mode: Interrupt Turn");
  await shows(ui.conversation, "Turn interrupted");
  await ui.cellIs(1, "Running");

  (await ui.ask("Is it up?")).call("wait", { cell_id: "1" });
  cpSync("LICENSE", path.join(ui.editor.folder, "flag"));
  const next = await ui.editor.model.next();
  expect(next.lastOutput).toMatch(/Script completed[^]*the flag is up/);
  next.say("Yes.");
  await ui.cellIs(1, "Completed");
});

test("a vscode.lm model takes a thread over, and is interrupted, steered, compacted and continued", async () => {
  const { model } = ui.editor;
  (await ui.ask("Start")).exec("text('from the first model')");
  (await model.next()).say("Started.");
  await shows(ui.answer, "Started.");
  await chooseEditorModel();

  const idle = "await new Promise((resolve) => setTimeout(resolve, 600_000))";
  const moved = await ui.ask("Wait");
  expect(moved.lastOutput).toContain("from the first model");
  moved.exec(idle);
  await ui.cellIs(2, "Running");
  await press(ui.view, "Stop");
  await shows(ui.conversation, "Turn interrupted");

  (await ui.ask("Wait again")).exec(idle);
  await ui.cellIs(3, "Running");
  await ui.message.fill("Change course");
  await ui.message.press("Enter");
  const steered = await model.next();
  expect(steered.body.messages.slice(-2).map(({ role }) => role)).toEqual(["tool", "user"]);
  steered.exec("text('abc '.repeat(9000))");

  (await model.next()).fail(400, "Message exceeds token limit.");
  (await model.next()).say("The story so far.");
  const compacted = await model.next();
  expect(JSON.stringify(compacted.body)).toMatch(/The story so far.*cell 3/);
  compacted.say("Carried on.");
  await shows(ui.answer, "Carried on.");
  expect(model.refusals).toEqual([]);
});

test("a preset's models are listed by its server, and the one that is picked is used", async () => {
  const { model } = ui.editor;
  model.pages["/api/v0/models"] = () => ({ data: [{ id: "maker/coder", type: "llm", loaded_context_length: 32_768 }] });
  await ui.changeSettings({ "codeMode.baseUrl.lmstudio": model.url });
  await chooseModel("LM Studio", "LM Studio models");
  await ui.pick("32,768 tokens");
  (await model.next()).say("OK");
  await ui.view.getByRole("button", { name: /Model: .*coder/ }).waitFor();
  const request = await ui.ask("Are you there?");
  expect(request.body.model).toBe("maker/coder");
  request.say("Here.");
  await shows(ui.answer, "Here.");
});
