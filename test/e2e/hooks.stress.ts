import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { hookFile } from "../gate/hooks/support.ts";
import { shareWindow } from "./support/fixture.ts";
import { capture, captureWindow } from "./support/gallery.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => {
    const stop = `[ "$(jq .stop_hook_active)" = true ] || { echo "Run the tests first." >&2; exit 2; }`;
    mkdirSync(path.join(folder, ".claude"));
    const hooks = hookFile(["Stop", "", stop], ["UserPromptSubmit", "", "echo Be brief."]);
    writeFileSync(path.join(folder, ".claude/settings.json"), hooks);
  },
);

test("a workspace's hooks are confirmed in the sidebar, and one is turned off from the palette", async () => {
  const sent = ui.ask("Fix the bug");
  const question = ui.view.getByRole("group", { name: "Approval" });
  await shows(question, "Run these 2 hooks from now on?");
  await capture(ui, "hooks-question");
  await press(question, "Confirm");
  (await sent).say("Fixed.");
  (await ui.editor.model.next()).say("The tests pass.");
  await ui.view.getByText("keeps the turn going. Run the tests first.").waitFor();
  await ui.view.getByText("The tests pass.").first().waitFor();
  await capture(ui, "hooks-stop");

  await ui.palette("Code Mode: Review Hooks");
  await ui.pick(/UserPromptSubmit/);
  await shows(ui.dialog, "the agent can change what it runs");
  await captureWindow(ui, "hooks-review");
  await press(ui.dialog, "Turn Off");
  await ui.newThread();
  const request = await ui.ask("Again");
  expect(JSON.stringify(request.body)).not.toContain("Be brief.");
});
