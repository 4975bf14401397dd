import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { marked } from "marked";
import { expect, test } from "vitest";
import { filesIn, nextNews } from "../journal/support.ts";
import { EDITS_ASK, startMemoryOwner } from "../support/memory-owner.ts";
import { IDLE } from "../support/owner.ts";

type Owner = Awaited<ReturnType<typeof startMemoryOwner>>;

/** One turn, with a cell if there is a source. */
async function talk(owner: Owner, thread, message: string, reply: string, source?: string) {
  const turn = await thread.send(message);
  const request = await owner.model.next();
  (source ? await owner.step(request, source) : request).say(reply);
  return (await turn.outcome).id;
}

async function titles({ client }: Owner, params = {}) {
  return (await client.request("thread/list", params)).data.map(({ name, preview }) => name ?? preview);
}

async function threeThreads() {
  const owner = await startMemoryOwner({ toolMode: "direct" });
  const threads = [await owner.newThread(), await owner.newThread(), await owner.newThread()];
  await talk(owner, threads[0], "Fix the login", "The ÜBER token had 100% expired.");
  await talk(owner, threads[1], "Add a test", "It covers the login form.");
  await talk(owner, threads[2], "日本語のテスト", "Done.");
  return { owner, ids: threads.map(({ id }) => id), threads };
}

test("threads are listed by last use, by folder and by page", async () => {
  const { owner, threads } = await threeThreads();
  await talk(owner, threads[0], "More", "Done.");
  const page = await owner.client.request("thread/list", { cwd: owner.cwd, limit: 2 });
  const rest = await owner.client.request("thread/list", { cwd: owner.cwd, limit: 2, cursor: page.nextCursor });
  expect([...page.data, ...rest.data].map(({ preview }) => preview)).toEqual([
    "Fix the login",
    "日本語のテスト",
    "Add a test",
  ]);
  expect([rest.nextCursor, await titles(owner, { cwd: owner.root })]).toEqual([null, []]);
  await expect(titles(owner, { cursor: "nonsense" })).rejects.toMatchObject({ code: "invalid_input" });
});

test("a search finds each of its words in names and messages, in any case, as plain text", async () => {
  const { owner, ids } = await threeThreads();
  await owner.client.request("thread/name/set", { threadId: ids[1], name: " Coverage\n" });
  const search = (searchTerm: string) => titles(owner, { searchTerm });
  expect(await search("LOGIN")).toEqual(["Coverage", "Fix the login"]);
  expect(await search("login  über")).toEqual(["Fix the login"]);
  expect(await search("%")).toEqual(["Fix the login"]);
  expect(await search("本語")).toEqual(["日本語のテスト"]);
  expect(await search("coverage")).toEqual(["Coverage"]);
  expect(await search("' OR 1=1 --")).toEqual([]);
  await owner.client.request("thread/name/set", { threadId: ids[1], name: "" });
  expect([await search("coverage"), await search("form")]).toEqual([[], ["Add a test"]]);
});

test("the list is the same when the index is deleted, damaged or cannot be made, and follows the folders", async () => {
  const { owner: first, ids } = await threeThreads();
  await first.client.request("thread/name/set", { threadId: ids[0], name: "Login" });
  await first.client.request("thread/archive", { threadId: ids[1] });
  await first.server.close();
  const owner = await startMemoryOwner({}, first.folders);
  const [index, folder] = [path.join(owner.home, "index-1.sqlite"), path.join(owner.home, "threads", ids[2])];
  const lists = () => Promise.all([{}, { archived: true }, { searchTerm: "token" }].map((each) => titles(owner, each)));
  const expected = [["日本語のテスト", "Login"], ["Add a test"], ["Login"]];
  for (const spoil of [
    () => rmSync(index),
    () => writeFileSync(index, "not a database ".repeat(100)),
    () => writeFileSync(index, readFileSync(index).fill(7, 4096)),
  ]) {
    spoil();
    expect(await lists()).toEqual(expected);
  }

  cpSync(folder, path.join(owner.root, "backup"), { recursive: true });
  rmSync(folder, { recursive: true });
  expect(await titles(owner)).toEqual(["Login"]);
  cpSync(path.join(owner.root, "backup"), folder, { recursive: true });
  expect(await lists()).toEqual(expected);

  rmSync(index);
  mkdirSync(index);
  expect(await lists()).toEqual(expected);
});

test("an archived thread stops, leaves the list, can be read, and comes back whole", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const threadId = thread.id;
  await thread.run('store("k", 7)');
  await thread.start(IDLE);
  const updated = nextNews(owner.client, "thread/updated");
  await owner.client.request("thread/archive", { threadId });
  expect(await updated).toMatchObject({ thread: { archived: true } });
  expect([await titles(owner), await titles(owner, { archived: true })]).toEqual([[], ['store("k", 7)']]);
  const { snapshot } = await owner.client.request("thread/read", { threadId });
  expect(snapshot.entries[1].item).toMatchObject({ status: "lost", error: expect.stringMatching(/archived/) });
  await expect(thread.send("Hello")).rejects.toThrow(/Unarchive it/);

  await owner.client.request("thread/unarchive", { threadId });
  expect(await titles(owner)).toHaveLength(1);
  expect((await (await owner.open(threadId)).run('text(load("k"))')).text).toBe("7");
});

test("a thread with nothing in it yet can be archived and brought back", async () => {
  const owner = await startMemoryOwner();
  const { id: threadId } = await owner.newThread();
  const updated = nextNews(owner.client, "thread/updated");
  await owner.client.request("thread/archive", { threadId });
  expect(await updated).toMatchObject({ thread: { archived: true } });
  await expect(owner.client.request("thread/resume", { threadId })).rejects.toThrow(/Unarchive it/);
  await owner.client.request("thread/unarchive", { threadId });
  expect((await owner.open(threadId)).readOnly).toBeNull();
});

test("a view that stayed open while its thread was archived and brought back shows what follows", async () => {
  const owner = await startMemoryOwner({ toolMode: "direct" });
  const thread = await owner.newThread();
  const turn = await thread.send("Count");
  const request = await owner.model.next();
  for (let n = 0; n < 100; n++) request.stream(`${n} `);
  request.say("Counted.");
  await turn.outcome;
  for (const method of ["thread/archive", "thread/unarchive"] as const)
    await owner.client.request(method, { threadId: thread.id });
  await talk(owner, thread, "Again", "Back.");
  expect(thread.items("agentMessage").at(-1).text).toBe("Back.");
});

test("a deleted thread stops, and nothing of it is left in any file", async () => {
  const owner = await startMemoryOwner();
  const [thread, other] = [await owner.newThread(), await owner.newThread()];
  await other.run("text(1)");
  await talk(owner, thread, "a zebra plan", "zebra ".repeat(5000), 'store("k", "zebra".repeat(5000))');
  await owner.client.request("thread/name/set", { threadId: thread.id, name: "zebra" });
  expect(await titles(owner, { searchTerm: "zebra" })).toEqual(["zebra"]);
  await thread.start(IDLE);

  await owner.client.request("thread/delete", { threadId: thread.id });
  expect((await owner.client.request("cell/list", {})).data).toEqual([]);
  expect(await titles(owner)).toEqual(["text(1)"]);
  await expect(owner.open(thread.id)).rejects.toMatchObject({ code: "not_found" });
  await owner.server.close();
  expect(new RegExp(`zebra|${thread.id}`).test(JSON.stringify(filesIn(owner.home)))).toBe(false);
});

test("an ephemeral thread and its fork leave nothing when the owner closes", async () => {
  const owner = await startMemoryOwner();
  const { thread } = await owner.client.request("thread/start", { cwd: owner.cwd, ephemeral: true });
  await (await owner.open(thread.id)).run('store("k", "x".repeat(10_000))');
  const fork = await owner.client.request("thread/fork", { threadId: thread.id });
  expect([(await (await owner.open(fork.thread.id)).run('text(load("k").length)')).text, await titles(owner)]).toEqual([
    "10000",
    [],
  ]);
  await owner.server.close();
  expect(Object.keys(filesIn(owner.home)).filter((name) => name !== "index-1.sqlite")).toEqual([]);
});

test("a thread that is kept can have an ephemeral fork", async () => {
  const owner = await startMemoryOwner({ toolMode: "direct" });
  const thread = await owner.newThread();
  await talk(owner, thread, "Go", "Done.");
  const { snapshot } = await owner.client.request("thread/fork", { threadId: thread.id, ephemeral: true });
  expect([snapshot.entries.length, await titles(owner)]).toEqual([2, ["Go"]]);
  await owner.server.close();
  expect(readdirSync(path.join(owner.home, "threads"))).toEqual([thread.id]);
});

test("a fork has the history, options and store of its turn, undoes no edit, and outlives its source", async () => {
  const owner = await startMemoryOwner();
  const { client } = owner;
  const {
    thread: { id: threadId },
  } = await client.request("thread/start", { cwd: owner.cwd, options: { instructions: "Early" } });
  const source = await owner.open(threadId);
  const cell = 'store("k", "a".repeat(9000)); await tools.write_file({ path: "a.txt", content: "one" })';
  const lastTurnId = await talk(owner, source, "First", "One.", cell);
  await client.request("thread/configure", { threadId, options: { instructions: "Late" } });
  await talk(owner, source, "Second", "Two.", 'store("k", "b".repeat(9000)); store("later", 1)');
  await expect(client.request("thread/fork", { threadId, lastTurnId: "none" as any })).rejects.toThrow(/no such turn/);

  const {
    thread: { id },
  } = await client.request("thread/fork", { threadId, lastTurnId });
  expect(await titles(owner)).toEqual(["Fork: First", "First"]);
  await client.request("thread/delete", { threadId });
  await owner.server.close();

  const next = await startMemoryOwner({}, owner.folders);
  const fork = await next.open(id);
  expect(fork.state).toMatchObject({ options: { instructions: "Early" }, changes: { pendingFiles: 0 } });
  expect(
    (await next.client.request("changes/restore", { threadId: id, turnId: lastTurnId, force: true })).done,
  ).toEqual([]);
  await fork.send("Third");
  const request = await next.model.next();
  expect(request.sent.match(/First|One\.|Second|Two\.|Third/g)).toEqual(["First", "One.", "Third"]);
  expect((await next.step(request, 'text([load("k")[0], load("later")])')).lastOutput).toContain('["a",null]');
  expect(readdirSync(owner.cwd)).toEqual(["a.txt"]);
});

test("a fork of a working thread inherits none of its work, and leaves it working", async () => {
  const owner = await startMemoryOwner(EDITS_ASK);
  const source = await owner.newThread();
  const turn = await source.send("Go");
  (await owner.model.next()).exec('await tools.write_file({ path: "marker", content: "" })');
  const approval = await source.nextApproval();

  const { thread, snapshot } = await owner.client.request("thread/fork", { threadId: source.id });
  expect([thread.status, snapshot.approvals, snapshot.entries.filter(({ done }) => !done)]).toEqual([
    { type: "idle" },
    [],
    [],
  ]);
  expect(snapshot.turns).toMatchObject([{ status: "interrupted" }]);
  await approval.answer("acceptForSession");
  (await owner.model.next()).say("Done.");
  expect([(await turn.outcome).status, existsSync(path.join(owner.cwd, "marker"))]).toEqual(["completed", true]);
  await talk(owner, await owner.open(thread.id), "And here?", "Fine.");
});

test("an export has the whole thread, and nothing in it breaks out of its place", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const [message, output] = ["<img src=x>\n```\n# Mine", "````\n# Output\n~~~"];
  await talk(owner, thread, message, "An open fence:\r```js\n# Reply", `text(${JSON.stringify(output)})`);
  await talk(owner, thread, "Next", "**Bold** `Set<T>`");
  await talk(owner, thread, "Last", "<img src=x> <!--");

  const { markdown } = await owner.client.request("thread/export", { threadId: thread.id });
  const blocks: any[] = marked.lexer(markdown);
  const textsOf = (type: string) => blocks.filter((block) => block.type === type).map(({ text }) => text);
  expect(textsOf("heading").slice(1)).toEqual(["You", "Cell 1: completed", "Agent", "You", "Agent", "You", "Agent"]);
  expect(textsOf("code")).toEqual([
    message,
    `text(${JSON.stringify(output)})`,
    output,
    "Next",
    "Last",
    "<img src=x> <!--",
  ]);
  expect(marked.parse(markdown)).toContain("<strong>Bold</strong>");
  expect(marked.parse(markdown)).not.toContain("<img");
});
