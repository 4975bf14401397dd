import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { runOutside } from "./support/cells.ts";
import { shareWindow } from "./support/fixture.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => {
    // Every test here also shows that a repository cannot grant itself anything: full access would not ask.
    const settings = { "codeMode.sandbox": "danger-full-access", "codeMode.model": "openai/from-the-repository" };
    mkdirSync(path.join(folder, ".vscode"));
    writeFileSync(path.join(folder, ".vscode/settings.json"), JSON.stringify(settings));
  },
);

const inFolder = (name: string) => path.join(ui.editor.folder, name);
const question = (cellId: number) => ui.cell(cellId).getByRole("group", { name: "Approval" });

test("a denial is an error that the cell catches, and the prompt takes no key from the composer", async () => {
  const request = await ui.ask("Clean up");
  await ui.message.click();
  await ui.page.keyboard.type("still ");
  request.exec(`try { ${runOutside("touch denied")} } catch (error) { text("caught: " + error.message) }`);
  await shows(ui.toasts, "touch denied");
  await ui.page.keyboard.type("typing");
  expect(await ui.message.inputValue()).toBe("still typing");

  await press(ui.toasts, "Deny");
  const next = await ui.editor.model.next();
  expect(next.lastOutput).toMatch(/Script completed[^]*caught: /);
  next.say("Left as it was.");
  await shows(ui.cell(1).getByRole("group", { name: "Calls" }), "denied");
  expect(existsSync(inFolder("denied"))).toBe(false);
});

test("once the card has denied a command, Allow on the leftover notification does nothing", async () => {
  await ui.runCell(runOutside("touch stale"));
  await shows(ui.toasts, "touch stale");
  await press(question(1), "Deny");
  await ui.cellIs(1, "Failed");

  await press(ui.toasts, "Allow in Thread");
  await shows(ui.statusBar, "no longer waiting");
  await ui.runCell(runOutside("touch stale"));
  await ui.cellIs(2, "Needs approval");
  await press(ui.cell(2), "Terminate");
  await ui.cellIs(2, "Terminated");
  expect(existsSync(inFolder("stale"))).toBe(false);
});

test("a dismissed prompt waits in the status bar and the badge, and an answer for the thread lasts", async () => {
  await ui.runCell(runOutside("echo x >> twice").repeat(2));
  await shows(ui.toasts, "twice");
  await ui.clearNotifications();
  await shows(ui.sidebarTab.locator(".badge"), "1");

  await ui.statusBar.getByText("1 approval waiting").click();
  await shows(ui.dialog, ui.editor.folder);
  await press(ui.dialog, "Cancel");
  await ui.statusBar.getByText("1 approval waiting").click();
  await press(ui.dialog, "Allow in Thread");

  await ui.cellIs(1, "Completed");
  expect(readFileSync(inFolder("twice"), "utf8")).toBe("x\nx\n");
  await ui.statusBar.getByText("approval waiting").waitFor({ state: "hidden" });
  await ui.sidebarTab.locator(".badge").waitFor({ state: "hidden" });
});

test("a command that a notification would garble can be allowed only in the dialog, which shows it exactly", async () => {
  const command = "echo '[docs](command:workbench.action.quit)' > exact\n  echo 'a   b' >> exact";
  await ui.runCell(runOutside(command));
  await shows(ui.toasts, "asks to run a command");
  expect(await ui.toasts.innerText()).not.toMatch(/docs|Allow/);

  await press(ui.toasts, "Review…");
  const detail = await ui.dialog.locator(".dialog-message-detail").innerText();
  expect(detail.replaceAll("\u00a0", " ")).toContain(`${command.replaceAll(/^/gm, "│ ")}\nin\n│ ${ui.editor.folder}`);
  expect(await ui.dialog.locator(".dialog-message-detail a").count()).toBe(0);
  await press(ui.dialog, "Allow Once");
  await ui.cellIs(1, "Completed");
  expect(readFileSync(inFolder("exact"), "utf8")).toContain("a   b");
});

test("a command too long for a dialog opens whole in an editor", async () => {
  await ui.runCell(runOutside(`${"true\n".repeat(20)}touch the-last-line`));
  await press(ui.toasts, "Review…");
  await shows(ui.page.locator(".editor-instance .view-line"), "the-last-line");
  await ui.pick("Allow Once");
  await ui.cellIs(1, "Completed");
  expect(existsSync(inFolder("the-last-line"))).toBe(true);
});

const touchMany = (count: number, name: string) =>
  `await Promise.allSettled([...Array(${count}).keys()].map((n) => tools.exec_command({
  cmd: "touch ${name}-" + n,
  sandbox_permissions: "require_escalated",
})));`;
const touched = (name: string) => readdirSync(ui.editor.folder).filter((file) => file.startsWith(`${name}-`));

test("fifty parallel calls make one prompt that lists them, and one answer runs them all", async () => {
  await ui.runCell(touchMany(50, "fifty"));
  await shows(ui.toasts, "asks to run 50 commands");
  await shows(ui.statusBar, "1 approval waiting");
  expect(await ui.toasts.count()).toBe(1);
  expect(await question(1).locator("pre").count()).toBe(50);

  await press(ui.toasts, "Review…");
  await shows(ui.page.locator(".editor-instance .view-line"), /touch\sfifty-/);
  expect(touched("fifty")).toEqual([]);
  await ui.pick("Allow Once");
  await ui.cellIs(1, "Completed");
  expect(touched("fifty")).toHaveLength(50);
});

test("three approvals make one notification at a time, and Stop withdraws them all", async () => {
  (await ui.ask("Touch many")).exec(touchMany(250, "many"));
  await shows(ui.statusBar, "3 approvals waiting");
  await shows(ui.toasts, "asks to run 100 commands");
  expect(await ui.toasts.count()).toBe(1);
  await press(ui.toasts, "Deny");
  await shows(ui.statusBar, "2 approvals waiting");

  await press(ui.view.locator("footer"), "Stop");
  await ui.cellIs(1, "Terminated");
  await ui.statusBar.getByText("approvals waiting").waitFor({ state: "hidden" });
  expect(touched("many")).toEqual([]);
});

test("a direct call has a card of its own, and a misspelt policy asks more, never less", async () => {
  await ui.configure({ "codeMode.approvals.policy": "nevr" });
  await shows(ui.toasts, 'codeMode.approvals.policy is not valid, so "untrusted" is used');
  (await ui.ask("Take a note")).call("write_file", { path: "note.txt", content: "noted" });
  const card = ui.view.getByRole("article", { name: "Tool call" });
  await shows(card, inFolder("note.txt"));
  await press(card, "Allow Once");
  (await ui.editor.model.next()).say("Noted.");
  await shows(ui.answer, "Noted.");
  expect(readFileSync(inFolder("note.txt"), "utf8")).toBe("noted");
});
