// Runs cells of every kind on one thread, and watches whether the owner and the host keep growing.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { codeOf } from "../../src/base/errors.ts";
import { writeFiles } from "../e2e/support/project.ts";
import { childrenOf, memoryMib } from "./hosts/usage.ts";
import { makeFolders, openThread } from "./owner-thread.ts";
import { type BenchOptions, print, time } from "./table.ts";

const STAGES = 10;
/** Long enough for what waits for the next cell or command to close. */
const SETTLE_MS = 300;

const treeOf = (pid: number): number[] => [pid, ...childrenOf(pid).flatMap(treeOf)];

/** Each prints `n`. */
function cellFor(n: number) {
  if (n % 500 === 0) return `text((await tools.exec_command({ cmd: "printf ${n}" })).output)`;
  if (n % 100 === 1) return `await tools.write_file({ path: "count", content: "${n}" }); text(${n})`;
  if (n % 10 === 2) return `await tools.read_file({ path: "missing" }).catch(() => text(${n}))`;
  if (n % 10 === 3) return `store("key${n % 100}", ${n}); text(load("key${n % 100}"))`;
  if (n % 10 === 4) return `setTimeout(() => {}, 60_000); text(${n})`;
  if (n % 10 === 5) return `await tools.read_file({ path: "file" }); text(${n})`;
  return `text(${n})`;
}

function measure(): Record<string, number> {
  try {
    const processes = treeOf(process.pid);
    const { heapUsed, external } = process.memoryUsage();
    return {
      "owner's heap": (heapUsed + external) / 2 ** 20,
      "others' MiB": childrenOf(process.pid).reduce((sum, pid) => sum + memoryMib(pid), 0),
      "open files": processes.reduce((sum, pid) => sum + readdirSync(`/proc/${pid}/fd`).length, 0),
      processes: processes.length,
    };
  } catch (error) {
    // An idle runner has ended meanwhile.
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ESRCH") return measure();
    throw error;
  }
}

export async function benchSoak({ quick }: BenchOptions) {
  assert.equal(process.platform, "linux", "The soak reads /proc, so it needs Linux.");
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  using folders = makeFolders();
  writeFiles(folders.cwd, { file: "a line\n".repeat(1000) });
  await using thread = await openThread(folders);

  const cells = (quick ? 5000 : 50_000) / STAGES;
  const stages: Record<string, number>[] = [];
  for (let stage = 0; stage < STAGES; stage++) {
    const took = await time(async () => {
      for (let n = stage * cells; n < (stage + 1) * cells; n++) await thread.run(cellFor(n), n);
    });
    await sleep(SETTLE_MS);
    collectGarbage();
    const found = measure();
    if (stages.push(found) === 1) print("Cells so far", ...Object.keys(found), "ms a cell");
    print(`${(stage + 1) * cells}`, ...Object.values(found).map((each) => each.toFixed(1)), (took / cells).toFixed(2));
  }

  const rises = Object.keys(stages[0]).map((name) => {
    const values = stages.map((stage) => stage[name]);
    return Math.min(...values.slice(-3)) / Math.max(...values.slice(0, STAGES / 2));
  });
  print("the end over the first half's peak", ...rises.map((rise) => `${rise.toFixed(2)}x`));
}
