import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Blobs } from "../../src/journal/blobs.ts";
import { toSnapshot } from "../../src/protocol/app/reducer.ts";
import { textOf } from "../../src/protocol/content.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";
import { filesIn } from "./support.ts";

/** A closed thread with one finished turn, whose cell stored a small and a large value. */
async function savedThread() {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const turn = await thread.send("Remember\u2028this");
  (await owner.step(await owner.model.next(), 'store("small", 7); store("large", "x".repeat(100_000))')).say("Stored.");
  await turn.outcome;
  await owner.server.close();
  const folder = path.join(owner.home, "threads", thread.id);
  const reopen = async (settings = {}) => {
    const next = await startMemoryOwner(settings, owner.folders);
    return { owner: next, thread: await next.open(thread.id) };
  };
  return { ...owner, thread, folder, journal: path.join(folder, "journal.jsonl"), reopen };
}

async function keepSaying({ model }: Awaited<ReturnType<typeof startMemoryOwner>>, text: string) {
  for (;;) (await model.next()).say(text);
}

function replace(file: string, text: string) {
  writeFileSync(`${file}~`, text);
  renameSync(`${file}~`, file);
}

test("a reopened thread has its items, its history and its store, in a new generation", async () => {
  const saved = await savedThread();
  const { owner, thread } = await saved.reopen();
  const before = toSnapshot(saved.thread.state);
  expect(toSnapshot(thread.state).entries.slice(0, -1)).toEqual(before.entries);
  expect(thread.state.session).toMatchObject({ generation: 2, store: { type: "restored", from: 1 } });

  await thread.send("And now?");
  const request = await owner.model.next();
  expect(request.sent).toMatch(/Remember.*Script completed.*Stored\..*And now/s);
  expect(request.sent).not.toContain("generation");
  expect((await owner.step(request, 'text(load("small") + load("large").length)')).lastOutput).toMatch(/100007$/);
});

test("looking at a thread again and again does not use up generations", async () => {
  const saved = await savedThread();
  await (await saved.reopen()).owner.server.close();
  const { thread } = await saved.reopen();
  expect([thread.state.session.generation, thread.notices().length]).toEqual([2, 1]);
});

test("a journal cut at any line still opens, and takes a turn that the provider accepts", async () => {
  const saved = await savedThread();
  const lines = readFileSync(saved.journal, "utf8").split(/(?<=\n)/);
  for (let kept = 1; kept <= lines.length; kept++) {
    writeFileSync(saved.journal, lines.slice(0, kept).join(""));
    const { owner, thread } = await saved.reopen({ toolMode: "direct" });
    expect([...thread.state.entries.values()].filter(({ done }) => !done)).toEqual([]);
    const turn = await thread.send("Still there?");
    (await owner.model.next()).say("Yes.");
    expect(await turn.outcome).toMatchObject({ status: "completed" });
    await owner.server.close();
  }
});

test("a torn last record is mentioned once, and costs nothing else", async () => {
  const saved = await savedThread();
  truncateSync(saved.journal, statSync(saved.journal).size - 10);
  const first = await saved.reopen();
  const turn = await first.thread.send("After the tear");
  (await first.owner.model.next()).say("Fine.");
  await turn.outcome;
  await first.owner.server.close();

  const { thread } = await saved.reopen();
  expect(thread.items("agentMessage").map(({ text }) => text)).toEqual(["Stored.", "Fine."]);
  expect(thread.notices().filter((text) => text.includes("damaged"))).toHaveLength(1);
});

test.for([
  ["cut inside its last record", (text: string) => text.slice(0, -10), ["Stored.", "Two.", "Three."], 1],
  ["cut far before its checkpoint", (text: string) => text.slice(0, text.indexOf("Long")), ["Stored.", "Three."], 1],
  ["restored from a backup", (_: string, backup: string) => backup, ["Stored.", "Three."], 0],
] as const)("a long journal %s goes on from what it has", async ([, change, replies, warnings]) => {
  const saved = await savedThread();
  const backup = readFileSync(saved.journal, "utf8");
  const long = await saved.reopen({ toolMode: "direct" });
  const turn = await long.thread.send("Long ".repeat(3000));
  for (const text of ["a", "b"]) await long.thread.send(text.repeat(15_000));
  void keepSaying(long.owner, "Two.");
  await turn.outcome;
  await long.owner.server.close();
  expect(readdirSync(saved.folder)).toContain("checkpoint");
  writeFileSync(saved.journal, change(readFileSync(saved.journal, "utf8"), backup));

  const next = await saved.reopen({ toolMode: "direct" });
  void keepSaying(next.owner, "Three.");
  await (
    await next.thread.send("Later ".repeat(2000))
  ).outcome;
  await next.owner.server.close();
  const { thread } = await saved.reopen();
  expect([...new Set(thread.items("agentMessage").map(({ text }) => text))]).toEqual(replies);
  expect(thread.notices().filter((text) => text.includes("damaged"))).toHaveLength(warnings);
});

test.for([
  ["cut", (file: string) => truncateSync(file, statSync(file).size - 10)],
  ["saved by an editor", (file: string) => replace(file, readFileSync(file, "utf8").replaceAll("\n", "\r\n"))],
  ["replaced by a copy", (file: string) => replace(file, readFileSync(file, "utf8"))],
] as const)("a journal that is %s while its thread is open loses no accepted message", async ([, change]) => {
  const saved = await savedThread();
  const { owner, thread } = await saved.reopen({ toolMode: "direct" });
  void keepSaying(owner, "Fine.");
  change(saved.journal);
  await (
    await thread.send("Afterwards").catch(() => thread.send("Afterwards"))
  ).outcome;
  await owner.server.close();
  const said = (await saved.reopen()).thread.items("userMessage").map(({ content }) => textOf(content));
  expect(said).toEqual(["Remember\u2028this", "Afterwards"]);
});

test("a thread whose folder is removed while it is open accepts no message", async () => {
  const saved = await savedThread();
  const { thread } = await saved.reopen();
  rmSync(saved.folder, { recursive: true });
  await expect(thread.send("Hello")).rejects.toMatchObject({ code: "not_found" });
});

test("a search follows a journal that was edited by hand, and text in its lock does no harm", async () => {
  const saved = await savedThread();
  writeFileSync(saved.journal, readFileSync(saved.journal, "utf8").replaceAll("Stored.", "[taken out]"));
  writeFileSync(path.join(saved.folder, "lock"), "not a database ".repeat(100));
  const { client } = await startMemoryOwner({}, saved.folders);
  const found = async (searchTerm: string) => (await client.request("thread/list", { searchTerm })).data.length;
  expect([await found("stored"), await found("taken")]).toEqual([0, 1]);
  expect((await saved.reopen()).thread.readOnly).toBeNull();
});

test("a journal that an editor saved with a BOM, CRLF and empty lines reads the same", async () => {
  const saved = await savedThread();
  writeFileSync(saved.journal, `\uFEFF${readFileSync(saved.journal, "utf8").replaceAll("\n", "\r\n\r\n")}`);
  const { thread } = await saved.reopen();
  expect(toSnapshot(thread.state).entries.slice(0, -1)).toEqual(toSnapshot(saved.thread.state).entries);
});

test.for([
  ["began", (text: string) => text.replace('"version":2', '"version":3')],
  ["went on with", (text: string) => `${text}{"version":3}\n{"type":"new"}\n`],
] as const)("a journal that a newer version %s is refused, unlisted and left as it is", async ([, change]) => {
  const saved = await savedThread();
  writeFileSync(saved.journal, change(readFileSync(saved.journal, "utf8")));
  utimesSync(saved.journal, 1, 1);
  rmSync(path.join(saved.folder, "lock"));
  const before = filesIn(saved.folder);

  const { client } = await startMemoryOwner({}, saved.folders);
  const params = { threadId: saved.thread.id, name: "Mine", source: "1" };
  for (const method of ["resume", "read", "takeOver", "fork", "name/set", "archive", "export", "delete"] as const)
    await expect(client.request(`thread/${method}`, params)).rejects.toThrow(/newer Code Mode/);
  expect((await client.request("thread/list", {})).data).toEqual([]);
  expect(filesIn(saved.folder)).toEqual(before);
});

test("a thread whose first line is damaged says so, and can be deleted", async () => {
  const saved = await savedThread();
  writeFileSync(saved.journal, readFileSync(saved.journal).subarray(10));
  await expect(saved.reopen()).rejects.toThrow(/first line .* is damaged/);
  await (await startMemoryOwner({}, saved.folders)).client.request("thread/delete", { threadId: saved.thread.id });
  expect(existsSync(saved.folder)).toBe(false);
});

test("an image is saved once, apart from the journal, and the model gets it again after a reload", async () => {
  const first = await startMemoryOwner({ toolMode: "direct" });
  const { id: threadId, ...view } = await first.newThread();
  const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  const png = Buffer.concat([Buffer.from(pixel, "base64"), Buffer.alloc(100_000, "padding")]);
  const url = `data:image/png;base64,${png.toString("base64")}`;
  await first.client.request("turn/start", { threadId, input: [{ type: "image", url }] });
  (await first.model.next()).say("A pixel.");
  await view.until(() => view.items("agentMessage").length);
  await first.server.close();
  const files = Object.values(filesIn(first.home));
  expect(files.filter((text) => text.includes(url.slice(1000, 1100)))).toEqual([]);

  const owner = await startMemoryOwner({ toolMode: "direct" }, first.folders);
  const thread = await owner.open(threadId);
  expect(thread.items("userMessage")[0].content).toEqual([{ type: "image", url }]);
  await thread.send("Again");
  expect((await owner.model.next()).sent.includes(url)).toBe(true);
});

test("a stored value that was replaced is kept only if a fork could begin with it", async () => {
  const saved = await savedThread();
  const { owner, thread } = await saved.reopen();
  for (const letter of "abc") await thread.run(`store("large", "${letter}".repeat(100_000))`);
  await owner.server.close();
  const hashes = readdirSync(path.join(saved.folder, "blobs")).map((name) => path.parse(name).name);
  const blobs = await Promise.all(hashes.map((hash) => new Blobs(saved.folder).load(hash)));
  expect(blobs.map((json) => json.toString()[1]).toSorted()).toEqual(["c", "x"]);
});

test("a damaged stored value is named, and the others are restored", async () => {
  const saved = await savedThread();
  const values = path.join(saved.folder, "blobs");
  writeFileSync(path.join(values, readdirSync(values)[0]), "!");
  const { thread } = await saved.reopen();
  expect((await thread.run('text([load("small"), load("large")])')).text).toBe("[7,null]");
  expect(thread.notices().at(-1)).toMatch(/"large" could not be restored/);
});

test("only the user can read a thread, and one with nothing in it is not saved", async () => {
  const saved = await savedThread();
  const names = readdirSync(saved.home, { recursive: true, encoding: "utf8" });
  expect(names).toContain("index-1.sqlite");
  expect(["", ...names].filter((name) => statSync(path.join(saved.home, name)).mode & 0o077)).toEqual([]);
  const { owner } = await saved.reopen();
  await owner.newThread();
  await owner.server.close();
  expect(readdirSync(path.join(saved.home, "threads"))).toEqual([saved.thread.id]);
});

test("while the journal cannot be written nothing has an effect, and afterwards nothing is missing", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  mkdirSync(path.join(owner.home, "threads", thread.id, "journal.jsonl"), { recursive: true });
  await expect(thread.send("Hello")).rejects.toMatchObject({ code: "journal_failed" });
  const cell = await thread.run('await tools.write_file({ path: "a.txt", content: "" })');
  expect(cell.error).toMatch(/cannot be saved/);
  expect(existsSync(path.join(owner.cwd, "a.txt"))).toBe(false);
  expect(thread.notices()).toEqual([expect.stringMatching(/cannot be saved/)]);

  rmSync(path.join(owner.home, "threads", thread.id, "journal.jsonl"), { recursive: true });
  await thread.run("text(2)");
  await owner.server.close();
  const reopened = await (await startMemoryOwner({}, owner.folders)).open(thread.id);
  expect(reopened.items("cell").map(({ status }) => status)).toEqual(["failed", "completed"]);
});

test("a stored value that cannot be read for a while is not dropped", async () => {
  const first = await startMemoryOwner();
  const stored = await first.newThread();
  await stored.run('store("large", "x".repeat(100_000))');
  await first.server.close();
  const blobs = path.join(first.home, "threads", stored.id, "blobs");
  const [file, aside] = [path.join(blobs, readdirSync(blobs)[0]), path.join(first.root, "aside")];
  // Reading a folder fails for every user, as a file does when a process has too many open.
  renameSync(file, aside);
  mkdirSync(file);

  const thread = await (await startMemoryOwner({}, first.folders)).open(stored.id);
  await expect(thread.run("text(1)")).rejects.toThrow(/"large" cannot be read.*Try again/);
  rmdirSync(file);
  renameSync(aside, file);
  expect((await thread.run('text(load("large").length)')).text).toBe("100000");
});
