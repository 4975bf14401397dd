import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { ASK, startOwner } from "../support/owner.ts";

const attempt = (call: string) =>
  `try { text(await tools.${call}) } catch (error) { text((error instanceof Error) + " " + error.message) }`;

test("a denial is an error that the cell can catch, and the cell carries on in place", async () => {
  const owner = await startOwner();
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const cell = thread.run(`text("before"); ${attempt('exec_command({ cmd: "touch ran" })')}; text("after")`);
  const approval = await thread.nextApproval();
  expect(await approval.answer("decline")).toBe(true);
  expect(await approval.answer("accept")).toBe(false);

  expect((await cell).text).toMatch(/^before\ntrue Denied: the user did not allow this.*\nafter$/);
  expect(thread.items("commandExecution")).toMatchObject([{ status: "declined", error: { code: "denied" } }]);
  expect(existsSync(path.join(owner.cwd, "ran"))).toBe(false);
});

test("once covers one call; this thread covers that command in that folder, in that thread, after a reopening too", async () => {
  const owner = await startOwner();
  mkdirSync(path.join(owner.cwd, "sub"));
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const echo = 'tools.exec_command({ cmd: "echo hi" })';
  const asks = async (asked, source, decision) => {
    const cell = asked.run(source);
    await (await asked.nextApproval()).answer(decision);
    return (await cell).status;
  };
  expect(await asks(thread, `await ${echo}`, "accept")).toBe("completed");
  expect(await asks(thread, `await Promise.all([${echo}, ${echo}, ${echo}])`, "acceptForSession")).toBe("completed");
  expect(await asks(thread, 'await tools.exec_command({ cmd: "echo hi; true" })', "decline")).toBe("failed");
  expect(await asks(thread, 'await tools.exec_command({ cmd: "echo hi", workdir: "sub" })', "decline")).toBe("failed");
  expect(await asks(await owner.newThread(), `await ${echo}`, "decline")).toBe("failed");

  await owner.server.close();
  const reopened = await (await startOwner({}, owner.folders)).open(thread.id);
  expect((await reopened.run(`text((await ${echo}).output)`)).text).toBe("hi\n");
});

test("a direct call, a nested call and a cell run by hand get the same question and leave the same record", async () => {
  const owner = await startOwner();
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const questions = [];
  const approve = async () => {
    const approval = await thread.nextApproval();
    questions.push([approval.action, approval.reason]);
    await approval.answer("accept");
  };
  const source = 'await tools["exec_" + "command"]({ cmd: "echo out; exit 3" })';
  await thread.send("Go");
  (await owner.model.next()).call("exec_command", { cmd: "echo out; exit 3" });
  await approve();
  (await owner.model.next()).exec(source);
  await approve();
  await owner.model.next();
  await Promise.all([thread.run(source), approve()]);

  expect(questions).toEqual([questions[0], questions[0], questions[0]]);
  const record = { command: "echo out; exit 3", status: "failed", exitCode: 3, aggregatedOutput: "out\n", error: null };
  expect(thread.items("commandExecution")).toMatchObject([null, "1", "2"].map((cellId) => ({ ...record, cellId })));
});

test("cancel denies the call and interrupts the turn", async () => {
  const owner = await startOwner();
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  (await owner.model.next()).call("exec_command", { cmd: "touch ran" });
  await (await thread.nextApproval()).answer("cancel");
  expect(await turn.outcome).toMatchObject({ status: "interrupted" });
  expect(existsSync(path.join(owner.cwd, "ran"))).toBe(false);
});

test("under the never policy, whatever would ask is denied, through symbolic links too", async () => {
  const owner = await startOwner({ "approvals.policy": "never" });
  writeFileSync(path.join(owner.root, "outside.txt"), "private");
  symlinkSync(owner.root, path.join(owner.cwd, "door"));
  symlinkSync(path.join(owner.root, "not-yet.txt"), path.join(owner.cwd, "dangling"));
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const calls = [
    'exec_command({ cmd: "true" })',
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
