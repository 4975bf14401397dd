// Times a trivial command with and without the sandbox: node test/gate/sandbox/timings.ts [MEGABYTES_OF_BALLAST]
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ThreadSandbox } from "../../../src/gate/sandbox/sandbox.ts";
import { plainLauncher } from "../../../src/tools/shell/plain-launcher.ts";

const RUNS = 100;
const ballast = Buffer.alloc(Number(process.argv[2] ?? 0) * 2 ** 20, 1);
const binDir = join(import.meta.dirname, "../../../dist/bin");
const workspace = mkdtempSync(join(tmpdir(), "code-mode-timings-"));
execFileSync("git", ["init", "-q", workspace]);
const sandbox = new ThreadSandbox({ workspace, home: join(workspace, "../code-mode-no-home"), binDir, log: console });
const command = { shell: "/bin/bash", args: ["-c", "echo hi"], cwd: workspace, env: process.env, tty: false };
const listener = { output() {}, reached: async () => ({ allowed: false, why: "This is a benchmark." }) };

async function time(launcher, pauseMs: number) {
  const times: number[] = [];
  for (let run = 0; run < RUNS; run++) {
    if (pauseMs > 0) await sleep(pauseMs);
    const started = performance.now();
    await (
      await launcher.launch(command, listener, new AbortController().signal)
    ).exited;
    times.push(Math.round((performance.now() - started) * 10) / 10);
  }
  const sorted = times.toSorted((a, b) => a - b);
  return { first: times[0], fastest: sorted[0], median: sorted[RUNS / 2], p90: sorted[RUNS * 0.9] };
}

console.log(`Milliseconds, with ${ballast.length / 2 ** 20} MB of ballast, at load ${loadavg()[0]}`);
console.table({
  "sandboxed, in a loop": await time(sandbox.launcher("workspace-write", []), 0),
  "sandboxed, after a pause": await time(sandbox.launcher("workspace-write", []), 150),
  plain: await time(plainLauncher(binDir), 0),
});
await sandbox.close();
rmSync(workspace, { recursive: true });
