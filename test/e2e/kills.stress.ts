import { on } from "node:events";
import { watch } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { patching, run, runOutside } from "./support/cells.ts";
import { findExtensionHost, makeSleeper } from "./support/editor.ts";
import { shareWindow } from "./support/fixture.ts";
import { capture, captureWindow } from "./support/gallery.ts";
import { readTree, writeFiles } from "./support/project.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow((opened) => (ui = opened));

test("a killed extension host leaves no command behind, in the sandbox or outside it", async () => {
  const sleeper = makeSleeper();
  const script = `${sleeper.command} & ${sleeper.command}`;
  (await ui.ask("Start both")).exec(run(script, { yield_time_ms: 250 }) + runOutside(script));
  await press(ui.question(1), "Allow Once");
  await expect.poll(sleeper.pids).toHaveLength(4);

  process.kill(findExtensionHost(ui.editor), "SIGKILL");
  await expect.poll(sleeper.pids).toEqual([]);
  await ui.page.reload();
  await ui.showSidebar();
  await ui.cellIs(1, "Lost");
  await shows(ui.cell(1), "outcome unknown");
  expect(await ui.background.count()).toBe(0);
  await capture(ui, "editor-killed");

  await press(ui.conversation, "Continue");
  (await ui.editor.model.next()).say("Going on.");
  await shows(ui.answer, "Going on.");
  expect(await ui.conversation.getByRole("button", { name: "Continue" }).count()).toBe(0);
});

test("after the editor is killed in the middle of a patch, the next start offers to undo it", async () => {
  const before = Object.fromEntries(Array.from({ length: 2000 }, (_, index) => [`m${1000 + index}.txt`, "old\n"]));
  const many = path.join(ui.editor.folder, "many");
  writeFiles(many, before);
  const request = await ui.ask("Change them all.");
  const extensionHost = findExtensionHost(ui.editor);
  const watcher = watch(many);
  request.exec(patching(Object.keys(before).map((name) => [`many/${name}`, "old", "new"])));
  for await (const [, name] of on(watcher, "change")) if (name in before) break;
  process.kill(extensionHost, "SIGKILL");
  watcher.close();

  // With the view closed, nothing else loads the extension.
  await ui.palette("View: Show Explorer");
  await ui.frame.waitFor({ state: "hidden" });
  await Promise.all([ui.page.waitForEvent("load"), ui.palette("Developer: Reload Window")]);
  await ui.toast("in the middle of an edit").waitFor();
  await ui.showSidebar();
  await captureWindow(ui, "review-interrupted");
  expect(Object.values(readTree(many))).toContain("new\n");
  await press(ui.toast("in the middle of an edit"), "Undo");
  await expect.poll(() => readTree(many)).toEqual(before);
});
