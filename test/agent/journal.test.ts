import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { toSnapshot } from "../../src/protocol/reducer.ts";
import { IDLE, startOwner } from "../support/owner.ts";

/** A closed thread with one finished turn, whose cell stored a small and a large value. */
async function savedThread() {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const turn = await thread.send("Remember\u2028this");
  (await owner.step(await owner.model.next(), 'store("small", 7); store("large", "x".repeat(100_000))')).say("Stored.");
  await turn.outcome;
  await owner.server.close();
  const folder = path.join(owner.home, "threads", thread.id);
  const reopen = async (settings = {}) => {
    const next = await startOwner(settings, owner.folders);
    return { owner: next, thread: await next.open(thread.id) };
  };
  return { ...owner, thread, folder, journal: path.join(folder, "journal.jsonl"), reopen };
}

test("a reopened thread has its items, its history and its store, in a new generation", async () => {
  const saved = await savedThread();
  const { owner, thread } = await saved.reopen();
  const before = toSnapshot(saved.thread.state);
  expect(toSnapshot(thread.state).entries.slice(0, -1)).toEqual(before.entries);
  expect(thread.state.session).toMatchObject({ generation: 2, store: { type: "restored", from: 1 } });

  await thread.send("And now?");
  const request = await owner.model.next();
  expect(JSON.stringify(request.body.input)).toMatch(/Remember.*Script completed.*Stored\..*generation 2.*And now/s);
  expect((await owner.step(request, 'text(load("small") + load("large").length)')).lastOutput).toMatch(/100007$/);
});

test("looking at a thread again and again does not use up generations", async () => {
  const saved = await savedThread();
  await (await saved.reopen()).owner.server.close();
  const { thread } = await saved.reopen();
  expect([thread.state.session.generation, thread.notices().length]).toEqual([2, 1]);
});

test("closing in mid-cell records the cell as lost, stops the host, and leaves a history that providers accept", async () => {
  const first = await startOwner();
  const { id, ...view } = await first.newThread();
  await view.send("Go");
  (await first.model.next()).exec(`text("started"); ${IDLE}`);
  await view.until(() => view.cell("1")?.output.length);
  await first.server.close();
  expect(() => process.kill(first.host.pid(), 0)).toThrow(/ESRCH/);

  const owner = await startOwner({}, first.folders);
  const thread = await owner.open(id);
  expect(thread.cell("1")).toMatchObject({ status: "lost", output: [{ text: "started" }] });
  expect([...thread.state.turns.values()]).toMatchObject([{ status: "interrupted" }]);
  await thread.send("Again");
  expect((await owner.model.next()).lastOutput).toMatch(/^Script failed[^]*was closed/);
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

test("a journal that an editor saved with a BOM, CRLF and empty lines reads the same", async () => {
  const saved = await savedThread();
  writeFileSync(saved.journal, `\uFEFF${readFileSync(saved.journal, "utf8").replaceAll("\n", "\r\n\r\n")}`);
  const { thread } = await saved.reopen();
  expect(toSnapshot(thread.state).entries.slice(0, -1)).toEqual(toSnapshot(saved.thread.state).entries);
});

test("a journal from a newer version is refused and left as it is", async () => {
  const saved = await savedThread();
  const newer = readFileSync(saved.journal, "utf8").replace('"version":1', '"version":2');
  writeFileSync(saved.journal, newer);
  await expect(saved.reopen()).rejects.toThrow(/newer Code Mode/);
  expect(readFileSync(saved.journal, "utf8")).toBe(newer);
});

test("a damaged stored value is named, and the others are restored", async () => {
  const saved = await savedThread();
  const values = path.join(saved.folder, "blobs");
  appendFileSync(path.join(values, readdirSync(values)[0]), "!");
  const { thread } = await saved.reopen();
  expect((await thread.run('text([load("small"), load("large")])')).text).toBe("[7,null]");
  expect(thread.notices().at(-1)).toMatch(/"large" could not be restored/);
});

test("only the user can read a thread, and one with nothing in it is not saved", async () => {
  const saved = await savedThread();
  expect([statSync(saved.folder).mode & 0o777, statSync(saved.journal).mode & 0o777]).toEqual([0o700, 0o600]);
  const { owner } = await saved.reopen();
  await owner.newThread();
  await owner.server.close();
  expect(readdirSync(path.join(saved.home, "threads"))).toEqual([saved.thread.id]);
});

test("while the journal cannot be written nothing has an effect, and afterwards nothing is missing", async () => {
  const owner = await startOwner();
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
  const reopened = await (await startOwner({}, owner.folders)).open(thread.id);
  expect(reopened.items("cell").map(({ status }) => status)).toEqual(["failed", "completed"]);
});

test("threads are listed newest first, by folder and by page, with or without the index", async () => {
  const owner = await startOwner();
  const threads = [await owner.newThread(), await owner.newThread(), await owner.newThread()];
  for (const [n, thread] of threads.entries()) await thread.run(`text(${n})`);
  await owner.server.close();
  rmSync(path.join(owner.home, "index-1.sqlite"));

  const { client } = await startOwner({}, owner.folders);
  const page = await client.request("thread/list", { cwd: owner.cwd, limit: 2 });
  const rest = await client.request("thread/list", { cwd: owner.cwd, limit: 2, cursor: page.nextCursor });
  expect([...page.data, ...rest.data].map(({ preview }) => preview)).toEqual(["text(2)", "text(1)", "text(0)"]);
  expect(rest.nextCursor).toBeNull();
  expect((await client.request("thread/list", { cwd: owner.root })).data).toEqual([]);
});
