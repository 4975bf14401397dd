import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { ASK, IDLE, startOwner } from "../support/owner.ts";

const sent = (request) => JSON.stringify(request.body.input);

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
    "apply_patch",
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

test("text is shown as it streams, and an interrupt hangs up and keeps what was said", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const turn = await thread.send("Tell me");
  const request = await owner.model.next();
  request.stream().text("Half a thou");
  await thread.until(() => thread.items("agentMessage")[0]?.text === "Half a thou");

  await turn.interrupt();
  await request.closed;
  expect(await turn.outcome).toMatchObject({ status: "interrupted" });
  await thread.send("Go on");
  expect(sent(await owner.model.next())).toMatch(/Half a thou.*interrupted the turn.*Go on/);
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

test("an interrupt ends the turn and its cell, and the next request has a result for every call", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const turn = await thread.send("Spin");
  (await owner.model.next()).calls([
    ["exec", { source: "while (true) {}" }],
    ["write_file", { path: "never.txt", content: "" }],
  ]);
  await thread.until(() => thread.cell("1"));
  await turn.interrupt();

  expect(await turn.outcome).toMatchObject({ status: "interrupted" });
  expect(thread.cell("1").status).toBe("terminated");
  await thread.send("Again");
  expect(sent(await owner.model.next())).toMatch(/Script terminated.*Not run: the turn was interrupted/);
  expect(existsSync(path.join(owner.cwd, "never.txt"))).toBe(false);
});

test("with interrupt.terminatesCells off, the cell keeps its approval and a later wait reads it", async () => {
  const owner = await startOwner({ "interrupt.terminatesCells": false });
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const turn = await thread.send("Start");
  (await owner.model.next()).exec('text((await tools.exec_command({ cmd: "echo survived" })).output)');
  const approval = await thread.nextApproval();
  await turn.interrupt();
  expect(await turn.outcome).toMatchObject({ status: "interrupted" });
  expect(thread.cell("1").status).toBe("inProgress");

  await approval.answer("accept");
  await thread.ended("1");
  await thread.send("Well?");
  const request = await owner.model.next();
  expect(request.lastOutput).toMatch(/^Script running with cell ID 1\n/);
  request.call("wait", { cell_id: "1" });
  expect((await owner.model.next()).lastOutput).toMatch(/^Script completed[^]*survived/);
});

test("stopping a turn while approval is pending never runs the command", async () => {
  const owner = await startOwner();
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  const turn = await thread.send("Publish");
  (await owner.model.next()).exec('try { await tools.exec_command({ cmd: "touch ran" }) } catch { text("caught") }');
  const approval = await thread.nextApproval();
  await turn.interrupt();

  expect(await approval.answer("accept")).toBe(false);
  expect(thread.items("commandExecution")).toMatchObject([{ status: "declined", error: { code: "cancelled" } }]);
  expect(thread.cell("1")).toMatchObject({ status: "terminated", output: [] });
  expect(existsSync(path.join(owner.cwd, "ran"))).toBe(false);
});

test("yield_control and wait give each part once, and wait can terminate", async () => {
  const owner = await startOwner();
  owner.writeRules(ASK);
  const thread = await owner.newThread();
  await thread.send("Go");
  const first = await owner.step(
    await owner.model.next(),
    `text("one"); yield_control(); await tools.exec_command({ cmd: "true" }); text("two"); yield_control(); ${IDLE}`,
  );
  expect(first.lastOutput).toMatch(/^Script running with cell ID 1\n[^]*Output:\none$/);

  // The second yield comes while the model is not waiting, and is not lost.
  await (await thread.nextApproval()).answer("accept");
  await thread.until(() => thread.cell("1").output.length === 2);
  first.call("wait", { cell_id: 1 });
  const second = await owner.model.next();
  expect(second.lastOutput).toMatch(/^Script running[^]*Output:\ntwo$/);

  second.call("wait", { cell_id: "1", terminate: true });
  const third = await owner.model.next();
  expect(third.lastOutput).toMatch(/^Script terminated/);
  third.call("wait", { cell_id: "1" });
  expect((await owner.model.next()).lastOutput).toMatch(/^Script failed[^]*Cell 1 was not found/);
});

test("the pragma sets a yield time and an output budget, and a bad one is refused", async () => {
  const owner = await startOwner({ maxOutputTokens: 200 });
  const thread = await owner.newThread();
  await thread.send("Go");
  let request = await owner.step(await owner.model.next(), `// @exec: {"yield_time_ms": 50}\n${IDLE}`);
  expect(request.lastOutput).toMatch(/^Script running with cell ID 1/);

  request = await owner.step(
    request,
    '// @exec: {"max_output_tokens": 1000000}\ntext("head" + " é".repeat(50_000) + " tail")',
  );
  expect(request.lastOutput).toMatch(
    /Warning: truncated output[^]*head é[^]*tokens truncated[^]*é tail\n.*read_output/,
  );
  expect(request.lastOutput.length).toBeLessThan(1000);

  request = await owner.step(request, '// @exec: {"timeout": 1}\ntext(1)');
  expect(request.lastOutput).toMatch(/^Script failed[^]*@exec[^]*timeout/);
  expect(thread.items("cell")).toHaveLength(2);
});

test("a call that was cut off by the token limit is never run", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  await thread.send("Write");
  const reply = (await owner.model.next()).stream();
  reply.call("write_file", { path: "half.txt", content: "half of" });
  reply.end("length");
  expect((await owner.model.next()).lastOutput).toMatch(/Not run: your reply was cut off/);
  expect(existsSync(path.join(owner.cwd, "half.txt"))).toBe(false);
});

test("bad calls get errors that say what to do, and five equal ones end the turn", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  (await owner.model.next()).call("read_fiel", {});
  let request = await owner.model.next();
  expect(request.lastOutput).toMatch(/no tool named read_fiel.*read_file/);
  request.call("read_file", '{"path": ');
  request = await owner.model.next();
  expect(request.lastOutput).toMatch(/not JSON/);

  for (let n = 1; n < 5; n++) {
    request.call("read_file", { path: 7 });
    request = await owner.model.next();
    expect(request.lastOutput).toMatch(/Invalid arguments for read_file. path/);
  }
  request.call("read_file", { path: 7 });
  expect(await turn.outcome).toMatchObject({
    status: "failed",
    error: { message: expect.stringMatching(/same failing call/) },
  });
});

test("an image that a provider would refuse is left out, so that it cannot spoil the thread", async () => {
  const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";
  const owner = await startOwner();
  await (await owner.newThread()).send("Look");
  const request = await owner.step(
    await owner.model.next(),
    `image("data:image/png;base64,${pixel}"); image("data:image/png;base64,AAAA")`,
  );
  expect(sent(request)).toContain(pixel);
  expect(sent(request).match(/"input_image"/g)).toHaveLength(1);
  expect(request.lastOutput).toContain("image left out");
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

test("a provider's refusal fails the turn with its cause, and the thread goes on", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const turn = await thread.send("Hello");
  (await owner.model.next()).fail(401, "Incorrect API key");
  expect(await turn.outcome).toMatchObject({ status: "failed", error: { code: "model_auth" } });
  const again = await thread.send("Hello again");
  (await owner.model.next()).say("Hi.");
  expect(await again.outcome).toMatchObject({ status: "completed" });
});

test("the model hears of a cell that the person ran by hand", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  await thread.run('await tools.write_file({ path: "a.txt", content: "by hand" }); text(6 * 7)');
  expect(readFileSync(path.join(owner.cwd, "a.txt"), "utf8")).toBe("by hand");
  await thread.send("What did I do?");
  expect(sent(await owner.model.next())).toMatch(/ran cell 1 by hand.*write_file.*42.*What did I do/);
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
