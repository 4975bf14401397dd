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

const kb = (bytes: number) => `${Math.round(bytes / 1000)} KB`;

export async function benchExtension({ seed, quick }: BenchOptions) {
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
  const pageScripts = new Map<string, Promise<Buffer>>();
  editor.context.on("response", (response) => {
    if (/\/dist\/webview\/.*\.js$/.test(response.url())) pageScripts.set(response.url(), response.body());
  });
  writeFiles(path.join(editor.folder, "app"), TYPESCRIPT);

  // The first window has no code cache yet.
  print("Windows, with the view closed", "activation", "JavaScript", "first use", "its CPU time", "longest hold");
  const starts = [];
  while (starts.length < (quick ? 2 : 3)) {
    const page = await editor.context.newPage();
    await page.goto(editor.server.link({ folder: editor.folder }));
    const activation = await probe("activation");
    await sleep(SETTLE_MS);
    const bytes = await probe("bytes");
    const { ms: took, cpuMs, hold } = await probe("firstUse");
    starts.push({ activation, cpuMs, hold: hold.ms });
    print(`${starts.length}`, ms(activation), kb(bytes), ms(took), ms(cpuMs), ms(hold.ms));
    await page.close({ runBeforeUnload: true });
    rmSync(PROBE_SOCKET, { force: true });
  }
  const [activation, firstUse] = [
    median(starts.map((each) => each.activation)),
    median(starts.map((each) => each.cpuMs)),
  ];

  const scale = quick ? 1 : 10;
  for (let n = 0; n < 500 * scale; n++) writeThread(editor.home, 1, editor.folder);
  const ui = await Workbench.open(editor);
  await ui.configure({ "codeMode.contextTokens": 10_000_000 });
  const bytes = await probe("bytes");
  const pageBytes = Buffer.concat(await Promise.all(pageScripts.values())).length;
  print("\nJavaScript before the first turn", "extension host", "view's page", "both");
  print("with the view open", kb(bytes), kb(pageBytes), kb(bytes + pageBytes));

  // Only now, since a configured MCP server has its library loaded when the view opens.
  const work = prepareWorkloads({ home: editor.home, cwd: editor.folder }, scale, seed);
  let longest = Math.max(...starts.map(({ hold }) => hold));
  let mostCpu = 0;
  async function row(name: string, job: () => Promise<unknown>) {
    await probe("watch");
    const took = await time(job);
    const hold = await probe("hold");
    longest = Math.max(longest, hold.ms);
    mostCpu = Math.max(mostCpu, hold.cpuMs);
    print(name, ms(took), ms(hold.ms), ms(hold.cpuMs));
  }
  print(`\nThrough the sidebar${quick ? "" : ", at ten times"}`, "time", "longest hold", "its CPU time");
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

  verdict("activation under 50 ms, with the loading", ms(activation), activation < 50);
  verdict("the first use under 50 ms of CPU time", ms(firstUse), firstUse < 50);
  verdict("under 1 MB of JavaScript in the extension host", kb(bytes), bytes < 1e6);
  verdict("under 1 MB with the view's page", kb(bytes + pageBytes), bytes + pageBytes < 1e6);
  verdict("no hold of the extension host over 50 ms", `${ms(longest)} at worst`, longest <= 50);
  verdict("none with over 50 ms of CPU time", `${ms(mostCpu)} at worst`, mostCpu <= 50);
}
