// Times the sidebar in real VS Code, with a mock model: npm run bench -- sidebar
import { writeFileSync } from "node:fs";
import path from "node:path";
import type { Locator } from "playwright-core";
import { countNodes, heapMegabytes, saveThread } from "../e2e/long-thread.ts";
import { startEditor } from "../e2e/support/editor.ts";
import { shows, Workbench } from "../e2e/support/workbench.ts";
import { ms, print } from "./table.ts";

const TYPED = "The quick brown fox jumps over the lazy dog. ".repeat(3);
const READ = 'await tools.read_file({ path: "a.txt" })';
const READS = `await Promise.all(Array.from({ length: 10_000 }, async () => ${READ}))`;
const MARKDOWN =
  "## Step\n\nSome **bold** words, `src/a.ts:3` and more of them.\n\n- one\n- two\n\n```ts\nconst a = f(1, 'b');\n```\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n";

const editor = await startEditor({ env: { OPENAI_API_KEY: "key-for-the-mock" } });
try {
  writeFileSync(path.join(editor.folder, "a.txt"), "a");
  const cells = (amount: number) => Array.from({ length: amount }, (_, n) => `${READ}; text("end " + ${n + 1})`);
  await saveThread(editor, "500 items", cells(250));
  await saveThread(editor, "5,000 items", cells(2500));
  await saveThread(editor, "10,000 calls", [`${READS}; text("end " + 1)`]);
  const ui = await Workbench.open(editor);
  await ui.configure({ "codeMode.contextTokens": 10_000_000 });
  const body = ui.view.locator("body");
  const heap = async () => `${Math.round(await heapMegabytes(ui))} MB`;

  /** From the last click of `act` to the frame that shows the text, by the page's own clock. */
  async function timeUntil(name: string, text: string, act: () => Promise<void>) {
    await body.evaluate((page: any, wanted) => {
      const view = page.ownerDocument.defaultView;
      let clicked = 0;
      page.addEventListener("click", (event) => (clicked = event.timeStamp), { capture: true });
      view.shown = new Promise((resolve) => {
        const look = () => {
          if (page.textContent.includes(wanted)) setTimeout(() => resolve(performance.now() - clicked));
          else view.requestAnimationFrame(look);
        };
        look();
      });
    }, text);
    await act();
    const taken: number = await body.evaluate((page: any) => page.ownerDocument.defaultView.shown);
    print(name, ms(taken), String(await countNodes(ui)), await heap());
  }

  /** Types while `feed` is called every 5 ms, up to 1,000 times, and until `finish` has ended the turn. */
  async function typeDuring(name: string, started: Locator, feed: () => void, finish: () => Promise<void> | void) {
    await body.evaluate((page: any) => {
      const view = page.ownerDocument.defaultView;
      view.watcher?.disconnect();
      view.longTasks = [];
      view.watcher = new view.PerformanceObserver((list) => view.longTasks.push(...list.getEntries()));
      view.watcher.observe({ type: "longtask" });
    });
    // On a busy machine typing takes far longer, and an endless stream would never be caught up with.
    let left = 1000;
    const feeding = setInterval(() => left-- > 0 && feed(), 5);
    try {
      await started.last().waitFor();
      await ui.message.pressSequentially(TYPED, { delay: 30 });
    } finally {
      clearInterval(feeding);
    }
    await finish();
    await ui.view.locator("footer").getByRole("button", { name: "Stop" }).waitFor({ state: "hidden" });
    const tasks: number[] = await body.evaluate((page: any) =>
      page.ownerDocument.defaultView.longTasks.map(({ duration }) => duration),
    );
    const lost = TYPED.length - (await ui.message.inputValue()).length;
    const longest = Math.max(0, ...tasks);
    print(name, String(lost), String(tasks.length), longest ? ms(longest) : "-", await heap());
  }
  const answer = async () => (await editor.model.next()).say("Done.");

  print("From the click to the newest part", "time", "nodes", "window's heap");
  await timeUntil("a thread of 500 items", "end 250", () => ui.openThread("500 items"));
  await timeUntil("a cell of 10,000 calls", "10,000 calls read_file", () => ui.openThread("10,000 calls"));
  await timeUntil("its timeline and list", " in tools", () => ui.cell(1).getByText("10,000 calls").click());
  await timeUntil("a thread of 5,000 items", "end 2500", () => ui.openThread("5,000 items"));

  console.log();
  print(`Typing ${TYPED.length} keys there, during`, "keys lost", "over 50 ms", "longest", "window's heap");
  for (const [name, opening, piece] of [
    ["Markdown", "", MARKDOWN],
    ["one long list", "", "- an item with **bold** words\n"],
    ["one long block of code", "```ts\n", "const total = rows.map((row) => row.size);\n"],
  ]) {
    const stream = (await ui.ask(name)).stream();
    stream.text(opening);
    const streaming = ui.answer.and(ui.view.locator("[aria-busy=true]"));
    await typeDuring(
      name,
      streaming,
      () => stream.text(piece),
      () => stream.end(),
    );
  }

  const stream = (await ui.ask("Write a cell")).stream();
  const source = stream.draft();
  const write = () => source.write("store('total', [1, 2].map((n) => n * 2).length);\n");
  await typeDuring("a cell's source", ui.view.getByRole("article", { name: "Cell being written" }), write, () => {
    source.end();
    stream.end();
    return answer();
  });

  const flood = String.raw`until [ -e typed ]; do seq -f "$(printf '\033[32mok\033[0m line %%g of the log')" 200; sleep 0.005; done`;
  (await ui.ask("Print")).exec(`await tools.exec_command(${JSON.stringify({ cmd: flood })})`);
  await typeDuring(
    "a command's output",
    ui.view.getByRole("group", { name: "Terminal" }),
    () => {},
    () => {
      writeFileSync(path.join(editor.folder, "typed"), "");
      return answer();
    },
  );

  (await ui.ask("Read")).exec(READS);
  await typeDuring("10,000 calls", ui.view.getByRole("button", { name: /\d{3} calls/ }), () => {}, answer);
  await shows(ui.answer, "Done.");
} finally {
  await editor.close();
}
