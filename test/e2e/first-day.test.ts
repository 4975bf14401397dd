import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { PROVIDERS } from "../../src/models/provider-list.ts";
import { type Editor, SETUP_TIMEOUT, startEditor } from "./support/editor.ts";
import { capture, captureWindow } from "./support/gallery.ts";
import { press, shows, Workbench } from "./support/workbench.ts";

let editor: Editor;
let ui: Workbench;
beforeAll(async () => {
  editor = await startEditor();
  for (const name of ["a.ts", "b.ts", "Makefile", ".env"]) writeFileSync(path.join(editor.folder, name), "");
  ui = await Workbench.open(editor);
}, SETUP_TIMEOUT);
afterAll(() => editor?.close());

function filesUnder(folder: string) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => path.join(entry.parentPath, entry.name));
  // The sandbox keeps an empty file that nobody but root may open.
  return files.filter((file) => statSync(file).size > 0);
}

test("with no model, the sample cell and a typed cell run, and share the store", async () => {
  await ui.view.getByRole("button", { name: "Choose a model" }).waitFor();
  await capture(ui, "welcome");
  await press(ui.view, "Take the tour");
  await ui.page.locator(".gettingStartedContainer").getByRole("button", { name: "Run Sample Cell" }).last().click();
  await captureWindow(ui, "walkthrough");
  await shows(ui.output(1), ".ts: 2");
  await ui.palette("View: Close All Editors");
  await ui.runCell('text(load("counts")[".ts"] * 21)');
  await shows(ui.output(2), "42");
  await ui.runCell("text('before');\nnull.boom");
  await ui.cellIs(3, "Failed");
  await shows(ui.cell(3), "TypeError");
  expect(editor.model.requests).toEqual([]);
});

test("the doctor finds nothing broken, and says how to choose a model", async () => {
  await ui.palette("Code Mode: Run Doctor");
  await shows(ui.page.locator(".editor-instance"), /Found\sno\sproblem/);
  await shows(ui.page.locator(".editor-instance"), /note\s+Model.*Select\sModel/);
  expect(editor.model.requests).toEqual([]);
  await ui.palette("View: Close All Editors");
});

test("no model, then a wrong key, then the right one: nothing is retyped, and no file holds a key", async () => {
  const [wrongKey, rightKey] = ["sk-wrong-0123456789", "sk-right-9876543210"];
  await ui.changeSettings({ "codeMode.baseUrl.openai": editor.model.url });
  await ui.newThread();
  await ui.send("What is in here?");
  await press(ui.view.getByRole("alert").filter({ hasText: "No model is chosen" }), "Choose a model");
  await ui.page.getByPlaceholder("Choose a model").fill("openai/any-name");
  await ui.pick("openai/any-name");
  await ui.enter("OpenAI API key", wrongKey);
  (await editor.model.next()).fail(401, `Incorrect API key provided: ${wrongKey}`);
  await shows(ui.dialog, "did not accept the API key");
  await captureWindow(ui, "key-refused");
  await press(ui.dialog, "Use Anyway");
  await ui.view.getByRole("button", { name: "Model: any-name" }).waitFor();
  expect(await ui.message.inputValue()).toBe("What is in here?");

  await ui.message.press("Enter");
  const refused = await editor.model.next();
  expect([refused.body.model, refused.headers.authorization]).toEqual(["any-name", `Bearer ${wrongKey}`]);
  refused.fail(401, `Incorrect API key provided: ${wrongKey}`);
  await press(ui.view.getByRole("alert"), "Set API key");
  await ui.pick("replace its key");
  await ui.enter("OpenAI API key", ` ${rightKey} `);
  await ui.page.locator(".quick-input-widget").waitFor({ state: "hidden" });
  await press(ui.view.getByRole("alert"), "Try again");

  const accepted = await editor.model.next();
  expect(accepted.headers.authorization).toBe(`Bearer ${rightKey}`);
  accepted.say("Two TypeScript files.");
  await shows(ui.answer, "Two TypeScript files.");

  await ui.palette("Code Mode: Show Log");
  await shows(ui.page.locator(".output-view"), /A\sturn\sfailed/);
  const written = [...filesUnder(editor.home), ...filesUnder(path.join(editor.profile, "user"))];
  const holding = (text: string) => written.filter((file) => readFileSync(file).includes(text));
  expect(holding("Two TypeScript files.")).not.toEqual([]);
  expect(holding("A turn failed")).not.toEqual([]);
  expect([...holding(wrongKey), ...holding(rightKey)]).toEqual([]);

  await ui.palette("Code Mode: Set API Key");
  await ui.pick("Remove the OpenAI key");
  await shows(ui.statusBar, "no OpenAI key");
  await ui.send("And now?");
  await shows(ui.view.getByRole("alert"), "There is no API key for OpenAI");
});

const modelButton = (name: string) => ui.view.getByRole("button", { name: `Model: ${name}` });

async function pickModel(typed: string, label = typed) {
  await ui.palette("Code Mode: Select Model");
  await ui.page.getByPlaceholder("Choose a model").fill(typed);
  await ui.pick(label);
}

/** Answers the picker's check and then a message, and gives the headers that the message came with. */
async function talkTo(name: string) {
  (await editor.model.next()).say("OK");
  await modelButton(name).waitFor();
  await ui.newThread();
  const request = await ui.ask("Are you there?");
  request.say(`${name} is here.`);
  await shows(ui.answer, `${name} is here.`);
  return request.headers;
}

test("an OpenAI-compatible model needs no key, and a wrong address is reported and put right in the picker", async () => {
  await pickModel("compatible", "An OpenAI-compatible model");
  await ui.enter("OpenAI-compatible base URL", `${editor.model.url}/wrong`);
  await ui.enter("OpenAI-compatible API key", "");
  await ui.enter("OpenAI-compatible model", "local:7b");
  await shows(ui.dialog, /v1\/wrong/);
  await press(ui.dialog, "Change the Address");
  await ui.enter("OpenAI-compatible base URL", editor.model.url);
  await ui.enter("OpenAI-compatible API key", "");
  expect((await talkTo("local:7b")).authorization).toBeUndefined();
  expect(editor.model.requests.at(-1).body.model).toBe("local:7b");
});

test("cancelling at any step of the picker leaves the working model, its address and its key", async () => {
  const cancelAt = async (title: string) => {
    await shows(ui.page.locator(".quick-input-title"), title);
    await ui.page.locator(".quick-input-box input").press("Escape");
  };
  await ui.changeSettings(Object.fromEntries(PROVIDERS.map(({ id }) => [`codeMode.baseUrl.${id}`, editor.model.url])));
  await pickModel("anthropic/other");
  await cancelAt("Anthropic API key");
  await pickModel("compatible", "Another OpenAI-compatible model");
  await ui.enter("OpenAI-compatible base URL", `${editor.model.url}/wrong`);
  await ui.enter("OpenAI-compatible API key", "for-the-other-server");
  await cancelAt("OpenAI-compatible model");

  await ui.newThread();
  const request = await ui.ask("Still there?");
  expect([request.body.model, request.headers.authorization]).toEqual(["local:7b", undefined]);
  request.say("Still.");
});

test("each other provider is chosen through the picker, and answers", async () => {
  const { url, pages } = editor.model;
  await ui.changeSettings(Object.fromEntries(PROVIDERS.map(({ id }) => [`codeMode.baseUrl.${id}`, url])));
  for (const [id, header] of [
    ["anthropic", "x-api-key"],
    ["google", "x-goog-api-key"],
  ]) {
    const {
      label,
      suggestedModels: [name],
    } = PROVIDERS.find((provider) => provider.id === id);
    await pickModel(name);
    await ui.enter(`${label} API key`, "mistyped");
    (await editor.model.next()).fail(401, "No such key");
    await press(ui.dialog, "Enter a Key");
    await ui.enter(`${label} API key`, `key-of-${id}`);
    expect((await talkTo(name))[header]).toBe(`key-of-${id}`);
  }

  pages["/v1/models"] = () => ({ data: [{ id: "listed" }] });
  await pickModel("OpenRouter", "OpenRouter models");
  await ui.enter("OpenRouter API key", "key-of-openrouter");
  await ui.pick("listed");
  expect((await talkTo("listed")).authorization).toBe("Bearer key-of-openrouter");

  pages["/api/v0/models"] = () => ({ data: [{ id: "loaded", loaded_context_length: 32_768 }] });
  await pickModel("LM Studio", "LM Studio models");
  await ui.pick("loaded");
  await talkTo("loaded");

  pages["/v1/models"] = () => ({ data: [{ id: "pulled" }] });
  pages["/api/chat"] = () => ({ message: { content: "Ollama is here." }, done: true, done_reason: "stop" });
  await pickModel("Ollama", "Ollama models");
  await ui.pick("pulled");
  await modelButton("pulled").waitFor();
  await ui.send("Are you there?");
  await shows(ui.answer, "Ollama is here.");
});

test("with no folder, the view offers to open one", async () => {
  await ui.page.close();
  ui = await Workbench.open(editor, { ew: "true" });
  await press(ui.view, "Open Folder");
  await expect.poll(() => ui.page.locator(".quick-input-title").allInnerTexts()).toEqual(["Open Folder"]);
});
