import { existsSync, globSync, rmSync } from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { run, runOutside } from "./support/cells.ts";
import { findHost, listProcesses, makeSleeper } from "./support/editor.ts";
import { shareWindow } from "./support/fixture.ts";
import { auditFullMatrix, capture, captureWindow } from "./support/gallery.ts";
import { press, shows, Workbench } from "./support/workbench.ts";

beforeAll(auditFullMatrix);

let ui: Workbench;
shareWindow((opened) => (ui = opened));

/** Stores a value, kills the host under a second cell, and gives the model's next request. */
async function killHostMidCell() {
  const { model } = ui.editor;
  (await ui.ask("Remember the answer")).exec('store("answer", 42)');
  (await model.next()).exec("await new Promise((resolve) => setTimeout(resolve, 600_000))");
  await ui.cellIs(2, "Running");
  await shows(ui.strip, /Generation 1\s*Store live, 1 key/);
  process.kill(findHost(ui.editor), "SIGKILL");
  await ui.cellIs(2, "Lost");
  await shows(ui.strip, "Generation 2");
  return model.next();
}

test("a killed host gives generation 2, with new ids and the store restored", async () => {
  const { model } = ui.editor;
  const told = await killHostMidCell();
  expect(told.lastOutput).toContain("The store is restored from generation 1");
  await shows(ui.view.getByRole("note"), "The store is restored from generation 1");
  expect(await ui.cell(2).innerText()).not.toContain("generation");
  await capture(ui, "lost-cell");
  told.call("wait", { cell_id: "2" });
  const afterWait = await model.next();
  expect(afterWait.lastOutput).toContain("stale generation");
  afterWait.exec('text(load("answer"))');
  (await model.next()).say("Still there.");
  await shows(ui.output("g2:1"), "42");
  await shows(ui.strip, "Store restored from generation 1, 1 key");

  await ui.newThread();
  await ui.runCell('text(`another thread sees ${load("answer")}`)');
  await shows(ui.output(1), "another thread sees undefined");
});

test("with store.restore off, the store is shown as lost", async () => {
  await ui.configure({ "codeMode.store.restore": false });
  (await killHostMidCell()).exec('text(typeof load("answer"))');
  const next = await ui.editor.model.next();
  expect(next.lastOutput).toContain("undefined");
  next.say("Gone.");
  await ui.cellIs("g2:1", "Completed");
  await shows(ui.strip, "Store lost");
});

test("hiding, moving and destroying the view mid-turn keep the thread, its output, its approval and the draft", async () => {
  (await ui.ask("Say hello")).exec(`text("before");\n${runOutside("echo hello")}`);
  await ui.cellIs(1, "Needs approval");
  await ui.message.fill("half a thought");
  async function isAsItWas() {
    await ui.frame.waitFor();
    await ui.question(1).waitFor();
    await shows(ui.output(1), "before");
    expect((await ui.output(1).innerText()).match(/before/g)).toHaveLength(1);
    expect(await ui.view.getByRole("article", { name: "You" }).count()).toBe(1);
    expect(await ui.message.inputValue()).toBe("half a thought");
  }

  await ui.palette("View: Show Explorer");
  await ui.frame.waitFor({ state: "hidden" });
  await shows(ui.sidebarTab.locator(".badge"), "1");
  await ui.showSidebar();
  await isAsItWas();

  await ui.palette("View: Move View");
  await ui.pick("Code Mode");
  await ui.pick("New Secondary Side Bar Entry");
  await shows(ui.page.locator(".part.auxiliarybar"), "Code Mode");
  await isAsItWas();
  await captureWindow(ui, "moved");
  await ui.palette("View: Reset View Locations");
  await ui.showSidebar();
  await ui.reloadView();
  await isAsItWas();

  await press(ui.cell(1), "Allow Once");
  const last = await ui.editor.model.next();
  await shows(ui.output(1), "hello");
  await ui.palette("View: Show Explorer");
  await ui.frame.waitFor({ state: "hidden" });
  last.say("Said.");
  await ui.page.locator(".activitybar").getByRole("tab", { name: "1 turn ended" }).waitFor();
  await ui.showSidebar();
  await shows(ui.answer, "Said.");
});

test("a window reload brings back the thread, the store and the draft, and leaves no process behind", async () => {
  const sleeper = makeSleeper();
  (await ui.ask("Start the server")).exec("store('port', 8080)");
  (await ui.editor.model.next()).exec(run(`${sleeper.command} & echo started; wait`));
  await shows(ui.cell(2).locator(".tail"), "started");
  const host = findHost(ui.editor);
  const runners = listProcesses().flatMap(({ pid, parent }) => (parent === host ? [pid] : []));
  await expect.poll(sleeper.pids).toHaveLength(1);
  const before = [host, ...runners, ...sleeper.pids()];
  const survivors = () => listProcesses().filter(({ pid }) => before.includes(pid));
  expect(survivors().length).toBeGreaterThanOrEqual(3);
  await ui.message.fill("not sent yet");

  await ui.reload();
  await expect.poll(survivors).toEqual([]);
  await shows(ui.view.getByRole("article", { name: "You" }), "Start the server");
  await ui.cellIs(2, "Lost");
  expect(await ui.message.inputValue()).toBe("not sent yet");
  await ui.runCell("text(load('port'))");
  await shows(ui.output("g2:1"), "8080");
});

test("a second window follows a turn, keeps the message that it cannot send, and takes the thread over", async () => {
  (await ui.ask("Shared")).exec("text('from the first window')");
  const waiting = await ui.editor.model.next();
  const second = await Workbench.open(ui.editor);
  await second.openThread("Shared");
  await shows(second.output(1), "from the first window");
  waiting.exec("text('and more')");
  const last = await ui.editor.model.next();
  await shows(second.output(2), "and more");

  await second.view.getByPlaceholder("Take over to write here").waitFor();
  await second.send("From the second");
  const refusal = second.view.locator("footer").getByRole("alert");
  await refusal.waitFor();
  await capture(second, "following");
  await press(refusal, "Take Over");
  await last.closed;
  await second.view.getByRole("button", { name: "Take Over" }).first().waitFor({ state: "detached" });
  expect(await second.message.inputValue()).toBe("From the second");
  await press(second.view, "Send");
  (await ui.editor.model.next()).say("Heard.");
  await shows(second.answer, "Heard.");

  await ui.page.bringToFront();
  await shows(ui.answer, "Heard.");
  await shows(ui.view.getByRole("article", { name: "You" }), "From the second");
  await ui.view.getByRole("button", { name: "Take Over" }).waitFor();
  await second.page.close();
});

test("with the binary deleted, a turn gets direct tools and a notice, or fails if the setting says so", async () => {
  const [binary] = globSync(path.join(ui.editor.profile, "extensions/code-mode.*/dist/bin/code-mode-host"));
  rmSync(binary);
  await ui.palette("Code Mode: Restart Host");
  await shows(ui.toasts, "code-mode-host");

  const request = await ui.ask("Write it down");
  expect(request.toolNames).toContain("write_file");
  expect(request.toolNames).not.toContain("exec");
  request.call("write_file", { path: "direct.txt", content: "" });
  (await ui.editor.model.next()).say("Written.");
  await shows(ui.answer, "Written.");
  await shows(ui.view.getByRole("note"), "used direct tools");
  await shows(ui.strip, "unavailable");
  expect(existsSync(path.join(ui.editor.folder, "direct.txt"))).toBe(true);

  await ui.configure({ "codeMode.host.whenUnavailable": "fail" });
  const requests = ui.editor.model.requests.length;
  await ui.send("Once more");
  await shows(ui.view.getByRole("note"), "The turn stopped, because the host was unavailable");
  await shows(ui.view.getByRole("alert"), "code-mode-host");
  await capture(ui, "no-host");
  expect(ui.editor.model.requests).toHaveLength(requests);
});
