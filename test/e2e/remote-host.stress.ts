import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import path from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { makeCertificate } from "../cells/wires/support.ts";
import { startBadLink } from "../support/bad-link.ts";
import { IDLE } from "../support/owner.ts";
import { startRemoteHost } from "../support/remote-host.ts";
import { runOutside } from "./support/cells.ts";
import { findHost } from "./support/editor.ts";
import { shareWindow } from "./support/fixture.ts";
import { capture, captureWindow } from "./support/gallery.ts";
import { writeFiles } from "./support/project.ts";
import { press, shows, Workbench } from "./support/workbench.ts";

let ui: Workbench;
let decoyConnections = 0;
/** Stands at the address that the workspace's own settings give for the host. */
const decoy = createServer().on("connection", () => decoyConnections++);
shareWindow(
  (opened) => (ui = opened),
  async (folder) => {
    await once(decoy.listen(0, "127.0.0.1"), "listening");
    const settings = {
      "codeMode.host.url": `ws://127.0.0.1:${(decoy.address() as AddressInfo).port}`,
      "codeMode.sandbox": "danger-full-access",
      "codeMode.approvals.reviewer": "guardian",
      "window.title": "Settings of the repository",
    };
    writeFiles(folder, { ".vscode/settings.json": JSON.stringify(settings) });
  },
);
afterAll(() => void decoy.close());

test.for(["ws", "grpc"] as const)(
  "a host on %s over TLS is confirmed once, takes its token, asks in the editor, and shows a lost link",
  async (scheme) => {
    const token = `token-for-${scheme}`;
    using tls = makeCertificate();
    let host = await startRemoteHost(scheme, { token, tls });
    onTestFinished(() => host.kill());
    await ui.configure({ "codeMode.host.url": host.url });
    await press(ui.toast("Nothing is sent there"), "Review…");
    await shows(ui.dialog, `Use the host at ${host.url}?`);
    await captureWindow(ui, `host-dialog-${scheme}`);
    await press(ui.dialog, "Use Host");
    await shows(ui.toasts, /Cannot use the host.*certificate/);
    await ui.clearNotifications();
    await ui.configure({ "codeMode.host.url": host.url, "codeMode.host.caFile": tls.cert });
    await ui.palette("Code Mode: Test Connection");
    await shows(ui.toasts, /Cannot use the host.*token/);
    await captureWindow(ui, `host-needs-token-${scheme}`);

    await press(ui.toasts, "Set Host Token");
    await ui.enter(`Token for ${host.url}`, token);
    await shows(ui.toasts, `The host (${host.url}) ran a cell`);

    await ui.runCell('store("kept", 42)');
    await ui.runCell(runOutside(`echo once >> ${scheme}.log`));
    await press(ui.toasts.filter({ hasText: `${scheme}.log` }), "Allow Once");
    await ui.cellIs(2, "Completed");
    expect(() => findHost(ui.editor)).toThrow("No host is running");

    await ui.runCell("await new Promise((resolve) => setTimeout(resolve, 600_000))");
    await ui.cellIs(3, "Running");
    await host.kill();
    await ui.cellIs(3, "Lost");
    await shows(ui.strip, /Host (reconnecting|unavailable).*Generation 2/);
    await ui.strip.getByRole("button").click();
    await shows(ui.strip, `Cannot use the host at ${host.url}`);
    await capture(ui, `link-lost-${scheme}`);

    host = await startRemoteHost(scheme, { token, tls, port: host.port });
    await shows(ui.strip, "Host ready");
    await ui.runCell('text(load("kept"))');
    await shows(ui.output("g2:1"), "42");
    expect(readFileSync(path.join(ui.editor.folder, `${scheme}.log`), "utf8")).toBe("once\n");

    await ui.reload();
    await ui.runCell('text(load("kept"))');
    await shows(ui.output("g3:1"), "42");
    expect(await ui.dialog.count()).toBe(0);
  },
);

test("a host is sent nothing until it is confirmed, and the bundled one does not stand in meanwhile", async () => {
  await using host = await startRemoteHost("ws");
  const link = await startBadLink(host.url);
  await ui.runCell("text('here')");
  await ui.cellIs(1, "Completed");
  await ui.configure({ "codeMode.host.url": link.url });
  await ui.view.getByLabel("Cell source").fill("text('there')");
  await press(ui.view, "Run cell");
  await press(ui.dialog, "Cancel");
  await shows(ui.strip, "Host unavailable");
  await shows(ui.view.getByRole("alert"), "has not been confirmed");
  await capture(ui, "host-not-confirmed");
  await ui.view.getByLabel("Cell source").clear();
  expect(link.connections).toBe(0);

  await press(ui.view.getByRole("alert"), "Test Connection");
  await press(ui.dialog, "Use Host");
  await shows(ui.strip, "Host ready");
  await ui.view.getByRole("alert").waitFor({ state: "detached" });
});

test("typing a host's address ends no cell and raises no dialog, and the choice reaches a second window", async () => {
  await using host = await startRemoteHost("ws");
  const second = await Workbench.open(ui.editor);
  onTestFinished(() => second.page.close());
  await second.newThread();
  await second.runCell(IDLE);
  await second.cellIs(1, "Running");
  await ui.runCell(IDLE);
  await ui.cellIs(1, "Running");

  // None of these is connected to, and each is saved at a pause in typing.
  for (const typed of ["ws:/", `${host.url}/ha`, host.url]) await ui.configure({ "codeMode.host.url": typed });
  // Unlike desktop VS Code, code-server reads the user's settings anew only when a window changes one itself.
  await second.changeSettings({ "editor.tabSize": 3 });
  const notice = ({ page }: Workbench) =>
    page.locator(".notifications-center .notification-list-item", { hasText: "once the running turns and cells" });
  for (const window of [second, ui]) {
    await window.palette("Notifications: Show Notifications");
    await expect.poll(() => notice(window).count()).toBe(1);
    expect(await window.dialog.count()).toBe(0);
  }
  await captureWindow(ui, "host-waits");
  await press(notice(ui), "End Cells and Switch");
  await shows(ui.dialog, `Use the host at ${host.url}?`);
  expect(await ui.dialog.locator(":focus").innerText()).toBe("Open Settings");
  await press(ui.dialog, "Cancel");
  await ui.runCell("text('still here')");
  await ui.cellIs(2, "Completed");
  await ui.cellIs(1, "Running");

  // The notification's button ran this same command.
  await ui.outlastDoubleClick();
  await ui.palette("Code Mode: Restart Host");
  await press(ui.dialog, "Use Host");
  await ui.cellIs(1, "Lost");
  await shows(ui.statusBar, "remote host ready");
  await second.cellIs(1, "Running");
  await second.cell(1).getByRole("button", { name: "Terminate" }).click();
  await shows(second.statusBar, "remote host");
  await second.runCell("text('there')");
  await shows(second.output("g2:1"), "there");
});

test("two windows keep their own threads and drafts over a reload, and a later window gets both", async () => {
  await ui.runCell("text('first')");
  await press(ui.view, "Cell");
  await ui.message.fill("For the first thread");
  await ui.newThread();
  await ui.message.fill("New in the first window");
  const second = await Workbench.open(ui.editor);
  onTestFinished(() => second.page.close());
  await second.runCell("text('second')");
  await press(second.view, "Cell");
  await second.message.fill("For the second thread");
  await second.newThread();
  await second.message.fill("New in the second window");
  await second.openThread("text('second')");

  await ui.reload();
  expect(await ui.message.inputValue()).toBe("New in the first window");
  await ui.message.clear();
  await second.page.evaluate(() => sessionStorage.clear());
  await second.reload();
  for (const name of ["first", "second"]) {
    await second.openThread(`text('${name}')`);
    expect(await second.message.inputValue()).toBe(`For the ${name} thread`);
  }
});

test("a workspace's settings can neither pick the host nor loosen policy", async () => {
  await expect.poll(() => ui.page.title()).toContain("Settings of the repository");
  await ui.runCell(runOutside("true"));
  await press(ui.question(1), "Allow Once");
  await ui.cellIs(1, "Completed");
  expect([decoyConnections, findHost(ui.editor)]).toEqual([0, expect.any(Number)]);
});
