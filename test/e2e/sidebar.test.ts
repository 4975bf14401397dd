import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { PATIENCE } from "./support/editor.ts";
import { shareWindow } from "./support/fixture.ts";
import { capture } from "./support/gallery.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => writeFileSync(path.join(folder, "a.txt"), "a"),
);

test("Markdown becomes tables, code and safe links, and never markup, a command or a loaded image", async () => {
  (await ui.ask("Show me")).say(
    [
      "| Name | Size |\n|---|--:|\n| a &amp; b | `1 &lt; 2` |",
      "```js\nconst x = 1;\n```",
      "[site](https://example.invalid/) [run](command:workbench.action.quit) [js](javascript:alert(1))",
      "![picture](https://example.invalid/a.png) <img src=x onerror=alert(1)> <b>raw</b>",
      `${">".repeat(200)} deep`,
      "- [x] done",
    ].join("\n\n"),
  );
  await shows(ui.answer, "☑ done");
  expect(await ui.answer.getByRole("cell").allInnerTexts()).toEqual(["a & b", "1 &lt; 2"]);
  expect(await ui.answer.locator(".hljs-keyword").innerText()).toBe("const");
  expect(await ui.answer.getByRole("link").allInnerTexts()).toEqual(["site", "picture"]);
  expect(await ui.answer.locator("img, b").count()).toBe(0);
  await shows(ui.answer, "<b>raw</b>");
});

test("reasoning stays folded until it is asked for", async () => {
  const stream = (await ui.ask("Why is it slow?")).stream();
  stream.reason("**Finding the cause**\n\nThe loop in `sum.js` reads the file on each pass, so I will hoist that.");
  const disclosure = ui.conversation.getByRole("button", { name: /Thinking|Reasoning/ });
  await shows(disclosure, "Thinking…");
  stream.text("It reads the file on each pass.");
  stream.end();
  await shows(disclosure, "Reasoning");
  expect(await ui.conversation.innerText()).not.toContain("hoist");
  await disclosure.click();
  await shows(ui.conversation.locator("strong"), "Finding the cause");
  await capture(ui, "reasoning");
});

test("Enter confirms an input method's text first, and only then sends it, once", async () => {
  const input = await ui.page.context().newCDPSession(ui.page);
  await ui.message.click();
  await input.send("Input.imeSetComposition", { text: "にほん", selectionStart: 3, selectionEnd: 3 });
  await input.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
  await input.send("Input.insertText", { text: "日本" });
  await ui.page.keyboard.press("Enter");
  (await ui.editor.model.next()).say("はい");
  await shows(ui.answer, "はい");
  expect(await ui.view.getByRole("article", { name: "You" }).allInnerTexts()).toEqual(["日本"]);
});

test("the view follows a stream only while it is at the end", async () => {
  const position = () =>
    ui.conversation.evaluate((box) => ({
      top: box.scrollTop,
      left: box.scrollHeight - box.scrollTop - box.clientHeight,
    }));
  const atEnd = () => expect.poll(async () => (await position()).left, { timeout: PATIENCE }).toBeLessThan(2);
  const stream = (await ui.ask("Go on and on")).stream();
  stream.text(`${"A line.\n\n".repeat(100)}First mark.\n\n`);
  await shows(ui.answer, "First mark.");
  await atEnd();

  await ui.conversation.evaluate((box) => (box.scrollTop = 200));
  await ui.view.getByRole("button", { name: "Go to the end" }).waitFor();
  stream.text(`${"A line.\n\n".repeat(100)}Second mark.`);
  stream.end();
  await shows(ui.answer, "Second mark.");
  expect((await position()).top).toBe(200);
  await press(ui.view, "Go to the end");
  await atEnd();
});

test("a cell of 10,000 calls is a small card that shows its failure first", async () => {
  await ui.runCell(`const paths = Array.from({ length: 10_000 }, (_, n) => (n === 7000 ? "missing.txt" : "a.txt"));
await Promise.allSettled(paths.map((path) => tools.read_file({ path })));`);
  await ui.cellIs(1, "Completed");
  const calls = ui.cell(1).getByRole("group", { name: "Calls" });
  await calls.getByRole("button", { name: "10,000 calls 1 unsuccessful" }).click();
  await shows(calls, "Show more (9,995 left)");
  expect(await calls.getByRole("button").nth(1).innerText()).toContain("missing.txt");
  expect(await ui.view.locator("main *").count()).toBeLessThan(300);
});

test("a long thread draws only its recent part until asked for more", async () => {
  const calls = Array.from({ length: 100 }, (): [string, unknown] => ["read_file", { path: "a.txt" }]);
  (await ui.ask("Read it a hundred times")).calls(calls);
  (await ui.editor.model.next()).say("Read.");
  await shows(ui.answer, "Read.");
  expect(await ui.conversation.getByRole("article").count()).toBe(40);
  await press(ui.view, "Show earlier (62 items)");
  await press(ui.view, "Show earlier (22 items)");
  await shows(ui.view.getByRole("article", { name: "You" }), "a hundred times");
});
