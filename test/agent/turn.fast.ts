import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { CodeModeError } from "../../src/base/errors.ts";
import { EDITS_ASK, startMemoryOwner } from "../support/memory-owner.ts";
import { IDLE } from "../support/owner.ts";

test("text is shown as it streams, and an interrupt hangs up and keeps what was said", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const turn = await thread.send("Tell me");
  const request = await owner.model.next();
  request.stream("Half a thou");
  await thread.until(() => thread.items("agentMessage")[0]?.text === "Half a thou");

  await turn.interrupt();
  expect(request.signal.aborted).toBe(true);
  expect(await turn.outcome).toMatchObject({ status: "interrupted" });
  await thread.send("Go on");
  expect((await owner.model.next()).sent).toMatch(/Half a thou.*interrupted the turn.*Go on/);
});

test("with interrupt.terminatesCells off, the cell keeps its approval and a later wait reads it", async () => {
  const owner = await startMemoryOwner({ ...EDITS_ASK, "interrupt.terminatesCells": false });
  const thread = await owner.newThread();
  const turn = await thread.send("Start");
  (await owner.model.next()).exec('await tools.write_file({ path: "a", content: "" }); text("survived")');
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

test("stopping a turn while approval is pending never runs the call", async () => {
  const owner = await startMemoryOwner(EDITS_ASK);
  const thread = await owner.newThread();
  const turn = await thread.send("Publish");
  (await owner.model.next()).exec(
    'try { await tools.write_file({ path: "ran", content: "" }) } catch { text("caught") }',
  );
  const approval = await thread.nextApproval();
  await turn.interrupt();

  expect(await approval.answer("accept")).toBe(false);
  expect(thread.items("fileChange")).toMatchObject([{ status: "declined", error: { code: "cancelled" } }]);
  expect(thread.cell("1")).toMatchObject({ status: "terminated", output: [] });
  expect(existsSync(path.join(owner.cwd, "ran"))).toBe(false);
});

test("yield_control and wait give each part once, and wait can terminate", async () => {
  const owner = await startMemoryOwner(EDITS_ASK);
  const thread = await owner.newThread();
  await thread.send("Go");
  const first = await owner.step(
    await owner.model.next(),
    `text("one"); yield_control(); await tools.write_file({ path: "a", content: "" }); text("two"); yield_control(); ${IDLE}`,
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
  const owner = await startMemoryOwner({ maxOutputTokens: 200 });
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

test("bad calls get errors that say what to do, and five equal ones end the turn", async () => {
  const owner = await startMemoryOwner();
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
  const owner = await startMemoryOwner();
  await (await owner.newThread()).send("Look");
  const request = await owner.step(
    await owner.model.next(),
    `image("data:image/png;base64,${pixel}"); image("data:image/png;base64,AAAA")`,
  );
  expect(request.sent).toContain(pixel);
  expect(request.sent.match(/"type":"image"/g)).toHaveLength(1);
  expect(request.lastOutput).toContain("image left out");
});

test("the model hears of a cell that the person ran by hand", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  await thread.run('await tools.write_file({ path: "a.txt", content: "by hand" }); text(6 * 7)');
  expect(readFileSync(path.join(owner.cwd, "a.txt"), "utf8")).toBe("by hand");
  await thread.send("What did I do?");
  expect((await owner.model.next()).sent).toMatch(/ran cell 1 by hand.*write_file.*42.*What did I do/);
});

test("codeModeOnly offers exec and wait alone", async () => {
  const owner = await startMemoryOwner({ toolMode: "codeModeOnly" });
  await (await owner.newThread()).send("Go");
  const request = await owner.model.next();
  expect(request.toolNames).toEqual(["exec", "wait"]);
  request.call("read_file", { path: "a.txt" });
  expect((await owner.model.next()).lastOutput).toMatch(/no tool named read_file/);
});

test.each([{ "host.whenUnavailable": "fail" }, { toolMode: "codeModeOnly" }] as const)(
  "with no host and %o the turn fails before any model request",
  async (settings) => {
    const owner = await startMemoryOwner(settings);
    owner.host.isInstalled = false;
    const turn = await (await owner.newThread()).send("Go");
    const message = expect.stringContaining(Object.keys(settings)[0]);
    expect(await turn.outcome).toMatchObject({ status: "failed", error: { code: "host_unavailable", message } });
    expect(owner.model.requests).toEqual([]);
  },
);

async function startTurn() {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const turn = await thread.send("Go");
  return { owner, model: owner.model, thread, turn, has: (name: string) => existsSync(path.join(owner.cwd, name)) };
}

test("a reply's calls run one after another, and a failure does not stop those behind it", async () => {
  const { model } = await startTurn();
  (await model.next()).calls([
    [
      "exec",
      'await new Promise((resolve) => setTimeout(resolve, 5)); await tools.write_file({ path: "a", content: "1" })',
    ],
    ["edit_file", { path: "a", old_string: "1", new_string: "2" }],
    ["read_file", { path: "missing" }],
    ["read_file", { path: "a" }],
  ]);

  const { messages, lastOutput } = await model.next();
  expect(messages.flatMap((message) => (message.role === "tool" ? [[message.name, message.isError]] : []))).toEqual([
    ["exec", false],
    ["edit_file", false],
    ["read_file", true],
    ["read_file", false],
  ]);
  expect(lastOutput).toBe("2");
});

test.for([
  ["length", "cut off by the model's output limit"],
  ["filtered", "stopped by the provider's content filter"],
] as const)("a reply that stops for %s runs none of its calls, and both sides are told", async ([stop, why]) => {
  const { model, thread, has } = await startTurn();
  const calls: [string, unknown][] = [
    ["write_file", { path: "half.txt", content: "half of" }],
    ["exec", "text(1)"],
  ];
  (await model.next()).calls(calls, stop);

  expect((await model.next()).sent.split(`Not run: your reply was ${why}`)).toHaveLength(3);
  await thread.until(() => thread.notices().length);
  expect([has("half.txt"), thread.items("cell"), thread.notices()]).toEqual([false, [], [`The reply was ${why}.`]]);
});

test.for(["a call that succeeds", "a message"])("%s starts the count of equal failures afresh", async (between) => {
  const { model, thread, turn } = await startTurn();
  const failFourTimes = async () => {
    for (let n = 0; n < 4; n++) (await model.next()).call("read_file", { path: "missing" });
  };
  await failFourTimes();
  const request = await model.next();
  if (between === "a message") {
    await thread.send("Try again");
    request.call("read_file", { path: "also missing" });
  } else {
    request.exec("1");
  }
  await failFourTimes();

  void model.next().then((last) => last.say("It is not there."));
  expect(await turn.outcome).toMatchObject({ status: "completed" });
});

test("a model's error fails the turn with its cause, and the thread goes on", async () => {
  const { model, thread, turn } = await startTurn();
  (await model.next()).fail(new CodeModeError("model_failed", "It is overloaded."));
  expect(await turn.outcome).toMatchObject({
    status: "failed",
    error: { code: "model_failed", message: "It is overloaded." },
  });

  const again = await thread.send("Again");
  (await model.next()).say("Hi.");
  expect(await again.outcome).toMatchObject({ status: "completed" });
});

test("an interrupt ends the running cell, and the calls behind it are answered without being run", async () => {
  const { model, thread, turn, has } = await startTurn();
  (await model.next()).calls([
    ["exec", IDLE],
    ["write_file", { path: "never.txt", content: "" }],
  ]);
  await thread.until(() => thread.cell("1"));
  await turn.interrupt();

  expect([(await turn.outcome).status, thread.cell("1").status]).toEqual(["interrupted", "terminated"]);
  await thread.send("Again");
  expect((await model.next()).sent).toMatch(/Script terminated.*Not run: the turn was interrupted/);
  expect(has("never.txt")).toBe(false);
});

test("a call with another tool's arguments is told which tool has them", async () => {
  const owner = await startMemoryOwner();
  await (await owner.newThread()).send("Go");
  (await owner.model.next()).call("write_file", { cell_id: "1", terminate: true });
  const second = await owner.model.next();
  expect(second.lastOutput).toMatch(/Unknown argument cell_id, terminate: leave that out[^]*the arguments of wait\./);
  second.call("write_file", { path: "a" });
  expect((await owner.model.next()).lastOutput).toMatch(/content: missing \(string\)\.?$/);
});
