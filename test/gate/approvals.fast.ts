import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { ASK, scratchFolders } from "../support/owner.ts";
import { trackerTools } from "./tracker.ts";

const sh = (cmd: string) =>
  `text(await tools.exec_command(${JSON.stringify({ cmd })}).then((result) => result.output, (error) => error.message));`;

/** A thread whose commands ask. None is ever allowed, so it needs no sandbox. */
async function start() {
  const owner = await startMemoryOwner({ sandbox: "danger-full-access" });
  owner.writeRules(ASK);
  return { owner, thread: await owner.newThread() };
}

const attempt = (call: string) =>
  `try { text(await tools.${call}) } catch (error) { text((error instanceof Error) + " " + error.message) }`;

test("a denial is an error that the cell can catch, and the cell carries on in place", async () => {
  const { owner, thread } = await start();
  const cell = thread.run(`text("before"); ${attempt('exec_command({ cmd: "touch ran" })')}; text("after")`);
  const approval = await thread.nextApproval();
  expect(await approval.answer("decline")).toBe(true);
  expect(await approval.answer("accept")).toBe(false);

  expect((await cell).text).toMatch(/^before\ntrue Denied: the user did not allow this.*\nafter$/);
  expect(thread.items("commandExecution")).toMatchObject([{ status: "declined", error: { code: "denied" } }]);
  expect(existsSync(path.join(owner.cwd, "ran"))).toBe(false);
});

test("cancel denies the call and interrupts the turn", async () => {
  const { owner, thread } = await start();
  const turn = await thread.send("Go");
  (await owner.model.next()).call("exec_command", { cmd: "touch ran" });
  await (await thread.nextApproval()).answer("cancel");
  expect(await turn.outcome).toMatchObject({ status: "interrupted" });
  expect(existsSync(path.join(owner.cwd, "ran"))).toBe(false);
});

test("under the never policy, whatever would ask is denied, through symbolic links too", async () => {
  const owner = await startMemoryOwner({ "approvals.policy": "never" });
  writeFileSync(path.join(owner.root, "outside.txt"), "private");
  symlinkSync(owner.root, path.join(owner.cwd, "door"));
  symlinkSync(path.join(owner.root, "not-yet.txt"), path.join(owner.cwd, "dangling"));
  const thread = await owner.newThread();
  const calls = [
    'read_file({ path: "../outside.txt" })',
    'read_file({ path: "door/outside.txt" })',
    'search({ pattern: "private", path: "door" })',
    'write_file({ path: "door/outside.txt", content: "" })',
    'write_file({ path: "dangling", content: "" })',
    'write_file({ path: ".git/hooks/pre-commit", content: "" })',
  ];
  for (const call of calls) expect((await thread.run(attempt(call))).text).toMatch(/^true Denied.*never/);
  expect(readFileSync(path.join(owner.root, "outside.txt"), "utf8")).toBe("private");
  expect(existsSync(path.join(owner.root, "not-yet.txt"))).toBe(false);
});

test("a denial's reason reaches the caller, and Stop on a question ends the cell with no catch", async () => {
  const { thread } = await start();
  const denied = thread.run(sh("echo a"));
  await (await thread.nextApproval()).answer("decline", "Use printf.");
  expect((await denied).text).toMatch(/^Denied.*Use printf\.$/);

  const stopped = thread.run(sh("echo a"));
  await (await thread.nextApproval()).answer("cancel");
  expect(await stopped).toMatchObject({ status: "terminated", text: "" });
});

test("250 parallel calls are all asked about, at most a hundred in a question", async () => {
  const { thread } = await start();
  await thread.start(
    `await Promise.all(Array.from({ length: 250 }, (_, n) => tools.exec_command({ cmd: "echo " + n })))`,
  );
  const sizes = () => [...thread.state.approvals.values()].map(({ calls }) => calls.length);
  await thread.until(() => sizes().reduce((sum, size) => sum + size, 0) === 250);
  expect(Math.max(...sizes())).toBeLessThanOrEqual(100);
});

test("an untrusted workspace is read, but runs no command and is not written, whatever the settings", async () => {
  const owner = await startMemoryOwner({ sandbox: "danger-full-access" }, scratchFolders(), { isTrusted: () => false });
  writeFileSync(path.join(owner.cwd, "a"), "readable");
  const { text } = await (
    await owner.newThread()
  ).run(`text(await tools.read_file({ path: "a" })); ${sh("ls")}
    await tools.write_file({ path: "a", content: "" }).catch((error) => text(error.message))`);
  expect(text).toMatch(/^readable(\nDenied: The workspace is not trusted.*){2}$/);
});

async function withTracker() {
  const { extraTools, ran, permission } = trackerTools();
  const owner = await startMemoryOwner({}, scratchFolders(), { extraTools });
  return { thread: await owner.newThread(), ran, permission };
}

test("an answer for the cell covers that tool in that cell, and nothing else", async () => {
  const { thread, ran } = await withTracker();
  const running = thread.run("for (const id of [1, 2, 3]) await tools.label({ id }); await tools.close({ id: 1 })");
  await (await thread.nextApproval()).answer("acceptForCell");
  const second = await thread.nextApproval();
  expect([second.action, ran]).toMatchObject([{ tool: "close" }, ["label", "label", "label"]]);
  await second.answer("decline");
  expect((await running).error).toMatch(/Denied[^]*Finished, and not undone \(3\)/);
  await thread.start("await tools.label({ id: 4 })");
  expect((await thread.nextApproval()).action).toMatchObject({ tool: "label", input: '{"id":4}' });
});

test("an answer for the thread ends when another program takes the server's name", async () => {
  const { thread, ran, permission } = await withTracker();
  const running = thread.run("await tools.label({ id: 1 })");
  await (await thread.nextApproval()).answer("acceptForSession");
  await running;
  await thread.run("await tools.label({ id: 2 })");
  permission.identity = "second";
  await thread.start("await tools.label({ id: 3 })");
  await thread.nextApproval();
  expect(ran).toEqual(["label", "label"]);
});
