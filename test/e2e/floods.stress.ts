import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { countNodes, heapMegabytes, saveThread } from "./long-thread.ts";
import { run } from "./support/cells.ts";
import { shareWindow } from "./support/fixture.ts";
import { capture } from "./support/gallery.ts";
import { press, shows, type Workbench } from "./support/workbench.ts";

let ui: Workbench;
shareWindow(
  (opened) => (ui = opened),
  (folder) => writeFileSync(path.join(folder, "a.txt"), "one\ntwo\nthree\n"),
);

const inFolder = (name: string) => path.join(ui.editor.folder, name);

/** What the extension host holds after a forced garbage collection. */
async function retainedMegabytes() {
  const read = () => Number(readFileSync(ui.editor.memoryFile, "utf8"));
  writeFileSync(ui.editor.memoryFile, "");
  await ui.palette("Measure Retained Memory");
  await expect.poll(read).toBeGreaterThan(0);
  return read();
}

test("a gigabyte of output leaves the extension host's memory flat and the composer usable", async () => {
  const { model } = ui.editor;
  const flood = (bytes: number) => `yes 'a line of the log, with é and 日本' | head -c ${bytes}`;
  // The first command loads the code that every command needs.
  (await ui.ask("Print a lot")).exec(run("echo ready"));
  const request = await model.next();
  const before = await retainedMegabytes();

  const script = `until [ -e typed ]; do ${flood(1e7)}; done; ${flood(1e9)}
touch flooded; until [ -e measured ]; do sleep 0.1; done; echo; echo the end`;
  request.exec(run(script, { max_output_tokens: 100 }));
  await shows(ui.cell(2).locator(".tail"), "a line of the log");
  await ui.message.pressSequentially("typed during the flood");
  expect(await ui.message.inputValue()).toBe("typed during the flood");
  expect((await ui.cell(2).locator(".tail").innerText()).length).toBeLessThan(4000);
  await capture(ui, "flood");
  writeFileSync(inFolder("typed"), "");

  // The command is still running here, so output that is kept only until its end counts too.
  await expect.poll(() => existsSync(inFolder("flooded")), { timeout: 150_000 }).toBe(true);
  const whileRunning = await retainedMegabytes();
  writeFileSync(inFolder("measured"), "");

  const next = await model.next();
  expect(Number(/original token count: (\d+)/.exec(next.lastOutput)?.[1])).toBeGreaterThan(1e9 / 4);
  expect(next.lastOutput).toContain("the end");
  next.say("That was long.");
  await ui.cellIs(2, "Completed");
  expect(Math.max(whileRunning, await retainedMegabytes()) - before).toBeLessThan(10);
});

test("a cell of 10,000 calls is a small card, with its failure first and its last call in reach", async () => {
  await ui.runCell(`const paths = Array.from({ length: 9999 }, (_, n) => (n === 7000 ? "missing.txt" : "a.txt"));
await Promise.allSettled(paths.map((path) => tools.read_file({ path })));
await tools.list_files({ glob: "last*" });`);
  await ui.cellIs(1, "Completed");
  const calls = ui.cell(1).getByRole("group", { name: "Calls" });
  await calls.getByRole("button", { name: "10,000 calls 1 unsuccessful" }).click();
  await shows(calls.getByRole("group", { name: "Timeline" }), /in tools, up to [\d,]+ at once/);
  await shows(calls.getByRole("listitem").nth(1), "missing.txt");
  await press(calls, "list_files 1");
  await press(calls, "read_file 9,998");
  await calls.locator('[aria-setsize="10003"]').first().waitFor();
  await calls.locator(".call-list").evaluate((list) => void (list.scrollTop = list.scrollHeight));
  await shows(calls, "last*");
  expect(await countNodes(ui)).toBeLessThan(600);
});

test("a thread of 2,000 cells opens at its end, loses no key during a stream, and holds no more for it", async () => {
  const sources = Array.from({ length: 2000 }, (_, n) => `text(${n + 1})`);
  await saveThread(ui.editor, "Two thousand cells", sources);
  await ui.openThread("Two thousand cells");
  await shows(ui.output(2000), "2000");
  await expect.poll(() => ui.distanceToEnd()).toBeLessThan(2);

  const typed = "typed meanwhile";
  const heaps = [];
  for (const round of [1, 2, 3]) {
    const stream = (await ui.ask(`Round ${round}`)).stream();
    const flood = setInterval(() => stream.text("More **words** and `code`.\n\n"), 20);
    await shows(ui.answer.and(ui.view.locator("[aria-busy=true]")), "More words");
    await ui.message.pressSequentially(typed).finally(() => clearInterval(flood));
    stream.text(`End of round ${round}.`);
    stream.end();
    await shows(ui.answer.and(ui.view.locator("[aria-busy=false]")), `End of round ${round}.`);
    await ui.view.locator("footer").getByRole("button", { name: "Stop" }).waitFor({ state: "hidden" });
    expect(await ui.message.inputValue()).toBe(typed);
    heaps.push(await heapMegabytes(ui));
  }
  expect(heaps.at(-1)! - heaps[1]).toBeLessThan(20);
}, 600_000);
