// What becomes of the calls that are open when a script ends.
import { existsSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { abortable } from "../../src/base/abortable.ts";
import * as posix from "../../src/sandbox/launch/start-posix.ts";
import type { Tool } from "../../src/tools/tool.ts";
import { startMemoryOwner, toolWithPlan } from "../support/memory-owner.ts";

const MISSING = 'tools.read_file({ path: "missing" })';
const INSTALL = 'tools.exec_command({ cmd: "npm install" })';

/** A turn whose commands start no process, and end when the test says so. */
async function start(rules = "", extraTools: Tool[] = []) {
  const commands: { print(output: string): void; end(output: string, code: number): void; stopped: boolean }[] = [];
  const open = vi.spyOn(posix, "startPosix").mockImplementation(async ({ args }, onOutput) => {
    const { promise: exited, resolve } = Promise.withResolvers<number>();
    const print = (text) => void onOutput(text, "stdout");
    const command = { print, end: (output, code) => (print(output), resolve(code)), stopped: false };
    // A command that only reads need not wait for the workspace to be saved, and can start first.
    if (args.includes("npm install")) commands.unshift(command);
    else commands.push(command);
    const gone = exited.then(() => {});
    // A process takes longer to end than its cell does.
    const stop = () => ((command.stopped = true), setTimeout(resolve, 20, 143), gone);
    return { exited, gone, lingers: () => false, write() {}, stop };
  });
  onTestFinished(() => open.mockRestore());
  const owner = await startMemoryOwner({ sandbox: "danger-full-access" }, undefined, { extraTools });
  owner.writeRules(rules);
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  const request = await owner.model.next();
  /** Resolves once the owner knows that the script has ended: its commit comes just before. Launches are spaced out. */
  const scriptEnded = async (started = 1) => {
    await thread.until(() => thread.state.storeKeys.size > 0);
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
    await expect.poll(() => commands.length, { interval: 5 }).toBeGreaterThanOrEqual(started);
  };
  const exec = (source: string) => request.exec(`store("k", 1); ${source}`);
  return { owner, thread, turn, commands, exec, scriptEnded };
}

test.for([
  [`await Promise.all([${MISSING}, ${INSTALL}])`, "failed"],
  [`await Promise.all([${INSTALL}, ${MISSING}]).catch(() => {})`, "completed"],
])("a command beside a failed call finishes, and its result is reported: %s", async ([source, status]) => {
  const { owner, commands, exec, scriptEnded } = await start();
  exec(source);
  await scriptEnded();
  commands[0].end("1%\radded 3 packages\n", 0);
  const { lastOutput } = await owner.model.next();
  expect(lastOutput).toMatch(new RegExp(`^Script ${status}[^]*"npm install" ended after the script[^]*code 0`));
  expect(lastOutput).toMatch(/Output:\nadded 3 packages\n[^]*Finished, and not undone \(1\)/);
  expect(commands[0].stopped).toBe(false);
});

test("edits beside a failed call all land", async () => {
  const { owner, exec } = await start();
  exec(
    `await Promise.all([${MISSING}, ...Array.from({ length: 60 }, (_, n) => tools.write_file({ path: "f" + n, content: "" }))])`,
  );
  expect((await owner.model.next()).lastOutput).toMatch(/^Script failed[^]*Finished, and not undone \(60 calls/);
  expect(existsSync(path.join(owner.cwd, "f59"))).toBe(true);
});

test("an outside tool's call finishes if it changes something, and is cancelled if it only reads", async () => {
  const lookEnded = Promise.withResolvers<void>();
  const tool = (name: string, run: (signal: AbortSignal) => Promise<string>) =>
    toolWithPlan(name, () => ({
      kind: "tool",
      action: { kind: "tool", server: "tracker", tool: name, input: "{}" },
      subject: "",
      permission: { approval: "allow", why: "", readOnly: name === "look", identity: "" },
      run: (_, signal) => run(signal),
    }));
  const { owner, exec } = await start("", [
    tool("look", (signal) => abortable(new Promise<string>(() => {}), signal).finally(lookEnded.resolve)),
    tool("label", (signal) => abortable(lookEnded.promise, signal).then(() => "Labelled.")),
  ]);
  exec(`await Promise.all([${MISSING}, tools.look({}), tools.label({})])`);
  expect((await owner.model.next()).lastOutput).toMatch(/Labelled\.[^]*Finished, and not undone \(1\):\n- label/);
});

test("a call that waits for approval or for its turn does not start", async () => {
  const { owner, thread, commands, exec, scriptEnded } = await start('prefix_rule(["git"], "prompt")');
  exec(
    `await Promise.all([${MISSING}, tools.exec_command({ cmd: "git push" }), ...Array.from({ length: 66 }, () => ${INSTALL})])`,
  );
  await scriptEnded(64);
  for (const command of commands) command.end("", 0);
  const { lastOutput } = await owner.model.next();
  expect(lastOutput).toMatch(/Not run \(3\):[^]*Finished, and not undone \(64\)/);
  expect([commands.length, thread.state.approvals.size]).toEqual([64, 0]);
});

test.for(["Stop", "Terminate"])("%s still stops a command that outlasts its script", async (how) => {
  const { owner, thread, turn, commands, exec, scriptEnded } = await start();
  exec(`await Promise.all([${MISSING}, ${INSTALL}])`);
  await scriptEnded();
  expect(commands[0].stopped).toBe(false);
  await (how === "Stop"
    ? turn.interrupt()
    : owner.client.request("cell/terminate", { threadId: thread.id, cellId: "1" }));
  expect(commands[0].stopped).toBe(true);
  expect(await thread.ended("1")).toMatchObject({
    status: "terminated",
    error: expect.stringMatching(/missing[^]*Outcome unknown/),
  });
});

test("the notice about a quiet command is repeated, each time after a longer silence", async () => {
  const { owner, commands, exec } = await start();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  exec(`await ${INSTALL}`);
  await expect.poll(() => commands.length).toBe(1);
  commands[0].print("testing");
  for (const seconds of [30, 120, 480]) {
    const next = owner.model.next();
    const told = vi.fn<() => void>();
    void next.then(told);
    await vi.advanceTimersByTimeAsync(seconds * 500);
    expect(told).not.toHaveBeenCalled();
    await vi.advanceTimersByTimeAsync(seconds * 500 + 1000);
    const request = await next;
    expect(request.lastOutput).toMatch(/gone quiet/);
    request.call("wait", { cell_id: "1" });
  }
});

test.for([
  ["goes quiet", `await Promise.all([${MISSING}, ${INSTALL}])`, 31_000, /gone quiet[^]*missing[^]*still run \(1\)/],
  ["was never awaited", `${INSTALL}; await tools.exec_command({ cmd: "true" })`, 5000, /still run \(1\).*\n.*install/],
  ["lost a race", `await Promise.race([${INSTALL}, ${MISSING}.catch(() => {})])`, 5000, /still run/],
  [
    "had nothing to do with a failure that was handled",
    `await ${MISSING}.catch(() => {}); ${INSTALL}; await tools.exec_command({ cmd: "true" }); throw 1`,
    5000,
    /still run/,
  ],
] as const)("the model gets control back from a command that %s, and can wait for it", async ([, source, ms, told]) => {
  const { owner, commands, exec, scriptEnded } = await start();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  exec(source);
  await expect.poll(() => commands.length).toBe(source.split("exec_command").length - 1);
  commands[1]?.end("", 0);
  await scriptEnded();
  commands[0].print("listening");
  await vi.advanceTimersByTimeAsync(ms);
  const request = await owner.model.next();
  expect(request.lastOutput).toMatch(/^Script running with cell ID 1/);
  expect(request.lastOutput).toMatch(told);
  request.call("wait", { cell_id: "1" });
  commands[0].end("bye", 3);
  expect((await owner.model.next()).lastOutput).toMatch(/exited with code 3[^]*bye/);
});

const SERVER = 'const { session_id } = await tools.exec_command({ cmd: "serve", yield_time_ms: 0 });';

test("a session that its cell stopped is not reported as running", async () => {
  const { owner, exec } = await start();
  exec(`${SERVER} await tools.write_stdin({ session_id, chars: "\\u0003" }); throw 1`);
  expect((await owner.model.next()).lastOutput).toMatch(/and was stopped \(1\):\n- exec_command "serve"/);
});

test("after Stop, the model is told that its cell and its session were stopped, and not that they run", async () => {
  const { owner, thread, turn, exec } = await start();
  exec(`${SERVER} yield_control(); await new Promise((resolve) => setTimeout(resolve, 600_000))`);
  await owner.model.next();
  await turn.interrupt();
  await thread.send("Well?");
  const said = JSON.stringify((await owner.model.next()).messages);
  expect(said).toMatch(/Cell 1 was stopped.*Ran in the background, and was stopped/);
  expect(said).toContain('stopped the background process \\"serve');
  expect(said).not.toMatch(/left running/i);
});
