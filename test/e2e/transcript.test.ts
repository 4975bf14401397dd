import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { countNodes, saveThread } from "./long-thread.ts";
import { shareWindow } from "./support/fixture.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => writeFileSync(path.join(folder, "a.txt"), "one\ntwo\nthree\n"),
);

const IDLE = "await new Promise((resolve) => setTimeout(resolve, 600_000));";
const scrollTo = (top: number) => ui.conversation.evaluate((box, to) => void (box.scrollTop = to), top);
const toEnd = () => ui.view.getByRole("button", { name: "Go to the end" });
const editorText = () => ui.page.locator(".editor-instance .view-lines");
const turnEnds = () => ui.view.getByRole("group", { name: "End of turn" });
const lines = (amount: number) => "A line.\n\n".repeat(amount);

test("Markdown becomes tables, code and safe links, and never markup, a command or a loaded image", async () => {
  (await ui.ask("Show me")).say(
    [
      "| Name | Size |\n|---|--:|\n| a &amp; b | `1 &lt; 2` |",
      "```js\nconst x = 1;\n```",
      "[site](https://example.invalid/) [run](command:workbench.action.quit) [js](javascript:alert(1))",
      "![picture](https://example.invalid/a.png) <img src=x onerror=alert(1)> <b>raw</b>",
      "See [the start](a.txt#L2) and `a.txt:3:2`, not `rows.length`.",
      `${">".repeat(200)} deep`,
      "- [x] done",
    ].join("\n\n"),
  );
  await turnEnds().waitFor();
  await shows(ui.answer, "☑ done");
  expect(await ui.answer.getByRole("cell").allInnerTexts()).toEqual(["a & b", "1 &lt; 2"]);
  expect(await ui.answer.locator(".hljs-keyword").innerText()).toBe("const");
  expect(await ui.answer.getByRole("link").allInnerTexts()).toEqual(["site", "picture", "the start", "a.txt:3:2"]);
  expect(await ui.answer.locator("img, b").count()).toBe(0);
  await shows(ui.answer, "<b>raw</b>");

  await ui.answer.getByRole("link", { name: "the start" }).click();
  await shows(ui.statusBar, "Ln 2, Col 1");
  await ui.answer.getByRole("link", { name: "a.txt:3:2" }).press("Enter");
  await shows(ui.statusBar, "Ln 3, Col 2");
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
});

test("the view follows a stream only while it is at the end", async () => {
  const stream = (await ui.ask("Go on and on")).stream();
  stream.text(`${lines(100)}First mark.\n\n`);
  await shows(ui.answer, "First mark.");
  await expect.poll(() => ui.distanceToEnd()).toBeLessThan(2);

  await scrollTo(200);
  await toEnd().waitFor();
  stream.text(`${lines(100)}Second mark.`);
  stream.end();
  await turnEnds().waitFor();
  expect(await ui.conversation.evaluate((box) => box.scrollTop)).toBe(200);
  await toEnd().click();
  await expect.poll(() => ui.distanceToEnd()).toBeLessThan(2);
});

test("a very long answer is all in the page, and is drawn as it is scrolled to", async () => {
  const items = Array.from({ length: 1000 }, (_, n) => `1. item **${n + 1}**`);
  (await ui.ask("List them")).say(items.join("\n"));
  await turnEnds().waitFor();
  await shows(ui.answer.locator('ol[start="961"] strong'), "1000");
  expect(await ui.answer.textContent()).toMatch(/item \**500/);
  await expect.poll(() => ui.distanceToEnd()).toBeLessThan(2);
  await scrollTo(0);
  await shows(ui.answer.locator('ol[start="1"] strong'), "40");
});

test("a cell shows its newest lines, in colour, as the model writes it", async () => {
  const stream = (await ui.ask("Write one")).stream();
  const source = stream.draft();
  source.write(`${"// filler\n".repeat(50)}const answer = 42;`);
  const draft = ui.view.getByRole("article", { name: "Cell being written" });
  await shows(draft.locator('[data-line="51"] .hljs-number'), "42");
  source.write("text(answer);");
  source.end();
  stream.end();
  (await ui.editor.model.next()).say("Written.");
  await shows(ui.output(1), "42");
  expect(await draft.count()).toBe(0);
});

test("a failed cell marks its line, keeps its colours, and goes back to the composer", async () => {
  const source = `text("\\x1b[31mred\\x1b[0m plain");\n${"// filler\n".repeat(20)}null.field;\n${"// more\n".repeat(20)}`;
  await ui.runCell(source);
  await ui.cellIs(1, "Failed");
  expect(await ui.output(1).locator(".ansi.red").innerText()).toBe("red");
  const faulty = ui.cell(1).locator(".faulty");
  expect([await faulty.innerText(), await faulty.getAttribute("data-line")]).toEqual(["null.field;", "22"]);
  await press(ui.cell(1), "Edit and Run Again");
  await expect.poll(() => ui.view.getByLabel("Cell source").inputValue()).toBe(source);
  await ui.view.getByLabel("Cell source").fill("");
});

test("what the model saw of a long output is told apart from the whole, and an earlier cell is one line", async () => {
  await ui.configure({ "codeMode.maxOutputTokens": 100 });
  (await ui.ask("Print a lot")).exec(`await tools.write_file({ path: "made.txt", content: "x" });
await tools.read_file({ path: "made.txt" });
text("start\\n" + "x".repeat(400) + "\\nthe middle\\n" + "x".repeat(400));`);
  (await ui.editor.model.next()).say("Printed.");
  await press(ui.cell(1), "What it saw");
  await shows(editorText(), /tokens.truncated/);
  expect(await editorText().innerText()).not.toContain("middle");
  await press(ui.cell(1), "Whole output");
  await shows(editorText(), "middle");

  await turnEnds().waitFor();
  (await ui.ask("Thanks")).say("Welcome.");
  await shows(ui.cell(1), /2 calls · 1 file changed · [\d.]+ m?s/);
  expect(await ui.output(1).count()).toBe(0);
});

test("a question is in reach from anywhere in the thread, and answering it keeps the keyboard's place", async () => {
  await ui.configure({ "codeMode.approvals.policy": "untrusted" });
  const stream = (await ui.ask("Edit it")).stream();
  stream.text(lines(100));
  stream.exec('await tools.write_file({ path: "a.txt", content: "one\\ntwo too\\nthree\\n" })');
  stream.end();
  const diff = ui.question(1).getByRole("group", { name: "Diff" });
  await shows(diff.locator('.inserted[data-line="2"] mark'), "too");
  await expect.poll(() => ui.distanceToEnd()).toBeLessThan(2);
  await scrollTo(0);
  await toEnd().waitFor();

  await ui.view.getByRole("button", { name: "Waiting for 1 approval" }).press("Enter");
  await ui.question(1).and(ui.view.locator(":focus")).waitFor();
  await ui.page.keyboard.press("Tab");
  await shows(ui.view.locator("button:focus"), "Allow Once");
  await ui.page.keyboard.press("Enter");
  const request = await ui.editor.model.next();
  expect(request.lastOutput).toMatch(/^Script completed/);
  request.say("Edited.");
  await shows(ui.answer, "Edited.");
  await shows(ui.conversation.locator(":focus"), "Cell 1");
});

test("a cell that is handed back stays in sight after its turn, and can be ended from there", async () => {
  (await ui.ask("Wait")).exec(IDLE);
  await press(ui.cell(1), "Hand Back");
  const handed = await ui.editor.model.next();
  expect(handed.lastOutput).toContain("Script running with cell ID 1");
  await ui.cell(1).getByRole("button", { name: "Hand Back" }).waitFor({ state: "detached" });
  handed.call("wait", { cell_id: "1" });
  await press(ui.cell(1), "Hand Back");
  (await ui.editor.model.next()).say(lines(100));
  await shows(ui.view.getByRole("region", { name: "Running and waiting" }), "Cell 1 is running");
  await press(ui.view, "Terminate Cell 1");
  await ui.cellIs(1, "Terminated");
});

test("steering that the turn never took goes back to the composer, and a turn can be forked", async () => {
  const first = (await ui.ask("First")).stream();
  first.text("One.");
  first.end("finished", { input: 12_300, cached: 9000, output: 45 });
  await turnEnds().waitFor();
  await ui.ask("Second");
  await ui.message.fill("Use tabs");
  await ui.message.press("Enter");
  await shows(ui.conversation, "Queued");
  await press(ui.view.locator("footer"), "Stop");
  await press(ui.conversation, "Put Back in Composer");
  await expect.poll(() => ui.message.inputValue()).toBe("Use tabs");

  await shows(turnEnds().first(), "12.3K in (9K cached) · 45 out");
  await press(turnEnds().first(), "Fork from Here");
  const asked = () => ui.view.getByRole("article", { name: "You" }).allInnerTexts();
  await expect.poll(asked).toEqual(["First"]);
});

test("earlier pages load without a jump, few rows are in the page, and what was opened stays open", async () => {
  const sources = Array.from({ length: 600 }, (_, n) => `text(${n + 1})`);
  await saveThread(ui.editor, "Six hundred cells", sources);
  await ui.openThread("Six hundred cells");
  const head = ui.cell(600).locator(".card-head").getByRole("button");
  await head.click();
  await ui.message.click();

  const rowCount = async () => Number(await ui.conversation.getByRole("listitem").first().getAttribute("aria-setsize"));
  let pages = 0;
  for (let loaded = await rowCount(); loaded < 600; loaded = await rowCount(), pages++) {
    await scrollTo(0);
    await expect.poll(rowCount).toBeGreaterThan(loaded);
    const wasFirst = ui.conversation.locator(`[aria-posinset="${(await rowCount()) - loaded + 1}"]`);
    const offset = async () => (await wasFirst.boundingBox())!.y - (await ui.conversation.boundingBox())!.y;
    await expect.poll(async () => Math.abs(await offset())).toBeLessThan(4);
    expect(await countNodes(ui)).toBeLessThan(1500);
  }
  expect(pages).toBeGreaterThan(0);

  await ui.conversation.getByRole("listitem").nth(8).focus();
  const place = () => ui.conversation.locator(":focus").getAttribute("aria-posinset").then(Number);
  const from = await place();
  await ui.page.keyboard.press("Alt+ArrowDown");
  await expect.poll(place).toBe(from + 1);
  await ui.page.keyboard.press("End");
  await expect.poll(() => head.getAttribute("aria-expanded")).toBe("false");
  expect(await place()).toBe(from + 1);
});
