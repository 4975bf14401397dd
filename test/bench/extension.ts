// What Code Mode costs the extension host of real VS Code, as a second extension in that process sees it.
import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { connect } from "node:net";
import path from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { startEditor } from "../e2e/support/editor.ts";
import { closeTabs, tabs, TSCONFIG, writeFiles } from "../e2e/support/project.ts";
import { press, shows, Workbench } from "../e2e/support/workbench.ts";
import { makeFolders } from "./owner-thread.ts";
import { type BenchOptions, median, ms, print, range, time, verdict } from "./table.ts";
import { writeThread } from "./threads.ts";
import { prepareWorkloads, type Workload } from "./wide-workloads.ts";

const TYPESCRIPT = {
  "tsconfig.json": TSCONFIG,
  "core.ts": "export const total = (n: number) => n + 1;\n",
  ...Object.fromEntries(
    range(299, (n) => [`user${n}.ts`, `import { total } from "./core.ts";\nexport const value = total(${n});\n`]),
  ),
};
const RENAME = 'text((await tools.rename({ path: "app/core.ts", symbol: "total", new_name: "sum" })).files.length)';
const DIAGNOSE = "const { items, complete } = await tools.diagnostics(); text(complete && items.length)";

/** For the browser and the other extensions to finish starting, since they share the processors. */
const SETTLE_MS = 2500;

/** VS Code with the probe beside Code Mode. */
async function startProbedEditor() {
  await using cleanUp = new AsyncDisposableStack();
  const PROBE_SOCKET = path.join(cleanUp.use(makeFolders()).home, "probe");
  async function probe(question: string): Promise<any> {
    while (!existsSync(PROBE_SOCKET)) await sleep(20);
    const socket = connect(PROBE_SOCKET);
    socket.write(question);
    return json(socket);
  }
  const editor = await startEditor({
    env: { OPENAI_API_KEY: "key-for-the-mock", PROBE_SOCKET },
    helpers: [path.join(import.meta.dirname, "extension-probe")],
  });
  cleanUp.defer(() => editor.close());
  return Object.assign(cleanUp.move(), { editor, probe, forgetWindow: () => rmSync(PROBE_SOCKET, { force: true }) });
}

type ProbedEditor = Awaited<ReturnType<typeof startProbedEditor>>;

/** Opens windows with the view closed. Gives the median activation, and the longest hold of a first use. */
async function timeWindows({ editor, probe, forgetWindow }: ProbedEditor, windows: number) {
  print("Windows, with the view closed", "activation", "first use", "longest hold");
  const [activations, holds]: number[][] = [[], []];
  for (let n = 1; n <= windows; n++) {
    const page = await editor.context.newPage();
    await page.goto(editor.server.link({ folder: editor.folder }));
    const activation = await probe("activation");
    await sleep(SETTLE_MS);
    const { ms: took, hold } = await probe("firstUse");
    activations.push(activation);
    holds.push(hold);
    print(`${n}`, ms(activation), ms(took), ms(hold));
    await page.close({ runBeforeUnload: true });
    forgetWindow();
  }
  return { activation: median(activations), hold: Math.max(...holds) };
}

/** Runs each feature through the sidebar, and gives the longest hold. The rows' names give the size at `scale` 1. */
async function timeFeatures({ editor, probe }: ProbedEditor, scale: number, seed: number) {
  writeFiles(path.join(editor.folder, "app"), TYPESCRIPT);
  for (let n = 0; n < 500 * scale; n++) writeThread(editor.home, 1, editor.folder);
  const ui = await Workbench.open(editor);
  await ui.configure({ "codeMode.contextTokens": 10_000_000 });
  const work = prepareWorkloads({ home: editor.home, cwd: editor.folder }, scale, seed);
  let longest = 0;
  async function row(name: string, job: () => Promise<unknown>) {
    await probe("watch");
    const took = await time(job);
    const hold = await probe("hold");
    longest = Math.max(longest, hold);
    print(name, ms(took), ms(hold));
  }
  print(`\nThrough the sidebar, at ${scale}x`, "time", "longest hold");
  let request;
  await row("the first turn's request", async () => (request = await ui.ask("Go.")));
  async function run({ source, expected }: Workload) {
    request.exec(source);
    request = await editor.model.next();
    assert.match(request.lastOutput, new RegExp(`^${String(expected)}$`, "m"));
  }
  const step = (name: string, cell: Workload) => row(name, () => run(cell));
  await step("the first command and MCP call", work.warmUp);
  for (const [name, cell] of Object.entries(work.reading)) await step(name, cell);
  await ui.palette("Code Mode: Restart Host");
  await shows(ui.statusBar, "the host has restarted");
  await step("restore that store", work.load);
  work.writeRules();
  await step("load 1,000 rules, and a command", work.command);
  work.removeRules();
  // VS Code's own TypeScript extension holds the extension host as it starts.
  await run({ source: 'text((await tools.diagnostics({ path: "app/core.ts" })).items.length)', expected: 0 });
  await step("rename across 300 files (usual)", { source: RENAME, expected: 300 });
  await step("their diagnostics", { source: DIAGNOSE, expected: 0 });

  const changes = ui.view.getByRole("region", { name: "Changes to review" });
  await row("open their review", async () => {
    await press(changes, "Review");
    await shows(tabs(ui), "Thread Changes (300 files)");
    await shows(ui.page.locator(".multiDiffEntry"), "sum");
  });
  await closeTabs(ui);
  await step("patch 300 files", work.patch);
  for (const [name, cell] of Object.entries(work.editing)) await step(name, cell);
  request.say("All done.");
  await shows(ui.answer, "All done.");
  await row("undo all of that", async () => {
    await press(changes, "Undo All");
    await shows(ui.toasts, "Undid the changes");
  });
  await ui.view.getByRole("button", { name: /^Context \d+% full/ }).click();
  await row("compact the thread", async () => {
    await press(ui.view, "Compact Now");
    (await editor.model.next()).say("The story so far.");
    await shows(ui.conversation, /Compacted /);
  });
  const listed = ui.view.getByRole("list", { name: "Threads" }).getByRole("button", { name: "Look at part 0" }).first();
  await row("list 500 threads", async () => (await press(ui.view, "Threads"), listed.waitFor()));
  await row("open one", async () => (await listed.click(), shows(ui.answer, "It reads the files")));
  return longest;
}

/** Each size has an editor of its own. `quick` leaves out the large one. */
export async function benchExtension({ seed, quick }: BenchOptions) {
  {
    await using probed = await startProbedEditor();
    const { activation, hold } = await timeWindows(probed, quick ? 2 : 3);
    const longest = Math.max(hold, await timeFeatures(probed, 1, seed));
    verdict("activation under 50 ms", ms(activation), activation < 50);
    verdict("no hold of the extension host over 200 ms at the usual size", `${ms(longest)} at worst`, longest <= 200);
  }
  if (quick) return;
  await using probed = await startProbedEditor();
  const longest = await timeFeatures(probed, 10, seed);
  verdict("no hold of the extension host over 1 s at ten times the size", `${ms(longest)} at worst`, longest <= 1000);
}
