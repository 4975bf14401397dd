import { execFileSync, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { CHILDREN, childrenOf, eventually, isRunning } from "./children.ts";
import { ownerArguments, workspace } from "./support.ts";

test("1 GB of output fits a small heap: an error without a budget, and its two ends with one", () => {
  const body = `const cmd = (size) => "echo first; yes | head -c " + size + "; echo last; exit 3";
    const error = await call("exec_command", { cmd: cmd(7e7) }).catch((error) => error.message);
    console.log(JSON.stringify([error, await call("exec_command", { cmd: cmd(1e9), max_output_tokens: 10 })]));`;
  const printed = execFileSync(process.execPath, ["--max-old-space-size=250", ...ownerArguments(body)]);
  const [error, { output, original_token_count }] = JSON.parse(printed.toString());
  expect(error).toMatch(/exit code 3.*limit of 64 MiB.*max_output_tokens.*last\n$/s);
  expect(output).toMatch(
    /^Warning: truncated output \(original token count: 250000003\).*first.*last\n\[Cut: lines 9 to 499999994 /s,
  );
  expect(original_token_count).toBe(250_000_003);
});

test("nothing outlives an owner that is killed long after the command returned", async () => {
  using folder = workspace();
  const body = `await call("exec_command", { cmd: ${JSON.stringify(CHILDREN)} });
    await call("exec_command", { cmd: "sleep 2.5; touch late; sleep 60" })`;
  const owner = spawn(process.execPath, ownerArguments(body), { cwd: folder.cwd, stdio: "ignore" });
  const pids = await childrenOf(folder);
  await eventually(() => existsSync(folder.at("late"))).toBe(true);
  expect(pids.filter(isRunning).length).toBeGreaterThanOrEqual(3);
  owner.kill("SIGKILL");
  await eventually(() => pids.filter(isRunning)).toEqual([]);
});
