import { expect, test } from "vitest";
import { shareWindow } from "./support/fixture.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow((opened) => (ui = opened));

async function chooseModel(typed: string, label: string) {
  await ui.palette("Code Mode: Select Model");
  await ui.page.getByPlaceholder("Choose a model").fill(typed);
  await ui.pick(label);
}

test("a vscode.lm model takes a thread over, and is interrupted, steered, compacted and continued", async () => {
  const { model } = ui.editor;
  (await ui.ask("Start")).exec("text('from the first model')");
  (await model.next()).say("Started.");
  await shows(ui.answer, "Started.");
  await chooseModel("Fake", "Fake Relay");
  await ui.view.getByRole("button", { name: "Model: relay" }).waitFor();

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
  await ui.view.getByRole("button", { name: /Model: .*coder/ }).waitFor();
  const request = await ui.ask("Are you there?");
  expect(request.body.model).toBe("maker/coder");
  request.say("Here.");
  await shows(ui.answer, "Here.");
});
