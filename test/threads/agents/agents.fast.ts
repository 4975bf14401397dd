import { existsSync, mkdirSync, readdirSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import type { McpServer } from "../../../src/mcp/server.ts";
import { serverTools } from "../../../src/mcp/tools.ts";
import { EDITS_ASK, startMemoryOwner } from "../../support/memory-owner.ts";
import { scratchFolders } from "../../support/owner.ts";
import type { ScriptedRequest } from "../../support/scripted-model.ts";
import { fanOut, isOfAgent, promptOf, rowsOf, serve, startFamily } from "./support.ts";

/** Writes a file that is named after the prompt, and then says so. */
const writeOwnFile = (request: ScriptedRequest, prompt: string, step: number) =>
  step === 0 ? request.call("write_file", { path: prompt, content: "new\n" }) : request.say(`wrote ${prompt}`);

test("a cell's agents edit under one question, and the parent hears only what the cell prints", async () => {
  const { client, model, thread, cwd } = await startFamily(EDITS_ASK);
  const names = Array.from({ length: 12 }, (_, at) => `f${at}`);
  serve(model, (request, prompt, step) => {
    if (isOfAgent(request)) writeOwnFile(request, prompt, step);
    else if (step === 0) request.exec(fanOut(names));
    else request.say("Done.");
  });
  const turn = await thread.send("Go");
  const question = await thread.nextApproval();
  expect(thread.notices()).toEqual(["Starting 12 agents, within a budget of $20.00."]);
  expect(question).toMatchObject({ cellId: "1", coversCell: true });
  expect(names).toEqual(expect.arrayContaining(question.calls.map(({ agent }) => agent?.label)));
  expect(rowsOf(thread).find(({ id }) => id === question.calls[0].agent?.id)?.state).toBe("asking");
  await question.answer("acceptForCell");

  expect(await turn.outcome).toMatchObject({ status: "completed", usage: { requests: 26 } });
  expect(rowsOf(thread)).toMatchObject(
    names.map((label) => ({ label, state: "completed", lastAction: `write_file ${label}`, usage: { requests: 2 } })),
  );
  const last = model.requests.at(-1)!;
  expect(last.lastOutput).toContain("wrote f11");
  expect(last.messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool"]);
  expect(new Set(model.requests.filter(isOfAgent).map(({ instructions }) => instructions)).size).toBe(1);

  const threadId = thread.id;
  const { files } = await client.request("changes/list", {
    threadId,
    scope: { type: "cell", cellId: question.cellId! },
  });
  expect(files.map((file) => [path.basename(file.path), file.agents])).toEqual(
    names.toSorted().map((name) => [name, [name]]),
  );
  await client.request("changes/undo", { threadId, scope: { type: "agent", agentId: rowsOf(thread)[3].id } });
  expect(readdirSync(cwd).sort()).toEqual(names.filter((name) => name !== "f3").sort());
  await client.request("changes/undo", { threadId, scope: { type: "thread" } });
  expect(readdirSync(cwd)).toEqual([]);
});

test("an answer is corrected twice to fit its schema and then throws, as any failure does", async () => {
  const { model, thread } = await startFamily();
  serve(model, (request, prompt, step) => {
    if (prompt === "broken") request.fail(new Error("The provider is down."));
    else request.say(prompt === "learns" && step === 2 ? '{"n": 1}' : "I am done.");
  });
  const { text } = await thread.run(fanOut(["learns", "stubborn", "broken"], 'schema: { required: ["n"] }'));
  expect(JSON.parse(text)).toEqual([
    { n: 1 },
    expect.stringContaining("did not fit the schema after 2 corrections"),
    "The provider is down.",
  ]);
  expect(rowsOf(thread).map(({ state }) => state)).toEqual(["completed", "failed", "failed"]);
  expect((await thread.run(fanOut(["a"], 'model: "other/secret"'))).text).toContain("is not set up");
});

test("a model's direct calls to agent run side by side, and their prompts are masked", async () => {
  const { model, thread, write } = await startFamily();
  write(".env", "API_KEY=kq83Zr0vX1pLm7Tt5NcW9yBd\n");
  const turn = await thread.send("Go");
  (await model.next()).calls([
    ["agent", { prompt: "Check kq83Zr0vX1pLm7Tt5NcW9yBd" }],
    ["agent", { prompt: "Check kq83Zr0vX1pLm7Tt5NcW9yBd again" }],
  ]);
  const first = await model.next();
  first.stream("It is ");
  const second = await model.next();
  expect(first.sent + second.sent + JSON.stringify(rowsOf(thread))).not.toContain("kq83Zr0v");
  second.say("It is fine.");
  first.say("fine.");
  const parent = await model.next();
  expect(parent.sent.match(/It is fine\./g)).toHaveLength(2);
  parent.say("Done.");
  expect(await turn.outcome).toMatchObject({ status: "completed" });
});

test.each([
  ["read_only", {}, "read_only: true", "You are a read-only agent"],
  ["plan mode", { plan: true }, "read_only: false", "plan mode"],
])("%s holds for an agent and for its own agents", async (_, options, argument, refusal) => {
  const { client, model, thread, cwd } = await startFamily();
  await client.request("thread/configure", { threadId: thread.id, options });
  serve(model, (request, prompt, step) => {
    if (step > 0) request.say(request.lastOutput);
    else if (prompt === "outer") request.call("agent", { prompt: "inner", read_only: false });
    else writeOwnFile(request, prompt, step);
  });
  expect((await thread.run(fanOut(["outer"], argument))).text).toContain(refusal);
  expect(readdirSync(cwd)).toEqual([]);
});

test("agents that edit one file lose nothing of each other's", async () => {
  const { model, thread, write, read } = await startFamily();
  write("list", "a\nb\n");
  serve(model, (request, prompt, step) => {
    if (step > 0) request.say(request.lastOutput);
    else if (prompt === "blind") request.call("write_file", { path: "list", content: "mine\n" });
    else request.call("edit_file", { path: "list", old_string: prompt, new_string: prompt.toUpperCase() });
  });
  const { text } = await thread.run(`{ ${fanOut(["a", "b"])} } ${fanOut(["blind"])}`);
  expect(text).toContain("another agent has just changed it");
  expect(read("list")).toBe("A\nB\n");
});

test("recursion ends at depth 2, and nested agents share one request at a time without a deadlock", async () => {
  const { model, thread } = await startFamily({ "agents.concurrency": 1 });
  serve(model, (request, prompt, step) => {
    if (step > 0 || !request.toolNames.includes("agent")) request.say(prompt);
    else request.exec(fanOut([`${prompt}a`, `${prompt}b`]));
  });
  await thread.run(fanOut(["a", "b"]));
  expect(model.requests).toHaveLength(2 * 2 + 4);
  const toldOfDepth = model.requests.filter(({ instructions }) => instructions.includes("you cannot start any"));
  expect(toldOfDepth.map(promptOf).sort()).toEqual(["aa", "ab", "ba", "bb"]);
  expect(rowsOf(thread)).toMatchObject([{ usage: { requests: 4 } }, { usage: { requests: 4 } }]);
  expect(thread.state.usage.total.requests).toBe(8);
});

test("a running agent opens as a live transcript and stops alone, and Stop ends the others", async () => {
  const { client, model, thread, open } = await startFamily();
  const turn = await thread.send("Go");
  (await model.next()).exec(fanOut(["a", "b"]));
  const first = await model.next();
  first.stream("Thinking");
  const second = await model.next();
  const [a, b] = rowsOf(thread);
  const transcript = await open(a.id);
  expect(transcript.readOnly).toContain("transcript");
  first.stream(" aloud");
  await transcript.until(() => transcript.items("agentMessage")[0]?.text === "Thinking aloud");
  await expect(transcript.send("Hello")).rejects.toThrow("can only be read");

  await client.request("agent/stop", { threadId: thread.id, agentId: a.id });
  await thread.until(() => rowsOf(thread)[0].state === "stopped");
  expect([first.signal.aborted, second.signal.aborted]).toEqual([true, false]);
  await turn.interrupt();
  await turn.outcome;
  expect(second.signal.aborted).toBe(true);
  expect(rowsOf(thread).map(({ state }) => state)).toEqual(["stopped", "stopped"]);
  expect([...(await open(b.id)).state.turns.values()]).toMatchObject([{ status: "interrupted" }]);
});

test("the model is told which models its agents may use", async () => {
  const { model, thread } = await startFamily({ "agents.model": "openai/small" });
  await thread.send("Go");
  expect((await model.next()).instructions).toContain("the default first: openai/small, openai/gpt-5.5.");
});

test("an agent's row says why its request is held up, until the reply begins", async () => {
  const { model, thread } = await startFamily();
  await thread.start(fanOut(["a"]));
  const request = await model.next();
  request.retry("The provider limits the rate.", 5000);
  expect(await thread.until(() => rowsOf(thread)[0].delay)).toBe("Will try again. The provider limits the rate.");
  request.stream("Here");
  await thread.until(() => rowsOf(thread)[0].delay === undefined);
});

test("a queued agent has no transcript, and is stopped without a request, by the window that runs it", async () => {
  const { client, model, thread, open, folders } = await startFamily();
  const cellId = await thread.start(fanOut(Array.from({ length: 33 }, (_, at) => `task ${at}`)));
  await thread.until(() => rowsOf(thread).filter(({ state }) => state === "running").length === 32);
  const { id } = rowsOf(thread).find(({ state }) => state === "queued")!;
  await expect(open(id)).rejects.toThrow("has not begun");
  const follower = (await startFamily({}, folders)).client;
  await expect(follower.request("agent/stop", { threadId: thread.id, agentId: id })).rejects.toThrow("Stop it there");
  await client.request("agent/stop", { threadId: thread.id, agentId: id });
  serve(model, (request) => request.say("Done."));
  await thread.ended(cellId);
  expect([rowsOf(thread).find((row) => row.id === id)?.state, model.requests.length]).toEqual(["stopped", 32]);
});

test("the number of agents at work follows a change of the setting", async () => {
  const { model, thread, configure } = await startFamily({ "agents.concurrency": 20 });
  const first = thread.run(fanOut(["a"]));
  (await model.next()).say("Done.");
  await first;
  configure({ "agents.concurrency": 1 });
  await thread.start(fanOut(Array.from({ length: 33 }, (_, at) => `task ${at}`)));
  await model.next();
  await thread.until(() => rowsOf(thread).filter(({ state }) => state === "running").length >= 32);
  expect(rowsOf(thread).at(-1)?.state).toBe("queued");
});

test("agents are in no list, and are exported, forked, rewound and deleted with their parent", async () => {
  const { client, model, thread, home } = await startFamily();
  serve(model, (request, prompt, step) => {
    if (step > 0 || prompt === "inner") request.say(`${prompt} has ended`);
    else request.call("agent", { prompt: isOfAgent(request) ? "inner" : "outer" });
  });
  const { id: turnId } = await (await thread.send("Go")).outcome;
  const [threadId, agentId] = [thread.id, rowsOf(thread)[0].id];
  expect((await client.request("thread/list", {})).data).toMatchObject([{ id: threadId }]);
  expect((await client.request("thread/read", { threadId: agentId })).thread).toMatchObject({
    name: "outer",
    parentId: threadId,
  });

  const { branch } = await client.request("thread/rewind", { threadId, turnId });
  expect(readdirSync(path.join(home, "threads", threadId, "agents"))).toEqual([]);
  const { markdown } = await client.request("thread/export", { threadId: branch.id });
  expect(markdown).toMatch(/# Agent: outer.*outer has ended.*# Agent: inner.*inner has ended/s);
  await client.request("thread/delete", { threadId: branch.id });
  expect(existsSync(path.join(home, "threads", branch.id))).toBe(false);
  await expect(client.request("thread/read", { threadId: agentId })).rejects.toThrow("There is no thread");
});

test("a fork's copy of a running agent has ended, and stopping it leaves the original at work", async () => {
  const { client, model, thread } = await startFamily();
  await thread.send("Go");
  (await model.next()).exec(fanOut(["a"]));
  const request = await model.next();
  const threadId = (await client.request("thread/fork", { threadId: thread.id })).thread.id;
  await client.request("agent/stop", { threadId, agentId: rowsOf(thread)[0].id });
  expect(request.signal.aborted).toBe(false);
  const { markdown } = await client.request("thread/export", { threadId });
  expect(markdown).toMatch(/# Agent: a.*## Task.*The agent was cut off/s);
});

test("a failed cell's finished results are reused once, while their files are as they were left", async () => {
  const { client, model, thread, write } = await startFamily();
  serve(model, writeOwnFile);
  const paidFor = async (source: string) => {
    const before = model.requests.length;
    const { text } = await thread.run(source);
    return { text, requests: model.requests.slice(before) };
  };
  const failing = `${fanOut(["a", "b"])} throw new Error("Oops");`;
  await paidFor(failing);
  expect(await paidFor(failing)).toEqual({ text: '["wrote a","wrote b"]', requests: [] });
  expect(rowsOf(thread).slice(2)).toMatchObject(
    rowsOf(thread)
      .slice(0, 2)
      .map(({ id }) => ({ id, state: "reused" })),
  );

  write("b", "the user's\n");
  const { requests } = await paidFor(fanOut(["a", "a", "b"]));
  expect(requests).toHaveLength(4);
  expect(requests.filter(({ sent }) => sent.includes("An earlier agent began this task"))).toHaveLength(2);
  // That cell completed.
  expect((await paidFor(failing)).requests).toHaveLength(4);
  await client.request("changes/undo", { threadId: thread.id, scope: { type: "thread" }, force: true });
  expect((await paidFor(fanOut(["a"]))).requests).toHaveLength(2);

  await thread.send("Go");
  await thread.until(() => model.requests.some((each) => !isOfAgent(each)));
  expect(model.requests.find((each) => !isOfAgent(each))?.sent).toContain("Reused 2 finished results");
});

test("a result is not reused if its agent's change was undone while it worked", async () => {
  const { client, model, thread, read } = await startFamily();
  const failing = thread.run(`${fanOut(["a"])} throw new Error("Oops");`);
  writeOwnFile(await model.next(), "a", 0);
  const last = await model.next();
  await client.request("changes/undo", { threadId: thread.id, scope: { type: "thread" } });
  writeOwnFile(last, "a", 1);
  await failing;
  serve(model, writeOwnFile);
  await thread.run(fanOut(["a"]));
  expect(read("a")).toBe("new\n");
});

test("running agents are told of an undo and a redo of their own changes, and their own agents'", async () => {
  const { client, model, thread, cwd } = await startFamily();
  const waiting = new Map<string, ScriptedRequest>();
  const written = Promise.withResolvers<void>();
  serve(model, (request, prompt, step) => {
    if (prompt === "outer" && step === 0) request.call("agent", { prompt: "inner" });
    else if (step === 0) writeOwnFile(request, prompt, step);
    else if (prompt === "outer" || step > 1) request.say("Done.");
    else if (waiting.set(prompt, request).size === 2) written.resolve();
  });
  const running = thread.run(fanOut(["outer", "other"]));
  await written.promise;
  const threadId = thread.id;
  await client.request("changes/undo", { threadId, scope: { type: "thread" }, paths: [path.join(cwd, "inner")] });
  await client.request("changes/redo", { threadId });
  for (const request of waiting.values()) request.call("list_files", {});
  await running;
  const sentTo = (prompt: string) => model.requests.findLast((request) => promptOf(request) === prompt)?.sent;
  for (const prompt of ["outer", "inner"]) expect(sentTo(prompt)).toMatch(/undid your changes[^<]*inner.*there again/s);
  expect(sentTo("other")).not.toContain("The user");
});

test("an agent that started again is told if its predecessor's change is undone, and its result is not reused", async () => {
  const { client, model, thread } = await startFamily();
  const source = `${fanOut(["a"])} throw new Error("Oops");`;
  const first = thread.run(source);
  writeOwnFile(await model.next(), "a", 0);
  (await model.next()).fail(new Error("The provider is down."));
  await first;
  const second = thread.run(source);
  const request = await model.next();
  await client.request("changes/undo", { threadId: thread.id, scope: { type: "thread" } });
  request.call("list_files", {});
  const last = await model.next();
  last.say("It was written already.");
  await second;
  serve(model, writeOwnFile);
  expect((await thread.run(fanOut(["a"]))).text).toBe('["wrote a"]');
  expect(last.sent).toContain("The user undid your changes");
});

test("an agent that starts again pays for nothing that its predecessor's completed cell had got", async () => {
  const { model, thread } = await startFamily();
  let isDown = true;
  serve(model, (request, prompt, step) => {
    if (prompt === "inner") request.say("found");
    else if (step === 0) request.exec(fanOut(["inner"]));
    else if (isDown) request.fail(new Error("The provider is down."));
    else request.say(request.lastOutput);
  });
  const innerRequests = () => model.requests.filter((request) => promptOf(request) === "inner").length;
  await thread.run('await tools.agent({ prompt: "outer" })');
  isDown = false;
  const source = 'text(await tools.agent({ prompt: "outer" }))';
  expect([(await thread.run(source)).text, innerRequests()]).toEqual([expect.stringContaining("found"), 1]);
  await thread.run(source);
  expect(innerRequests()).toBe(2);
});

test("a cell that works in batches is announced again only as its total doubles", async () => {
  const { model, thread } = await startFamily();
  serve(model, (request) => request.say("Yes"));
  await thread.run(`for (let batch = 0; batch < 3; batch++)
    await Promise.all(Array.from({ length: 10 }, (_, n) => tools.ask_model({ prompt: batch + "." + n })));`);
  expect(thread.notices()).toEqual([
    "Starting 10 model requests, within a budget of $20.00.",
    "Starting 10 model requests, 20 so far, within a budget of $20.00.",
  ]);
});

test("a custom agent's file narrows its tools, those of its own agents, and its number of requests", async () => {
  const { model, thread, cwd, write } = await startFamily();
  mkdirSync(path.join(cwd, ".claude/agents"), { recursive: true });
  write(
    ".claude/agents/scout.md",
    "---\nname: scout\ndescription: Looks\ntools: Read, Task\nmaxTurns: 2\n---\nBe brief.",
  );
  serve(model, (request, prompt, step) => {
    if (prompt === "outer") request.call("agent", { prompt: "inner", schema: '{"type": "string"}' });
    else if (step === 0) request.exec('await tools.write_file({ path: "a", content: "" })');
    else request.say('"Done"');
  });
  expect((await thread.run(fanOut(["outer"], 'agent: "scout"'))).text).toContain("the 2 requests that its file allows");
  const [outer, inner] = model.requests;
  expect(outer.instructions).toContain("Be brief.");
  expect([outer, inner].map(({ toolNames }) => toolNames.filter((name) => /agent|file$/.test(name)))).toEqual([
    ["agent", "read_file"],
    ["read_file"],
  ]);
  expect(readdirSync(cwd)).toEqual([".claude"]);
  expect((await thread.run(fanOut(["a"], 'agent: "nobody"'))).text).toContain("There are: scout.");
});

test.for([
  ["tools", "delete"],
  ["disallowedTools", "search"],
])("a custom agent's %s finds an MCP tool whose name was shortened", async ([key, left]) => {
  const long = `delete_${"very_".repeat(12)}old`;
  const listing = { tools: [{ name: long }, { name: "search" }] };
  const server = { listing, definition: { entry: { name: "git" } } } as unknown as McpServer;
  const toolsFor = serverTools(server, "mcp__git__", () => expect.unreachable());
  const owner = await startMemoryOwner({}, scratchFolders(), { toolSources: [{ prepare: async () => {}, toolsFor }] });
  mkdirSync(path.join(owner.cwd, ".claude/agents"), { recursive: true });
  owner.write(".claude/agents/scout.md", `---\nname: scout\ndescription: Looks\n${key}: mcp__git__${long}\n---\nLook.`);
  serve(owner.model, (request, _, step) =>
    step === 0 ? request.exec("text(Object.keys(tools))") : request.say("Done"),
  );
  await (await owner.newThread()).run(fanOut(["a"], 'agent: "scout"'));
  const offered = JSON.stringify(owner.model.requests[1].messages.at(-1)).match(/(?<=mcp__git__)[a-z]+/g);
  expect(new Set(offered)).toEqual(new Set([left]));
});
