import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { probeSandbox } from "../../src/sandbox/probe.ts";
import { launcherContract, uniqueSleep } from "./launch/contract.ts";
import { BIN_DIR, eventually, processesWith } from "./launch/support.ts";
import { machine, ownerArguments, thread } from "./support.ts";

describe("as a launcher", () => {
  launcherContract(() => thread(machine()));
});

test("stop ends a daemon that left its session, and leaves another command's alone", async () => {
  await using sandbox = thread(machine());
  const [stopped, kept] = [uniqueSleep(), uniqueSleep()];
  const daemon = (sleep) => sandbox.start(`(setsid env -i ${sleep} >/dev/null 2>&1 &); echo started`);
  const [first] = await Promise.all([daemon(stopped), daemon(kept)]);
  await first.exited;
  await eventually(() => [...processesWith(stopped), ...processesWith(kept)]).toEqual(
    expect.arrayContaining([stopped, kept]),
  );
  await first.stop();
  expect(processesWith(stopped)).toEqual([]);
  expect(processesWith(kept)).toContain(kept);
});

test("closing ends every command, removes the temporary folder and refuses later ones", async () => {
  const place = machine();
  const sandbox = thread(place);
  const sleep = uniqueSleep();
  const command = await sandbox.start(`mkdir -p $TMPDIR/a/b; chmod 500 $TMPDIR/a; echo; ${sleep}`);
  await command.printed(/\n/);
  await sandbox[Symbol.asyncDispose]();
  await command.gone;
  expect([processesWith(sleep), readdirSync(place.at("user/.code-mode/tmp"))]).toEqual([[], []]);
  await expect(sandbox.run("true")).rejects.toThrow(/closed/);
});

test.for(["is killed", "finishes"])("nothing is left of an owner that %s", async (ending) => {
  const place = machine();
  const sleep = uniqueSleep();
  const body = `await run('setsid ${sleep} & echo up', (text) => console.log(text));
    process.stdin.resume();`;
  const owner = spawn(process.execPath, ownerArguments(place, body));
  await once(owner.stdout, "data");
  await eventually(() => processesWith(sleep)).toContain(sleep);
  if (ending === "is killed") owner.kill("SIGKILL");
  else owner.stdin.end();
  await once(owner, "exit");
  await eventually(() => processesWith(sleep)).toEqual([]);
  expect(readdirSync(place.at("work space"))).toEqual([]);
});

test("a helper that dies takes its commands along, and the next command gets a new one", async () => {
  const place = machine();
  await using sandbox = thread(place);
  const sleep = uniqueSleep();
  const command = await sandbox.start(`echo kept > /tmp/note; echo ready; ${sleep}`);
  await command.printed(/ready/);
  const children = execFileSync("ps", ["--ppid", String(process.pid), "-ww", "-o", "pid=,args="], { encoding: "utf8" });
  process.kill(parseInt(children.split("\n").find((line) => line.includes("sandbox-helper"))!), "SIGKILL");
  expect(await command.result).toMatchObject({ code: 137, output: expect.stringContaining("ended unexpectedly") });
  await eventually(() => processesWith(sleep)).toEqual([]);
  expect((await sandbox.run("cat /tmp/note")).output).toBe("kept\n");
  expect(readdirSync(sandbox.cwd)).toEqual([]);
});

test("a sandbox that was started ahead runs the first command, and leaves nothing if none comes", async () => {
  const place = machine();
  {
    await using used = thread(place);
    await using unused = thread(place);
    await used.warmUp();
    expect((await used.run("exit 3")).code).toBe(3);
    await unused.warmUp();
  }
  expect(readdirSync(place.at("user/.code-mode/tmp"))).toEqual([]);
  const children = execFileSync("ps", ["--ppid", String(process.pid), "-ww", "-o", "args="], { encoding: "utf8" });
  expect(children).not.toContain("sandbox-helper");
});

test("a command has no capabilities, and neither sees nor signals a process outside", async () => {
  await using sandbox = thread(machine());
  const outside = spawn("sleep", ["60"], { env: { PATH: process.env.PATH, PLANTED: "secret" } });
  onTestFinished(() => void outside.kill());
  const { output } = await sandbox.run(`grep -E '^(CapPrm|CapEff|NoNewPrivs)' /proc/self/status
    grep -ls PLANTED=secre[t] /proc/[0-9]*/environ; kill -0 ${outside.pid} 2>/dev/null || echo unreachable
    [ -w /proc/sys/kernel/core_pattern ] || echo fixed; unshare -U true`);
  expect(output).toMatch(/^CapPrm:\t0+\nCapEff:\t0+\nNoNewPrivs:\t1\nunreachable\nfixed\nunshare: .*not permitted\n$/);
});

test("a command cannot push input into its terminal", async () => {
  await using sandbox = thread(machine());
  const { output } = await sandbox.run(`perl -e '$c = "x"; ioctl(STDIN, 0x5412, $c) or print $!'`, { tty: true });
  expect(output).toBe("Operation not permitted");
});

test("a later command sees and signals what an earlier one left running, which goes on printing", async () => {
  await using sandbox = thread(machine());
  const sleep = uniqueSleep();
  const server = await sandbox.start(
    `(trap 'echo bye; kill $!; exit' TERM; ${sleep} & touch up; wait) & echo $! > pid`,
  );
  expect([await server.exited, server.lingers()]).toEqual([0, true]);
  await eventually(() => processesWith(sleep)).toContain(sleep);
  const killer = await sandbox.start(`pgrep -xf '${sleep}' | wc -l; kill $(cat pid)`);
  expect([await killer.result, killer.lingers()]).toMatchObject([{ output: "1\n", code: 0 }, false]);
  await server.gone;
  expect([server.seen.output, processesWith(sleep)]).toEqual(["bye\n", []]);
});

test.for([
  ["its own parent shell", "kill -9 $PPID"],
  ["the shell of an idle jail", "kill -9 $(cat idle)"],
  ["the shell that sends our signals", "kill -9 $(cat /proc/1/task/1/children)"],
])("the sandbox outlives a command that kills %s", async ([, script]) => {
  await using sandbox = thread(machine());
  await sandbox.run("echo $PPID > idle", { splitsStreams: true });
  // The sandbox's first process is ours, so these ids cannot be any others.
  await sandbox.run(`grep -q 'until /bin/sh' /proc/1/cmdline && ${script} && touch killed`);
  expect(await sandbox.run("echo on", { splitsStreams: true })).toMatchObject({ output: "on\n", code: 0 });
  const sleeper = await sandbox.start("ls killed; sleep 60");
  await sleeper.printed(/^killed/);
  await sleeper.stop();
  expect(await sleeper.exited).toBe(143);
});

test("a process that keeps changing its id is still the command's, and ends with it", async () => {
  const place = machine();
  await using sandbox = thread(place);
  const hopper = await sandbox.start(`perl -MPOSIX -e '$SIG{TERM} = "IGNORE"; open L, ">lock"; flock L, 2;
    for (1..3000) { exit if fork; setsid; select undef, undef, undef, 0.002 }' >/dev/null 2>&1`);
  await hopper.exited;
  expect(hopper.lingers()).toBe(true);
  await hopper.stop();
  place.sh("flock -n lock true");
});

test("of many idle threads, only the newest few keep their sandboxes, and each still has its /tmp", async () => {
  const place = machine();
  const helpers = () =>
    execFileSync("ps", ["--ppid", String(process.pid), "-ww", "-o", "args="], { encoding: "utf8" }).match(
      /sandbox-helper/g,
    );
  await using threads = new AsyncDisposableStack();
  const all = Array.from({ length: 20 }, () => threads.use(thread(place)));
  for (const [n, each] of all.entries()) await each.run(`echo ${n} > /tmp/n`);
  await eventually(helpers).toHaveLength(8);
  expect((await all[0].run("cat /tmp/n")).output).toBe("0\n");
});

test("the probe finds this machine's sandbox, whatever PATH holds", async () => {
  const place = machine({ "work space/bwrap": "#!/bin/sh\nexit 1" });
  chmodSync(place.at("work space/bwrap"), 0o755);
  vi.stubEnv("PATH", `${place.at("work space")}:${process.env.PATH}`);
  expect(await probeSandbox()).toEqual({ available: true });
});

test("when the sandbox cannot start, the probe says why and nothing runs", async () => {
  const place = machine({ stub: "#!/bin/sh\necho 'stub: broken' >&2; exit 1" });
  chmodSync(place.at("stub"), 0o755);
  vi.stubEnv("CODE_MODE_SANDBOX_PROGRAM", place.at("stub"));
  expect(await probeSandbox()).toEqual({ available: false, why: expect.stringMatching(/stub: broken.*Reinstall/) });
  await using sandbox = thread(place);
  await expect(sandbox.run("touch marker")).rejects.toThrow(/did not run.*stub: broken/);
  expect(place.has("work space/marker")).toBe(false);
  vi.stubEnv("CODE_MODE_SANDBOX_PROGRAM", undefined);
  expect((await sandbox.run("true")).code).toBe(0);
});

test("in a burst of commands, stop reaches only the command that it is meant for", async () => {
  await using sandbox = thread(machine());
  const sleep = uniqueSleep();
  const finished = [];
  for (let n = 0; n < 8; n++) await finished[finished.push(await sandbox.start("true")) - 1].gone;
  const daemon = await sandbox.start(`setsid ${sleep} >/dev/null 2>&1 &`);
  const next = await sandbox.start(`until [ -e go ]; do sleep 0.05; done; echo survived`);
  await Promise.all(finished.map((command) => command.stop()));
  await eventually(() => processesWith(sleep)).toContain(sleep);
  await daemon.stop();
  await sandbox.run("touch go");
  expect([processesWith(sleep), (await next.result).output]).toEqual([[], "survived\n"]);
});

test("a hundred commands at once each give their own output and code", async () => {
  await using sandbox = thread(machine());
  const numbers = Array.from({ length: 100 }, (_, n) => n);
  const results = await Promise.all(numbers.map((n) => sandbox.run(`echo ${n}; exit ${n}`)));
  expect(results).toEqual(numbers.map((n) => ({ output: `${n}\n`, code: n, asked: [] })));
});

test("the single executable can be the helper, terminal included", async () => {
  const { execPath } = process;
  onTestFinished(() => void (process.execPath = execPath));
  process.execPath = `${BIN_DIR}/code-mode`;
  await using sandbox = thread(machine());
  expect((await sandbox.run("[ -t 0 ] && echo $CODE_MODE_SANDBOX", { tty: true })).output).toBe("1\r\n");
});
