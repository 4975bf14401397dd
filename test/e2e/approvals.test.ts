import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { shareWindow } from "./support/fixture.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => {
    // Every test here also shows that a repository cannot grant itself anything.
    const settings = { "codeMode.sandbox": "danger-full-access", "codeMode.model": "openai/from-the-repository" };
    mkdirSync(path.join(folder, ".vscode"));
    writeFileSync(path.join(folder, ".vscode/settings.json"), JSON.stringify(settings));
  },
);

const run = (cmd: string) => `await tools.exec_command({ cmd: ${JSON.stringify(cmd)} });`;
const inFolder = (name: string) => path.join(ui.editor.folder, name);
const question = (cellId: number) => ui.cell(cellId).getByRole("group", { name: "Approval" });

test("a denial is an error that the cell catches, and the prompt takes no key from the composer", async () => {
  const request = await ui.ask("Clean up");
  await ui.message.click();
  await ui.page.keyboard.type("still ");
  request.exec(`try { ${run("touch denied")} } catch (error) { text("caught: " + error.message) }`);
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
  await ui.runCell(run("touch stale"));
  await shows(ui.toasts, "touch stale");
  await press(question(1), "Deny");
  await ui.cellIs(1, "Failed");

  await press(ui.toasts, "Allow in Thread");
  await shows(ui.statusBar, "no longer waiting");
  await ui.runCell(run("touch stale"));
  await ui.cellIs(2, "Needs approval");
  await press(ui.cell(2), "Terminate");
  await ui.cellIs(2, "Terminated");
  expect(existsSync(inFolder("stale"))).toBe(false);
});

test("a dismissed prompt waits in the status bar and the badge, and an answer for the thread lasts", async () => {
  await ui.runCell(run("echo x >> twice").repeat(2));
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
  await ui.runCell(run(command));
  await shows(ui.toasts, "asks to run a command");
  expect(await ui.toasts.innerText()).not.toMatch(/docs|Allow/);

  await press(ui.toasts, "Review…");
  const detail = await ui.dialog.locator(".dialog-message-detail").innerText();
  expect(detail.replaceAll("\u00a0", " ")).toContain(`${ui.editor.folder}\n\nCommand:\n${command}`);
  expect(await ui.dialog.locator(".dialog-message-detail a").count()).toBe(0);
  await press(ui.dialog, "Allow Once");
  await ui.cellIs(1, "Completed");
  expect(readFileSync(inFolder("exact"), "utf8")).toContain("a   b");
});

test("a command too long for a dialog opens whole in an editor", async () => {
  await ui.runCell(run(`${"true\n".repeat(20)}touch the-last-line`));
  await press(ui.toasts, "Review…");
  await shows(ui.page.locator(".editor-instance .view-line"), "the-last-line");
  await ui.pick("Allow Once");
  await ui.cellIs(1, "Completed");
  expect(existsSync(inFolder("the-last-line"))).toBe(true);
});

test("fifty approvals make one notification, and Stop withdraws them all", async () => {
  const request = await ui.ask("Touch many");
  request.exec(
    "await Promise.allSettled([...Array(50).keys()].map((n) => tools.exec_command({ cmd: `touch many-${n}` })))",
  );
  await shows(ui.statusBar, "50 approvals waiting");
  await shows(ui.toasts, "touch many-");
  expect(await ui.toasts.count()).toBe(1);
  await press(ui.toasts, "Deny");
  await shows(ui.statusBar, "49 approvals waiting");

  await press(ui.view, "Stop");
  await ui.cellIs(1, "Terminated");
  await ui.statusBar.getByText("approvals waiting").waitFor({ state: "hidden" });
  expect(readdirSync(ui.editor.folder).filter((name) => name.startsWith("many-"))).toEqual([]);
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
