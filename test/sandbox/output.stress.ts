import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { machine, ownerArguments } from "./support.ts";

test("1 GB of output passes through in bounded memory", { timeout: 120_000 }, () => {
  const body = `import { readFileSync } from "node:fs";
    let bytes = 0;
    await run("yes | head -c 1000000000", (text) => (bytes += text.length));
    const [helper] = readFileSync("/proc/self/task/" + process.pid + "/children", "utf8").split(" ");
    const peak = (pid) => Number(/VmHWM:\\s*(\\d+)/.exec(readFileSync("/proc/" + pid + "/status", "utf8"))[1]) / 1024;
    console.log(JSON.stringify([bytes, peak(process.pid), peak(helper)]));`;
  const [bytes, ...megabytes] = JSON.parse(String(execFileSync(process.execPath, ownerArguments(machine(), body))));
  expect(bytes).toBe(1e9);
  expect(Math.max(...megabytes)).toBeLessThan(300);
});
