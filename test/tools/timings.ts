// Prints the tools' times, and the longest that each held the event loop: node test/tools/timings.ts
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { workspace } from "./support.ts";

const RUNS = 5;
const names = Array.from({ length: 5000 }, (_, n) => `src/${n % 50}/${n}.ts`);
const big = "é, a line\n".repeat(4_545_454);
using small = workspace(Object.fromEntries(names.map((name) => [name, `// ${name}\n${"const a = 1;\n".repeat(40)}`])));
using large = workspace({ big });
const each = (job) => Promise.all(names.map(job));

async function stopCommands(count) {
  const controller = new AbortController();
  const { promise: started, resolve } = Promise.withResolvers<void>();
  let waiting = count;
  const options = { signal: controller.signal, reporter: { output: () => --waiting || resolve(), exited() {} } };
  const calls = Array.from({ length: count }, () => small.call("exec_command", { cmd: "echo; sleep 60" }, options));
  await started;
  const start = performance.now();
  controller.abort();
  await Promise.allSettled(calls);
  return { ms: performance.now() - start };
}

const JOBS = {
  "plain Node, 5,000 readFile in parallel": () => each((name) => readFile(small.at(name), "utf8")),
  "plain Node, 5,000 readFileSync": async () => names.map((name) => readFileSync(small.at(name), "utf8")),
  "read_file, 5,000 in parallel": () => {
    const options = { signal: new AbortController().signal };
    return each((path) => small.call("read_file", { path }, options));
  },
  "read_file, one small": () => small.call("read_file", { path: names[0] }),
  "read_file, 50 MB": () => large.call("read_file", { path: "big" }),
  "write_file, one small": () => large.call("write_file", { path: "small", content: "text" }),
  "write_file, 50 MB": () => large.call("write_file", { path: "copy", content: big }),
  "list_files, 5,000": () => small.call("list_files", { glob: "*.ts" }),
  "search, 5,000 files, 1 row": () => small.call("search", { pattern: "/4999" }),
  "search, 5,000 files with a glob, 1 row": () => small.call("search", { pattern: "/4999", glob: "*.ts" }),
  "search, 200,000 rows": () => small.call("search", { pattern: "const" }),
  "exec_command, true": () => small.call("exec_command", { cmd: "true" }),
  "exec_command, 50 MB": () => large.call("exec_command", { cmd: "cat big" }),
  "exec_command, 1 GB": () => small.call("exec_command", { cmd: "yes | head -c 1000000000", max_output_tokens: 100 }),
  "exec_command, stop 64": () => stopCommands(64),
};

const median = (values) => Number(values.toSorted((a, b) => a - b)[RUNS >> 1].toPrecision(2));
const table = {};
for (const [name, job] of Object.entries(JOBS)) {
  const [times, holds]: number[][] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    const start = performance.now();
    let [last, longest] = [start, 0];
    const tick = () => {
      longest = Math.max(longest, performance.now() - last);
      last = performance.now();
    };
    const ticker = setInterval(tick, 1);
    const result = await job();
    tick();
    clearInterval(ticker);
    times.push(result.ms ?? last - start);
    holds.push(longest);
  }
  table[name] = { ms: median(times), "longest hold, ms": median(holds) };
}
console.table(table);
