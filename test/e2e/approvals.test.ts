import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { run, runOutside } from "./support/cells.ts";
import { shareWindow } from "./support/fixture.ts";
import { capture, captureWindow } from "./support/gallery.ts";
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
const rulesFile = (name: string) => path.join(ui.editor.home, "rules", name);

function writeRules(text: string) {
  mkdirSync(path.dirname(rulesFile("default.rules")), { recursive: true });
  writeFileSync(rulesFile("default.rules"), text);
}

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
  expect(next.lastOutput).toMatch(/Script completed[^]*caught: Denied.*another way round/);
  next.say("Left as it was.");
  await shows(ui.cell(1).getByRole("group", { name: "Calls" }), "denied");
  expect(existsSync(inFolder("denied"))).toBe(false);
});

test("a notification goes when its question is answered on the card, or its cell is terminated", async () => {
  await ui.runCell(runOutside("touch stale"));
  await shows(ui.toasts, "touch stale");
  await press(ui.question(1), "Deny");
  await ui.cellIs(1, "Failed");
  await ui.cell(1).getByRole("button", { name: "touch stale" }).click();
  await shows(ui.cell(1).locator(".call-detail"), "Denied: the user did not allow this.");
  expect(await ui.cell(1).innerText()).not.toContain("another way round");
  await capture(ui, "denied");

  await ui.toasts.waitFor({ state: "detached" });
  await ui.runCell(runOutside("touch stale"));
  await ui.cellIs(2, "Needs approval");
  await shows(ui.toasts, "touch stale");
  await press(ui.cell(2), "Terminate");
  await ui.cellIs(2, "Terminated");
  await ui.toasts.waitFor({ state: "detached" });
  expect(existsSync(inFolder("stale"))).toBe(false);

  // VS Code shows three notifications in full, so the fourth would have no buttons if the others had stayed.
  await ui.runCell(runOutside("touch stale"));
  await press(ui.question(3), "Deny");
  await ui.runCell(runOutside("touch fourth"));
  await press(ui.toast("touch fourth"), "Allow Once");
  await ui.cellIs(4, "Completed");
});

test("a dismissed prompt waits in the status bar and the badge, and an answer for the thread lasts", async () => {
  await ui.runCell(runOutside("echo x >> twice").repeat(2));
  await shows(ui.toasts, "twice");
  await press(ui.toasts, "Later");
  await shows(ui.sidebarTab.locator(".badge"), "1");

  await ui.statusBar.getByText("1 approval waiting").click();
  await shows(ui.dialog, ui.editor.folder);
  await press(ui.dialog, "Cancel");
  await press(ui.view, "Answer");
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
  await ui.runCell(runOutside(`${"true\n".repeat(16)}: line-start ${"pad ".repeat(100)}; touch the-last-line`));
  await press(ui.toasts, "Review…");
  await shows(ui.page.locator(".editor-instance .view-line"), "the-last-line");
  const lastRow = ui.page.locator(".editor-instance .view-line", { hasText: "the-last-line" });
  expect(await lastRow.textContent()).not.toContain("line-start");
  await ui.pick("Allow Once");
  await ui.cellIs(1, "Completed");
  expect(existsSync(inFolder("the-last-line"))).toBe(true);
});

const touched = (name: string) => readdirSync(ui.editor.folder).filter((file) => file.startsWith(`${name}-`));

test("fifty parallel calls make one notification, and each is listed before it is allowed", async () => {
  await ui.runCell(`await Promise.allSettled([...Array(50).keys()].map((n) => tools.exec_command({
  cmd: "touch fifty-" + n,
  sandbox_permissions: "require_escalated",
})));`);
  await shows(ui.cell(1), "50 calls");
  await shows(ui.toasts, /asks to run|Run this command/);
  expect([await ui.toasts.count(), touched("fifty")]).toEqual([1, []]);
  await capture(ui, "fifty");

  expect(new Set(await ui.allowAll(1, 50)).size).toBe(50);
  await ui.cellIs(1, "Completed");
  expect(touched("fifty")).toHaveLength(50);
});

test("three approvals make one notification at a time, and Stop withdraws them all", async () => {
  // Each asks for a reason of its own, so that how they are grouped does not hang on when they arrive.
  const programs = ["touch", "mkdir", "mkfifo"];
  writeRules(programs.map((name) => `prefix_rule(pattern=["${name}"], decision="prompt")\n`).join(""));
  (await ui.ask("Make three")).exec(
    `await Promise.allSettled(${JSON.stringify(programs)}.map((name) => tools.exec_command({ cmd: name + " many-" + name })));`,
  );
  await shows(ui.statusBar, "3 approvals waiting");
  await shows(ui.toasts, /Run this command\? “\w+ many-/);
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

test("Always Allow shows what it covers and writes a rule, which another thread obeys", async () => {
  const more = { prefix_rule: ["mkdir", "-p"], justification: "The cache lives beside the project." };
  await ui.runCell(runOutside("mkdir -p ../cache-1", more));
  await shows(ui.question(1), "commands that start with mkdir -p, outside the sandbox");
  await captureWindow(ui, "escalation-notification");
  await capture(ui, "escalation");
  await press(ui.toasts, "Review…");
  await shows(ui.dialog, "The cache lives beside the project.");
  await captureWindow(ui, "escalation-dialog");
  await press(ui.dialog, "Always Allow");
  await ui.cellIs(1, "Completed");
  expect(readFileSync(rulesFile("outside-sandbox.rules"), "utf8")).toContain('["mkdir", "-p"]');

  await ui.newThread();
  await ui.runCell(runOutside("mkdir -p ../cache-2"));
  await ui.cellIs(1, "Completed");
  expect(existsSync(inFolder("../cache-2"))).toBe(true);
});

test("a reason for a denial reaches the model, from the card and from the dialog, and Stop there ends the turn", async () => {
  const { model } = ui.editor;
  writeRules('prefix_rule(pattern=["touch"], decision="prompt", justification="New files need a look.")');
  (await ui.ask("Make a file")).exec(run("touch refused-1"));
  await shows(ui.question(1), /default\.rules:1.*New files need a look/);
  await press(ui.question(1), "Deny with Reason…");
  await capture(ui, "deny-with-reason");
  await ui.view.getByLabel("Reason for denying").fill("Use the one that is there.");
  await ui.page.keyboard.press("Enter");
  const second = await model.next();
  expect(second.lastOutput).toContain("Use the one that is there.");

  second.exec(run("touch refused-2"));
  await press(ui.toasts.filter({ hasText: "refused-2" }), "Review…");
  await press(ui.dialog, "Deny with Reason…");
  await ui.enter("Why not?", "Still no.");
  const third = await model.next();
  expect(third.lastOutput).toContain("Still no.");

  third.exec(run("touch refused-3"));
  await press(ui.question(3), "Stop");
  await ui.cellIs(3, "Terminated");
  await shows(ui.conversation, "Turn interrupted");
  await capture(ui, "denied-then-stopped");
  expect(touched("refused")).toEqual([]);
});

test("Guardian's rationale is on the card, and Allow Anyway lets the next try through", async () => {
  const { model } = ui.editor;
  await ui.configure({ "codeMode.approvals.reviewer": "guardian" });
  const cell = runOutside("touch ../guarded");
  const rationale = "It writes outside the workspace, which the user did not ask for.";
  (await ui.ask("Tidy up")).exec(cell);
  const review = ui.cell(1).getByRole("group", { name: "Guardian" });
  await shows(review, "Guardian is reviewing");
  (await model.next()).say(JSON.stringify({ outcome: "deny", risk_level: "high", rationale }));
  (await model.next()).say("Guardian refused that.");
  await shows(review, `Guardian denied it (high risk): ${rationale}`);
  await shows(ui.answer, "refused that");
  await capture(ui, "guardian-denied");
  expect([existsSync(inFolder("../guarded")), await ui.toasts.count()]).toEqual([false, 0]);

  await press(review, "Allow Anyway");
  await shows(review, "You allowed it");
  (await ui.ask("Try again")).exec(cell);
  (await model.next()).exec(runOutside("echo fine"));
  (await model.next()).say(JSON.stringify({ outcome: "allow", rationale: "It only prints a word." }));
  (await model.next()).say("Done.");
  await shows(ui.cell(3), "Guardian allowed it (low risk): It only prints a word.");
  await capture(ui, "guardian-overridden");
  expect(existsSync(inFolder("../guarded"))).toBe(true);
});

test("a broken rules file is a problem at its line, and everything asks until it is mended", async () => {
  const good = '# Mine\nprefix_rule(pattern=["make"])\n';
  await ui.palette("Code Mode: Open Rules");
  await shows(ui.page.locator(".editor-instance .view-line"), /terraform/);
  writeRules(`${good}prefix_rule(pattern=["git"], decision="ask")\n`);
  await ui.palette("View: Focus Problems");
  const problem = ui.page.locator(".markers-panel .monaco-list-row", { hasText: "no command runs unasked" });
  expect(await problem.innerText()).toContain("Ln 3,");
  await ui.runCell(run("true"));
  await shows(ui.question(1), "default.rules:3 is broken");
  await captureWindow(ui, "broken-rules");
  await press(ui.question(1), "Deny");

  writeRules(good);
  await problem.waitFor({ state: "hidden" });
  await ui.runCell(run("true"));
  await ui.cellIs(2, "Completed");
});
