import { copyFileSync, existsSync, globSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { Locator } from "playwright-core";
import { expect, test } from "vitest";
import { webSocketClient } from "../server/support.ts";
import { runOutside } from "./support/cells.ts";
import { shareWindow } from "./support/fixture.ts";
import { audit, captureWindow, learnThemes } from "./support/gallery.ts";
import { closeTabs, editorText, TSCONFIG, typeInto, writeFiles } from "./support/project.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

const SECRET = "s3cr3t-value-0123456789";

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => {
    writeFiles(folder, {
      "tsconfig.json": TSCONFIG,
      "src/cart.ts": 'export function totalPrice(): number {\n  return "free";\n}\n',
      "notes.txt": `The token is ${SECRET}\nSecond line\n`,
      ".env": `TOKEN=${SECRET}\n`,
    });
    symlinkSync(".env", path.join(folder, "harmless.txt"));
  },
);

const attachments = () => ui.view.getByRole("list", { name: "Attachments" });
const threads = () => ui.view.getByRole("list", { name: "Threads" });
const button = (name: string | RegExp) => ui.view.getByRole("button", { name, exact: true });
const holds = (text: string) => expect.poll(() => ui.message.inputValue()).toBe(text);

/** A menu ignores the pointer for a moment after it opens, and never the keyboard. */
async function choose(label: string) {
  const item = ui.page.getByRole("menuitem", { name: label });
  await item.hover();
  await ui.page.locator(".action-item.focused").filter({ has: item }).waitFor();
  await ui.page.keyboard.press("Enter");
}

async function goToComposer() {
  await ui.page.keyboard.press("ControlOrMeta+Alt+K");
  await expect.poll(() => ui.frame.evaluate((frame: any) => frame === frame.ownerDocument.activeElement)).toBe(true);
  await ui.view.locator("textarea:focus").waitFor();
}

async function tabTo(target: Locator, key = "Shift+Tab") {
  await target.waitFor();
  for (let presses = 0; !(await target.evaluate((element: any) => element.matches(":focus"))); presses++) {
    expect(presses, "the keyboard reaches it").toBeLessThan(40);
    await ui.page.keyboard.press(key);
  }
}

test("Enter confirms an input method's text first, and only then sends it, once", async () => {
  await audit(ui, "welcome");
  const input = await ui.page.context().newCDPSession(ui.page);
  await ui.message.click();
  await input.send("Input.imeSetComposition", { text: "にほん", selectionStart: 3, selectionEnd: 3 });
  await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
  await input.send("Input.insertText", { text: "日本" });
  await ui.page.keyboard.press("Enter");
  (await ui.editor.model.next()).say("はい");
  await shows(ui.answer, "はい");
  expect(await ui.view.getByRole("article", { name: "You" }).allInnerTexts()).toEqual(["日本"]);

  await ui.message.press("ArrowUp");
  await holds("日本");
});

test("a file, a symbol, the problems, a selection and a picture go with a message, and no secret does", async () => {
  await learnThemes(ui);
  await ui.configure({ "files.autoSave": "off" });
  await typeInto(ui, "cart.ts", "\n");
  await ui.page.locator(".editor-instance .squiggly-error").waitFor();
  await ui.page.keyboard.press("Shift+End");
  await press(ui.view, "Attach cart.ts:2");
  await button("Remove cart.ts:2").waitFor();

  await ui.message.pressSequentially("Fix @prob\n");
  await holds("Fix @problems ");
  await ui.message.pressSequentially("@");
  await shows(ui.view.getByRole("option"), "notes.txt");
  expect(await ui.view.getByRole("listbox").innerText()).not.toContain(".env");
  await audit(ui, "mentions");
  await ui.message.pressSequentially("NOTE\n");
  await holds("Fix @problems @notes.txt ");
  await ui.message.pressSequentially("@totalPr");
  await ui.view.getByRole("option", { name: "totalPrice" }).click();
  await ui.pasteImage();
  await audit(ui, "attachments");

  await typeInto(ui, "cart.ts", "// One\n// Two\n");
  await ui.reloadView();
  await shows(attachments(), "shot.png");
  await press(ui.view, "Send");
  const request = await ui.editor.model.next();
  const pieces = request.body.input.findLast(({ role }) => role === "user").content;
  const sent = pieces.map(({ text, image_url }) => text ?? image_url).join("\n");
  for (const part of [
    "Fix @problems @notes.txt @totalPrice",
    '<attachment label="src/cart.ts:2">\nexport function totalPrice(): number {\n</attachment>',
    "error: Type 'string'",
    "The token is [secret:TOKEN]\nSecond line",
    '"src/cart.ts:4-6">\nexport function totalPrice(): number {\n  return "free";',
    "data:image/png;base64,",
  ])
    expect(sent).toContain(part);
  request.say("Fixed.");
  await shows(ui.answer, "Fixed.");
  await ui.message.press("ArrowUp");
  await shows(attachments(), /totalPrice.*shot\.png/);
  await ui.palette("Code Mode: Delete Thread");
  await press(ui.dialog, "Delete");
  await expect.poll(() => globSync(`${ui.editor.profile}/user/User/globalStorage/*/draft-images/*`)).toEqual([]);

  await ui.quickOpen("harmless.txt");
  await shows(editorText(ui), "TOKEN");
  await editorText(ui).click();
  await ui.page.keyboard.press("ControlOrMeta+A");
  await press(ui.view, "Attach harmless.txt:1");
  await shows(ui.view.getByRole("alert"), "may hold secrets");
  await audit(ui, "refusal");
  await closeTabs(ui);
});

test("files go with no text: a picture as one, a long log by its ends, and each says what is left out", async () => {
  const log = `first ${SECRET}\n${"middle\n".repeat(1_000_000)}last\n`;
  writeFiles(ui.editor.folder, { "server.log": log, "data.bin": "\0\x01", "params.ts": "" });
  copyFileSync("media/icon.png", path.join(ui.editor.folder, "logo.png"));
  for (const name of ["server.log", "logo.png", "data.bin"]) {
    await ui.message.pressSequentially(`@${name}\n`);
    await shows(attachments(), name);
  }
  await shows(attachments(), /server\.log\s*start and end.*data\.bin\s*name only/);
  await audit(ui, "partial-attachments");
  await ui.message.clear();
  await press(ui.view, "Send");
  const request = await ui.editor.model.next();
  const [ends, picture] = request.body.input.at(-1).content;
  expect(ends.text).toMatch(
    /^<attachment label="server.log \(start and end\)">\nfirst \[secret:TOKEN][^]*left out[^]*last/,
  );
  expect(picture.image_url).toContain(readFileSync("media/icon.png", "base64"));
  request.say("Seen.");
  await shows(ui.view.getByRole("group", { name: "Sent with it" }), "data.bin (name only)");
  await button("Send").waitFor();

  await ui.message.pressSequentially("Add a @param\n");
  const next = await ui.editor.model.next();
  expect(next.body.input.at(-1).content).toMatchObject([{ text: "Add a @param" }]);
  next.say("Added.");
  await shows(ui.answer, "Added.");
});

test("no button acts twice for a double click, or for a second press while it is at work", async () => {
  await ui.runCell('store("kept", 1)');
  await ui.cellIs(1, "Completed");
  const first = await ui.ask("Count");
  await ui.message.fill("In French");
  await button("Steer").dblclick();
  await shows(ui.conversation, "Queued");
  await press(ui.view, "Stop");
  await first.closed;
  await button("Send Again").dblclick();
  (await ui.editor.model.next()).say("Un.");
  await shows(ui.answer, "Un.");
  await button("Send").waitFor();
  expect(await ui.view.getByRole("article", { name: "You" }).allInnerTexts()).toEqual([
    "Count",
    "In French",
    "In French",
  ]);

  await ui.strip.getByRole("button", { name: /1 key/ }).dblclick();
  await ui.strip.getByRole("button", { name: /kept/ }).click();
  await button("Delete key").evaluate((element: any) => [element.click(), element.click()]);
  await press(ui.dialog, "Delete");
  await shows(ui.strip, "No keys");
  expect(await ui.dialog.count()).toBe(0);
});

test("a message whose file has gone stays in the composer", async () => {
  const file = path.join(ui.editor.folder, "passing.txt");
  writeFileSync(file, "");
  await ui.message.pressSequentially("@passing\n");
  await shows(attachments(), "passing.txt");
  rmSync(file);
  await press(ui.view, "Send");
  await shows(ui.view.getByRole("alert"), "passing.txt no longer exists");
  expect(await ui.message.inputValue()).toBe("@passing.txt ");
  await press(ui.view, "Remove passing.txt");
  await ui.message.clear();
});

test("a turn with steering, an approval and a review takes only the keyboard", async () => {
  const { keyboard } = ui.page;
  await learnThemes(ui);
  await ui.palette("View: Show Explorer");
  await ui.frame.waitFor({ state: "hidden" });
  await goToComposer();
  await keyboard.type("Write it down\n");
  (await ui.editor.model.next()).exec(`await tools.write_file({ path: "new.txt", content: "one\\n" });
store("written", ["new.txt"]);
${runOutside("echo hello")}`);
  await ui.cellIs(1, "Needs approval");
  await shows(ui.statusBar, "Code Mode: 1 cell running");
  await keyboard.type("And be brief");
  await audit(ui, "approval");

  await tabTo(ui.question(1).getByRole("button", { name: "Allow Once" }));
  await keyboard.press("Enter");
  const second = await ui.editor.model.next();
  expect(second.lastOutput).toContain("hello");
  await goToComposer();
  await keyboard.press("Enter");
  await holds("");
  await audit(ui, "steering");
  second.say("Written, at length.");
  const steered = await ui.editor.model.next();
  expect(JSON.stringify(steered.body.input.at(-1))).toContain("And be brief");
  steered.say("Done: see `new.txt`.\n\n| File | Lines |\n|---|--:|\n| new.txt | 1 |\n\n```js\nconst one = 1;\n```");
  await shows(ui.statusBar, "Code Mode: host ready");
  await button("Send").waitFor();
  await audit(ui, "review");

  const changes = ui.view.getByRole("region", { name: "Changes to review" });
  await tabTo(changes.getByRole("button", { name: "Review", exact: true }));
  await keyboard.press("Enter");
  await shows(ui.page.locator(".editor-instance"), "one");
  await goToComposer();
  await tabTo(changes.getByRole("button", { name: "Undo All" }));
  await keyboard.press("Enter");
  await expect.poll(() => existsSync(path.join(ui.editor.folder, "new.txt"))).toBe(false);

  await goToComposer();
  await keyboard.type("Once more\n");
  const stopped = await ui.editor.model.next();
  await shows(ui.statusBar, "Code Mode: working");
  await keyboard.press("Shift+Escape");
  await stopped.closed;
  await keyboard.press("ControlOrMeta+Shift+H");
  await shows(threads(), "Write it down");
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await ui.view.locator("textarea:focus").waitFor();
  await ui.palette("View: Close All Editors");
});

test("a thread's permissions, tools and plan mode are at hand, and so are its MCP servers and context", async () => {
  const everything = path.resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
  const servers = { works: { command: process.execPath, args: [everything] }, broken: { command: "/no/such/program" } };
  writeFiles(ui.editor.home, { "mcp.json": JSON.stringify({ servers }) });
  await button("Permissions: Workspace").click();
  await captureWindow(ui, "permissions");
  await ui.pick("Full access");
  await press(ui.dialog, "Give Full Access");
  await button("Tools: Cells and tools").click();
  await ui.pick("Tools only");
  await button("Tools: Tools only").waitFor();
  await press(ui.view, "Plan");
  const request = await ui.ask("What would you do?");
  expect(request.toolNames).not.toContain("exec");
  request.call("write_file", { path: "planned.txt", content: "" });
  const refused = await ui.editor.model.next();
  expect(refused.lastOutput).toMatch(/plan mode/i);
  refused.say("I would write a file.");
  await button("Permissions: Full access").waitFor();

  await button("MCP 1/2 ready").waitFor();
  await button(/^Context \d+% full/).click();
  await shows(ui.view.getByRole("group", { name: "Usage" }), /Requests\s*2/);
  await audit(ui, "usage");
  await press(ui.view, "Compact Now");
  (await ui.editor.model.next()).say("A plan was asked for.");
  await shows(ui.view.getByRole("group", { name: "Usage" }), /Requests\s*3/);

  rmSync(path.join(ui.editor.home, "mcp.json"));
  await ui.newThread();
  await button("Permissions: Workspace").waitFor();
});

test("the scratch file completes tools and runs, and the store inspector shows and deletes what it stored", async () => {
  await ui.palette("Code Mode: Open Scratch Cell");
  await shows(editorText(ui), "list_files");
  await editorText(ui).click();
  await ui.page.keyboard.press("ControlOrMeta+A");
  await ui.page.keyboard.insertText('store("kept", { answer: 42 });\ntools.');
  // Until the project has loaded, the editor suggests only the file's own words.
  const suggestion = ui.page.locator(".suggest-widget .monaco-list-row", { hasText: "apply_patch" });
  await expect
    .poll(async () => {
      await ui.page.keyboard.press("Escape");
      await ui.page.keyboard.press("Control+Space");
      return suggestion.waitFor({ timeout: 5000 }).then(() => "suggested", String);
    })
    .toBe("suggested");
  await captureWindow(ui, "scratch");
  await suggestion.click();
  await ui.page.keyboard.press("ControlOrMeta+Enter");
  await ui.cellIs(1, "Completed");

  await ui.strip.getByRole("button", { name: /1 key/ }).click();
  await ui.strip.getByRole("button", { name: /kept 13 B · cell 1/ }).click();
  await shows(ui.strip, '{"answer":42}');
  await audit(ui, "store");
  await press(ui.strip, "Delete key");
  await press(ui.dialog, "Delete");
  await shows(ui.strip, "No keys");
  await closeTabs(ui);
});

test("a thread is renamed, exported, forked, found, archived, brought back and deleted", async () => {
  const heading = ui.view.getByRole("heading", { level: 1 });
  (await ui.ask("Name a fruit")).say("A quince.");
  await shows(ui.statusBar, "Code Mode: host ready");
  await shows(ui.answer, "quince");
  await press(ui.view, "Thread actions");
  await choose("Rename Thread");
  await ui.enter("Rename Thread", "Orchard");
  await shows(heading, "Orchard");

  await ui.palette("Code Mode: Export Thread as Markdown");
  await shows(editorText(ui), "quince");
  await closeTabs(ui);

  await ui.message.fill("Only in the first");
  await ui.palette("Code Mode: Fork Thread");
  await holds("");
  await shows(ui.answer, "quince");
  await ui.palette("Code Mode: Archive Thread");
  await shows(heading, "New thread");

  await press(ui.view, "Threads");
  await shows(threads(), "Orchard");
  await audit(ui, "threads");
  await ui.view.getByLabel("Search threads").fill("QUINCE");
  await expect.poll(() => threads().getByRole("listitem").count()).toBe(1);
  await threads().getByRole("button", { name: "Orchard" }).click({ button: "right" });
  await captureWindow(ui, "thread-menu");
  await choose("Delete Thread");
  await press(ui.dialog, "Delete");
  await shows(ui.view.getByRole("status"), "No thread has that");

  await press(ui.view, "Archived");
  await threads().getByRole("button", { name: "Orchard" }).click();
  await shows(ui.answer, "quince");
  await ui.view.getByPlaceholder("Unarchive to go on").waitFor();
  await audit(ui, "archived");
  await press(ui.view, "Thread actions");
  await choose("Fork Thread");
  await shows(heading, "Fork 2: Orchard");
  await press(ui.view, "Threads");
  await press(ui.view, "Archived");
  await threads().getByRole("button", { name: "Fork: Orchard" }).click();
  await press(ui.view, "Unarchive");
  await shows(ui.strip, "Host ready");
});

test("a terminal joins the thread that is open in the sidebar, until the window stops serving", async () => {
  // It stands in for Codex, and leaves what it was given in a file.
  const { folder } = ui.editor;
  const script = '#!/bin/sh\necho "$CODE_MODE_SERVER_TOKEN $*" > given.tmp && /bin/mv given.tmp given\n';
  writeFileSync(path.join(folder, "codex"), script, { mode: 0o755 });
  const env = { PATH: folder };
  await ui.configure({ "terminal.integrated.env.linux": env, "terminal.integrated.env.osx": env });
  await ui.runCell('text("from the sidebar")');
  await ui.cellIs(1, "Completed");
  await ui.palette("Code Mode: Serve Threads to a Terminal");
  await ui.pick("Attach Codex in a New Terminal");
  const given = path.join(folder, "given");
  await expect.poll(() => existsSync(given)).toBe(true);
  const [token, ...args] = readFileSync(given, "utf8").trim().split(" ");
  const [, threadId, , url] = args;
  expect(args).toEqual(["resume", threadId, "--remote", url, "--remote-auth-token-env", "CODE_MODE_SERVER_TOKEN"]);

  const client = await webSocketClient(url, { headers: { authorization: `Bearer ${token}` } });
  await client.initialize();
  const { thread } = await client.call("thread/resume", { threadId });
  expect(thread.turns).toMatchObject([{ items: [{ contentItems: [{ text: "from the sidebar" }] }] }]);
  await client.call("turn/start", { threadId, input: [{ type: "text", text: "From the terminal" }] });
  (await ui.editor.model.next()).say("Seen in both.");
  await shows(ui.view.locator("body"), /From the terminal[^]*Seen in both\./);
  await client.next("turn/completed");

  await ui.page
    .locator(".statusbar-item", { has: ui.page.locator(".codicon-radio-tower"), hasText: "Code Mode" })
    .click();
  await ui.pick("Stop Serving");
  await client.closed;
  await expect(webSocketClient(url)).rejects.toThrow(/ECONNREFUSED/);
});
