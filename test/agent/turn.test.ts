import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { ASK, startOwner } from "../support/owner.ts";

test("a cell reads files, stores a summary and runs an approved command; a second cell loads the summary", async () => {
  const owner = await startOwner();
  for (const n of [1, 2, 3]) writeFileSync(path.join(owner.cwd, `${n}.txt`), "x".repeat(n));
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const turn = await thread.send("Measure the files");

  const first = await owner.model.next();
  expect(first.toolNames).toEqual([
    "exec",
    "wait",
    "agent",
    "apply_patch",
    "ask_user",
    "edit_file",
    "exec_command",
    "fetch_url",
    "list_files",
    "read_file",
    "read_output",
    "search",
    "update_plan",
    "view_image",
    "write_file",
    "write_stdin",
  ]);
  first.exec(`
    const files = await tools.list_files({ glob: "*.txt" });
    const texts = await Promise.all(files.map((path) => tools.read_file({ path })));
    store("size", texts.join("").length);
    text((await tools.exec_command({ cmd: "echo $((6 * 7))" })).output);`);
  const approval = await thread.nextApproval();
  expect(approval).toMatchObject({
    cellId: "1",
    action: { kind: "command", command: "echo $((6 * 7))", cwd: owner.cwd },
  });
  await approval.answer("accept");

  const second = await owner.model.next();
  expect(second.lastOutput).toMatch(/^Script completed\nWall time \d+\.\d seconds\nOutput:\n42\n$/);
  const third = await owner.step(second, 'text(load("size"))');
  expect(third.lastOutput).toMatch(/Output:\n6$/);
  third.say("Six bytes.");

  expect(await turn.outcome).toMatchObject({ status: "completed" });
  expect(thread.items("agentMessage")).toMatchObject([{ text: "Six bytes." }]);
  expect(thread.items("toolCall").map(({ tool, cellId, status }) => [tool, cellId, status])).toEqual([
    ["list_files", "1", "completed"],
    ...Array.from({ length: 3 }, () => ["read_file", "1", "completed"]),
  ]);
  expect([...thread.state.storeKeys.values()]).toEqual([{ key: "size", bytes: 1, cellId: "1" }]);
});

test("terminating a busy cell leaves the turn alive, and another thread is served meanwhile", async () => {
  const owner = await startOwner();
  const [busy, other] = [await owner.newThread(), await owner.newThread()];
  const turn = await busy.send("Spin");
  (await owner.model.next()).exec('text("spinning"); while (true) {}');
  await busy.until(() => busy.cell("1")?.output.length);

  expect((await other.run("text(1 + 1)")).text).toBe("2");
  const { data } = await owner.client.request("cell/list", {});
  expect(data.map(({ thread, cell }) => [thread.id, cell.cellId])).toEqual([[busy.id, "1"]]);
  await owner.client.request("cell/terminate", { threadId: busy.id, cellId: data[0].cell.cellId });

  const next = await owner.model.next();
  expect(next.lastOutput).toMatch(/^Script terminated[^]*spinning\nThe user terminated the cell/);
  next.say("Stopped.");
  expect(await turn.outcome).toMatchObject({ status: "completed" });
});

test("a model that goes back and forth between a failing command and a failing cell is stopped", async () => {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  const turn = await (await owner.newThread()).send("Go");
  for (let round = 1; round < 5; round++) {
    (await owner.model.next()).call("exec_command", { cmd: "exit 3" });
    (await owner.model.next()).exec("throw 1");
  }
  (await owner.model.next()).call("exec_command", { cmd: "exit 3" });
  expect((await turn.outcome).error?.message).toMatch(/same failing call/);
});

test("handing back ends the wait for a direct command, which runs on and can be awaited again", async () => {
  const owner = await startOwner({ sandbox: "danger-full-access" });
  const thread = await owner.newThread();
  await thread.send("Go");
  (await owner.model.next()).call("exec_command", { cmd: "echo up; until [ -e go ]; do sleep 0.05; done; echo over" });
  await thread.until(() => thread.items("commandExecution")[0]?.aggregatedOutput);
  await owner.client.request("turn/handBack", { threadId: thread.id, turnId: [...thread.state.turns.keys()][0] });
  const next = await owner.model.next();
  const [, id] = /running with session ID (\d+)[^]*up/.exec(next.lastOutput)!;

  next.call("write_stdin", { session_id: Number(id) });
  await thread.run('await tools.write_file({ path: "go", content: "" })');
  expect((await owner.model.next()).lastOutput).toMatch(/exited with code 0[^]*over/);
});

test("with no host binary the model gets direct tools and the person one notice, until it is back", async () => {
  const owner = await startOwner();
  owner.host.remove();
  writeFileSync(path.join(owner.cwd, "a.txt"), "direct");
  const thread = await owner.newThread();
  const turn = await thread.send("Read it");

  const first = await owner.model.next();
  expect(first.toolNames).toEqual([
    "agent",
    "apply_patch",
    "ask_user",
    "edit_file",
    "exec_command",
    "fetch_url",
    "list_files",
    "read_file",
    "read_output",
    "search",
    "update_plan",
    "view_image",
    "write_file",
    "write_stdin",
  ]);
  first.call("exec", { source: 'await tools.write_file({ path: "a.txt", content: "evaluated" })' });
  const second = await owner.model.next();
  expect(second.lastOutput).toMatch(/no tool named exec/);
  second.call("read_file", { path: "a.txt" });
  const third = await owner.model.next();
  expect(third.lastOutput).toBe("direct");
  third.say("Done.");
  await turn.outcome;
  expect(thread.notices()).toEqual([expect.stringMatching(/using direct tools.*code-mode-host/)]);
  expect(thread.state.session.host.state).toBe("unavailable");
  await expect(thread.run("text(1)")).rejects.toMatchObject({ code: "host_unavailable" });

  owner.host.install();
  await thread.send("Again");
  expect((await owner.model.next()).toolNames).toContain("exec");
  await thread.until(() => thread.state.session.host.state === "ready");
});

test("direct mode disables the host, and leaving it brings cells back", async () => {
  const owner = await startOwner({ toolMode: "direct" });
  const thread = await owner.newThread();
  await thread.send("Go");
  expect((await owner.model.next()).toolNames).not.toContain("exec");
  await expect(thread.run("text(1)")).rejects.toThrow(/toolMode is direct/);
  expect(() => owner.host.pid()).toThrow(/ENOENT/);
  expect(thread.notices()).toEqual([]);

  owner.configure({ toolMode: "codeMode" });
  expect((await thread.run("text(1)")).text).toBe("1");
});

test("a message with no model is refused and leaves no trace", async () => {
  const owner = await startOwner({ model: "" });
  const thread = await owner.newThread();
  await expect(thread.send("Hello")).rejects.toMatchObject({ code: "no_model" });
  owner.configure({ model: "openai/gpt-5.5" });
  await thread.send("One");
  await owner.model.next();
  expect(thread.items("userMessage")).toHaveLength(1);
});

test.each(["openai/gpt-5.5", "anthropic/claude-sonnet-4-5", "google/gemini-2.5-pro"])(
  "%s: a message sent in the wait after a 429 is in the retry, and Try again repeats that",
  async (model) => {
    const owner = await startOwner({ model, toolMode: "direct" });
    const thread = await owner.newThread();
    const turn = await thread.send("Delete the docs folder");
    (await owner.model.next()).fail(429, "Slow down", { headers: { "retry-after-ms": "300" } });
    await thread.until(() => thread.notices().some((text) => text.includes("Trying again in")));
    await thread.send("No wait, keep it");
    const retried = await owner.model.next();
    expect(JSON.stringify(retried.body)).toMatch(/Delete the docs folder.*No wait, keep it/);

    retried.fail(401, "Wrong key");
    await owner.client.request("turn/retry", { threadId: thread.id, turnId: (await turn.outcome).id });
    expect((await owner.model.next()).body).toEqual(retried.body);
  },
);
