import { writeFileSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { startRemoteHost } from "../support/remote-host.ts";
import { run } from "./support/cells.ts";
import { shareWindow } from "./support/fixture.ts";
import { audit, auditFullMatrix, captureWindow } from "./support/gallery.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

beforeAll(auditFullMatrix);

let ui: Workbench;
shareWindow((opened) => (ui = opened));

/** A browser under test always claims to have the focus, so the window is told otherwise. */
const setFocused = (focused: boolean) =>
  ui.page.evaluate((hasFocus) => {
    const window = globalThis as any;
    window.document.hasFocus = () => hasFocus;
    window.document.dispatchEvent(new Event("visibilitychange"));
  }, focused);

test("at the default width the strip has the generation, and a cell counts its files as the bar does", async () => {
  const write = (name: string) => `await tools.write_file({ path: "${name}", content: "1\\n2\\n" });`;
  await ui.runCell(write("kept.txt") + write("scratch.txt") + run("rm scratch.txt"));
  await ui.cellIs(1, "Completed");
  await shows(ui.pendingChanges, /^1 file\s*\+2\s*(−0)?\s*Review/);
  await shows(ui.cell(1).getByRole("group", { name: "Changes" }), /^1 file changed\s*\+2\s*(−0)?\s*Review/);
  const generation = ui.strip.getByText("Generation 1");
  expect(await generation.evaluate((span: any) => span.ownerDocument.defaultView.getComputedStyle(span).clipPath)).toBe(
    "none",
  );
  expect(await ui.sidebarTab.getAttribute("aria-label")).not.toContain("turn");

  await ui.palette("Code Mode: Restart Host");
  await shows(ui.view.getByRole("note"), /Generation 2\s*The host was restarted\.$/);
  await audit(ui, "restarted");
});

test("a server leads to its output from another thread, and its crash and a turn's unseen end are notified", async () => {
  const { model, folder } = ui.editor;
  const server = "echo port $((8000 + 80)); until test -e crash; do sleep 0.1; done; exit 3";
  (await ui.ask("Start the server")).exec(run(server, { yield_time_ms: 250 }));
  const last = await model.next();
  onTestFinished(() => setFocused(true));
  await setFocused(false);
  // A round trip to the extension host, which has then heard of the focus.
  await ui.changeSettings({});
  last.say("It is up.");
  await shows(ui.toasts, "Code Mode has finished in “Start the server”.");
  await setFocused(true);
  await ui.clearNotifications();

  await ui.newThread();
  await audit(ui, "server-elsewhere");
  await ui.background.getByRole("button", { name: "in Start the server" }).click();
  await shows(ui.background.getByRole("group", { name: "Terminal" }), "port 8080");
  await audit(ui, "server-output");

  await ui.newThread();
  writeFileSync(path.join(folder, "crash"), "");
  await shows(ui.toasts, "ended with exit code 3");
  await captureWindow(ui, "server-crashed");
  await press(ui.toasts, "Show Thread");
  await shows(ui.view.getByRole("note"), "ended with exit code 3");
});

test("a host that needs a token: the doctor opens at that, and it and the banner offer Set Host Token", async () => {
  await using host = await startRemoteHost("ws", { token: "the-token" });
  await ui.configure({ "codeMode.host.url": host.url, "codeMode.model": null });
  await press(ui.toast("Nothing is sent there"), "Review…");
  await press(ui.dialog, "Use Host");
  const banner = ui.view.getByRole("alert");
  await shows(banner, "It needs a token");
  await audit(ui, "needs-token");
  await ui.clearNotifications();

  await ui.palette("Code Mode: Run Doctor");
  const lines = ui.page.locator(".editor-instance .view-lines");
  await shows(lines, /Code\sMode.*FAIL\s+Host.*codeMode\.host\.url/);
  await ui.toast("The doctor could not").getByRole("button", { name: "Set Host Token" }).waitFor();
  await captureWindow(ui, "doctor");

  await press(banner, "Set Host Token");
  await ui.enter(`Token for ${host.url}`, "the-token");
  await banner.waitFor({ state: "detached" });
});
