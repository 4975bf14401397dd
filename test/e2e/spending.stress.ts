import path from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { type Editor, SETUP_TIMEOUT, startEditor } from "./support/editor.ts";
import { auditFullMatrix, capture } from "./support/gallery.ts";
import { press, shows, Workbench } from "./support/workbench.ts";

beforeAll(auditFullMatrix);

let editor: Editor;
let ui: Workbench;
beforeAll(async () => {
  const helpers = [path.resolve("test/e2e/fake-copilot")];
  editor = await startEditor({ env: { OPENAI_API_KEY: "key-for-the-mock" }, helpers });
  ui = await Workbench.open(editor);
}, SETUP_TIMEOUT);
beforeEach(() => ui.newThread());
afterAll(() => editor?.close());

test("a turn uses the composer's effort and the stored headers, shows its cost, and asks at its budget", async () => {
  await ui.configure({ "codeMode.model": "openai/gpt-5.5", "codeMode.budget.cost": 1 });
  await ui.palette("Code Mode: Set API Key");
  await ui.pick("Headers for a gateway");
  await ui.page.getByPlaceholder("The provider whose requests").waitFor();
  await ui.pick("OpenAI");
  await ui.enter("OpenAI headers", "X-Team: blue");
  await shows(ui.statusBar, "headers are saved");
  await press(ui.view, "Reasoning effort: Default");
  await ui.pick("Extra high");
  await ui.view.getByRole("button", { name: "Reasoning effort: Extra high" }).waitFor();

  const request = await ui.ask("Think hard");
  expect([request.body.reasoning.effort, request.headers["x-team"]]).toEqual(["xhigh", "blue"]);
  const stream = request.stream();
  stream.exec("text(1)");
  stream.end("finished", { input: 4000, output: 30_000 });
  const question = ui.view.getByRole("group", { name: "Approval" });
  await shows(question, "spent $0.92 of its budget of $1.00");
  await capture(ui, "budget-question");
  await press(question, "End Turn");
  await shows(ui.view.getByRole("group", { name: "End of turn" }), "$0.92");
  await ui.view.getByRole("button", { name: /^Context/ }).click();
  await shows(ui.view.getByRole("group", { name: "Usage" }), "$0.92");
  await capture(ui, "budget-ended");
  await press(ui.view, "Continue");
  (await editor.model.next()).say("Went on.");
  await shows(ui.view.locator("body"), "Went on.");
});

test("Copilot's Auto gets past a call, with its own counts, and its internal models are hidden", async () => {
  await ui.palette("Code Mode: Select Model");
  await ui.page.getByPlaceholder("Choose a model").fill("Pilot");
  const list = ui.page.locator(".quick-input-list");
  await shows(list, "Billed to your Copilot plan");
  expect(await list.innerText()).not.toContain("Chores");
  await ui.pick("Pilot Auto");
  await ui.view.getByRole("button", { name: "Model: auto" }).waitFor();
  await ui.send("Go");
  await shows(ui.view.locator("body"), "Routed twice.");
  await shows(ui.view.getByRole("group", { name: "End of turn" }), "42 out");
});
