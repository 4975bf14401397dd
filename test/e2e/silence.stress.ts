import { expect, test } from "vitest";
import { shareWindow } from "./support/fixture.ts";
import { audit } from "./support/gallery.ts";
import { shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow((opened) => (ui = opened));

test("a server that hangs shows the time, is named after a minute, and can be asked again", async () => {
  await ui.send("Say hello");
  const hung = await ui.editor.model.next();
  await shows(ui.view.locator(".activity[role=status]"), /Working…\d+ s/);
  await audit(ui, "working");
  const retry = ui.view.getByRole("button", { name: "Retry" });
  await retry.waitFor({ timeout: 90_000 });
  await audit(ui, "silent");

  await retry.click();
  await hung.closed;
  const again = await ui.editor.model.next();
  expect(again.body).toEqual(hung.body);
  again.say("Hello at last");
  await ui.view.getByText("Hello at last").waitFor();
});
