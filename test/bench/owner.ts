// The costs of the calls that cells make most.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { WorkspaceGrants } from "../../src/policy/grants.ts";
import { writeFiles } from "../e2e/support/project.ts";
import { makeFolders, openThread } from "./owner-thread.ts";
import { type BenchOptions, median, ms, print, range, sizesFor, takeTurns, time } from "./table.ts";

/** As between two replies of a quick model. */
const PAUSE_MS = 150;
const SUBMODULES = 50;

/** The median, after one run that is left out. */
async function sample(count: number, once: (n: number) => Promise<number>) {
  const times: number[] = [];
  for (let n = 0; n <= count; n++) times.push(await once(n));
  return median(times.slice(1));
}

export async function benchOwner({ seed, quick }: BenchOptions) {
  using folders = makeFolders();
  const { cwd } = folders;
  const files = sizesFor(seed)(5000);
  writeFiles(cwd, Object.fromEntries(range(files, (n) => [`files/${n}`, `${n}\n`.padStart(1000, ".")])));
  writeFiles(cwd, { source: `${"a line of the file\n".repeat(200)}0\n` });
  await using thread = await openThread(folders);
  const runs = quick ? 11 : 51;

  const names = `Array.from({ length: ${files} }, (_, n) => "files/" + n)`;
  const script = `import { readFile } from "node:fs/promises";
    await Promise.all(${names}.map((name) => readFile(name, "utf8")))`;
  const runScript = () => time(() => execFileSync(process.execPath, ["--input-type=module", "-e", script], { cwd }));
  const read = `text((await Promise.all(${names}.map((path) => tools.read_file({ path })))).join("").length)`;
  const readInCell = () => time(() => thread.run(read, files * 1000));
  print("Median, through the owner and host");
  print(`${files} reads, a thread's first cell`, ms(await readInCell()));
  const [reading, plain] = await takeTurns([readInCell, runScript], quick ? 3 : 11, (side) => side());
  print(`${files} reads`, ms(reading));
  print("the same in a plain Node script", ms(plain));

  const patch = (n: number) => `*** Begin Patch\n*** Update File: source\n-${n}\n+${n + 1}\n*** End Patch`;
  const summary = "Success. Updated the following files:\nM source\n";
  const patching = await sample(runs, (n) => time(() => thread.run(patch(n), summary)));
  assert.ok(readFileSync(path.join(cwd, "source"), "utf8").endsWith(`\n${runs + 1}\n`));
  print("a cell with one patch", ms(patching));

  const echo = (n: number) =>
    time(() => thread.run(`text((await tools.exec_command({ cmd: "echo ${n}" })).output)`, `${n}\n`));
  print("a sandboxed echo, a thread's first", ms(await echo(0)));
  print("a sandboxed echo, in a series", ms(await sample(runs, echo)));
  print("a sandboxed echo, after a pause", ms(await sample(11, (n) => sleep(PAUSE_MS).then(() => echo(n)))));
  await thread.request("thread/configure", { options: { sandbox: "danger-full-access" } });
  print("an echo with no sandbox", ms(await sample(runs, echo)));

  const [without, withMany] = [await echoInRepository(0, runs), await echoInRepository(SUBMODULES, runs)];
  print("a sandboxed echo with a git grant", ms(without));
  print(`the same with ${SUBMODULES} submodules`, ms(withMany), `${(withMany / without).toFixed(2)}x`);
}

/** The median in a series, after a commit that the person allowed. */
async function echoInRepository(submodules: number, runs: number) {
  using folders = makeFolders();
  const setUp = `git init -q; git config user.name A; git config user.email a@example.invalid
    git commit -q --allow-empty -m first; git clone -q --bare . ../library
    for n in $(seq ${submodules}); do git -c protocol.file.allow=always submodule -q add "$PWD/../library" deps/$n; done`;
  execFileSync("sh", ["-ec", setUp], { cwd: folders.cwd });
  const access = { type: "git", path: path.join(folders.cwd, ".git") } as const;
  new WorkspaceGrants(folders.home).add({ workspace: folders.cwd, access });
  await using thread = await openThread(folders);
  const run = (cmd: string, output: string) =>
    thread.run(`text((await tools.exec_command({ cmd: "${cmd}" })).output)`, output);
  await run("git commit -q --allow-empty -m second && echo made", "made\n");
  return await sample(runs, (n) => time(() => run(`echo ${n}`, `${n}\n`)));
}
