// Every feature at a usual size and at ten times it, then the large size on each remote wire and through the terminal.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { manyTools, sourceOf } from "../cells/outside/support.ts";
import { writeFiles } from "../e2e/support/project.ts";
import { BIN_DIR } from "../host/harness.ts";
import { startRemoteHost } from "../support/remote-host.ts";
import { watchHolds } from "./extension-probe/holds.cjs";
import { makeFolders, openTerminalThread, openThread } from "./owner-thread.ts";
import { type BenchOptions, ms, print, range, time } from "./table.ts";
import { prepareWorkloads, type Workload } from "./wide-workloads.ts";

interface Timing {
  ms: number;
  hold: number;
}
type Folders = ReturnType<typeof makeFolders>;
type Workloads = ReturnType<typeof prepareWorkloads>;

type Thread = Awaited<ReturnType<typeof openThread>>;

/** Leaves the folders as they were. Only an owner in this process can be given `outside` tools. */
async function timeFeatures(thread: Thread, work: Workloads, outside?: ReturnType<typeof sourceOf>) {
  const { scale } = work;
  const rows = new Map<string, Timing>();
  async function row(name: string, job: () => Promise<unknown>) {
    const holds = watchHolds();
    rows.set(name, { ms: await time(job), hold: holds.stop() });
  }
  const run = ({ source, expected }: Workload) => thread.run(source, expected);
  await run(work.warmUp);
  await thread.turn();
  for (const [name, cell] of Object.entries(work.reading)) await row(name, () => run(cell));
  await thread.request("host/restart");
  await row("restore that store", () => run(work.load));

  const scope = { type: "thread" };
  await row("patch 300 files", () => run(work.patch));
  await row("review them, with every diff", async () => {
    const { files } = await thread.request("changes/list", { scope });
    assert.equal(files.length, work.patched);
    for (const { path: file } of files)
      assert.match((await thread.request("changes/read", { scope, path: file })).after.text, /const key/);
  });
  await row("undo them", async () =>
    assert.equal((await thread.request("changes/undo", { scope })).done.length, work.patched),
  );
  for (const [name, cell] of Object.entries(work.editing)) await row(name, () => run(cell));
  await thread.request("changes/undo", { scope });

  await row("cut 2 MB of output for the model", async () =>
    assert.match(await thread.turn(work.reading["a cell that prints 2 MB"].source), /tokens truncated/),
  );
  await thread.turn(...range(10 * scale, (n) => `text("result ${n} ".repeat(400))`));
  await row("compact 10 steps, 10,000 tokens", () => thread.compact());

  work.writeRules();
  await row("load 1,000 rules, and a command", () => run(work.command));
  await row("a command under those rules", () => run(work.command));
  work.removeRules();
  if (!outside) return rows;
  outside.tools = manyTools(20).slice(0, 200 * scale);
  await row("take up 200 outside tools", () => thread.run("text(1)", 1));
  await row("20 cells beside those tools", async () => {
    for (let n = 0; n < 20; n++) await thread.run(`text(${n})`, n);
  });
  return rows;
}

async function timeInProcess(folders: Folders, work: Workloads, settings = {}) {
  const outside = sourceOf([]);
  await using thread = await openThread(folders, settings, { toolSources: [outside] });
  return await timeFeatures(thread, work, outside);
}

async function timeOnWire(scheme: "ws" | "grpc", folders: Folders, work: Workloads) {
  await using host = await startRemoteHost(scheme);
  return await timeInProcess(folders, work, { "host.url": host.url });
}

async function timeAppServer(folders: Folders, work: Workloads) {
  await using thread = await openTerminalThread(folders);
  return await timeFeatures(thread, work);
}

/** One process for each cell, from its start to its exit. */
function timeRun({ home, cwd }: Folders, { source, expected }: Workload) {
  writeFiles(home, { "cell.js": source });
  const options = { cwd, env: { ...process.env, CODE_MODE_HOME: home }, maxBuffer: Infinity };
  return time(async () => {
    const args = ["run", path.join(home, "cell.js")];
    const { stdout } = await promisify(execFile)(path.join(BIN_DIR, "code-mode"), args, options);
    assert.ok(stdout.startsWith(`${String(expected)}\n`));
  });
}

export async function benchWide({ seed, quick }: BenchOptions) {
  async function timeUsual() {
    using folders = makeFolders();
    return await timeInProcess(folders, prepareWorkloads(folders, 1, seed));
  }
  // Code that runs for the first time is slow, and would make the growth look small.
  if (!quick) await timeUsual();
  const usual = await timeUsual();
  using folders = makeFolders();
  const work = prepareWorkloads(folders, 10, seed);
  const large = [...(await timeInProcess(folders, work))];

  const growthOf = ([name, timing]: (typeof large)[0]) => timing.ms / usual.get(name)!.ms;
  print("One run each, in process", "usual", "ten times", "growth", "longest hold");
  for (const entry of large) {
    const [name, { ms: took, hold }] = entry;
    print(name, ms(usual.get(name)!.ms), ms(took), `${growthOf(entry).toFixed(1)}x`, ms(hold));
  }
  if (quick) return;

  const wires = [await timeOnWire("ws", folders, work), await timeOnWire("grpc", folders, work)];
  const terminal = await timeAppServer(folders, work);
  print("\nAt ten times the size", "WebSocket", "its hold", "gRPC", "its hold", "app-server");
  for (const [name] of large) {
    const onWires = wires.flatMap((rows) => [ms(rows.get(name)!.ms), ms(rows.get(name)!.hold)]);
    print(name, ...onWires, terminal.has(name) ? ms(terminal.get(name)!.ms) : "-");
  }

  print("\ncode-mode run, at ten times", "start to exit");
  const cells = {
    "an empty cell": { source: "text(1)", expected: 1 },
    "read 1,000 files": work.reading["read 1,000 files"],
    "a cell that prints 2 MB": work.reading["a cell that prints 2 MB"],
    "patch 300 files": work.patch,
  };
  for (const [name, cell] of Object.entries(cells)) print(name, ms(await timeRun(folders, cell)));
}
