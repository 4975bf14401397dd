import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readHeader } from "../../src/journal/reading.ts";
import { ThreadView } from "../../src/journal/view.ts";
import { textOf } from "../../src/protocol/content.ts";
import type { ThreadId, TurnId } from "../../src/protocol/ids.ts";
import { filesIn, readWhole } from "../journal/support.ts";
import { EDITS_ASK, startMemoryOwner } from "../support/memory-owner.ts";
import { IDLE } from "../support/owner.ts";

type Owner = Awaited<ReturnType<typeof startMemoryOwner>>;
type Thread = Awaited<ReturnType<Owner["newThread"]>>;

/** Enough to end a page. */
const MANY_CALLS = 'for (let n = 0; n < 210; n++) await tools.read_file({ path: "none" }).catch(() => {});';
const THREAD = { type: "thread" } as const;
const writing = (name: string, content: string) =>
  `await tools.write_file(${JSON.stringify({ path: name, content })});`;
const folderOf = (owner: Owner, id: string) => path.join(owner.home, "threads", id);
const said = (thread: Thread) => thread.items("userMessage").map(({ content }) => textOf(content));

/** One turn, with a cell if there is a source. `sent` is the history in its first request. */
async function talk(owner: Owner, thread: Thread, message: string, source?: string) {
  const turn = await thread.send(message);
  const first = await owner.model.next();
  const last = source ? await owner.step(first, source) : first;
  last.say("Done.");
  return { id: (await turn.outcome).id, sent: first.sent, output: last.lastOutput };
}

async function rewind({ client }: Owner, thread: Thread, turnId: TurnId) {
  const { branch } = await client.request("thread/rewind", { threadId: thread.id, turnId });
  await thread.until(() => thread.items("notice").some((notice) => notice.branch === branch.id));
  return branch;
}

async function titles({ client }: Owner, searchTerm = "") {
  return (await client.request("thread/list", { searchTerm })).data.map(({ name, preview }) => name ?? preview).sort();
}

/** The first turn writes `a.txt`, and the second `b.txt`. */
async function twoTurns() {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const one = await talk(owner, thread, "Apple", `store("k", 1); ${writing("a.txt", "a\n")}`);
  const two = await talk(owner, thread, "Banana", `store("k", 2); store("late", 2); ${writing("b.txt", "b\n")}`);
  return { owner, thread, threadId: thread.id, one, two };
}

test("a rewind takes back the history, the store, search and export, and the old branch has them all", async () => {
  const { owner, thread, threadId, two } = await twoTurns();
  const branch = await rewind(owner, thread, two.id);
  expect([said(thread), [...thread.state.storeKeys.keys()]]).toEqual([["Apple"], ["k"]]);
  expect(await titles(owner)).toEqual(["Apple", "Before rewind: Apple"]);
  expect(await titles(owner, "banana")).toEqual(["Before rewind: Apple"]);
  expect((await owner.client.request("thread/export", { threadId })).markdown).not.toContain("Banana");
  expect(JSON.stringify(filesIn(folderOf(owner, threadId)))).not.toContain("Banana");

  const next = await talk(owner, thread, "Cherry", 'text([load("k"), load("late")])');
  expect([next.sent.includes("Apple"), next.sent.includes("Banana")]).toEqual([true, false]);
  expect(next.output).toContain("[1,null]");
  const old = await owner.open(branch.id);
  expect([said(old), (await old.run('text(load("k"))')).text]).toEqual([["Apple", "Banana"], "2"]);
});

test("with the conversation alone, the model hears of the files, and every turn's changes can still be undone", async () => {
  const { owner, thread, threadId, one, two } = await twoTurns();
  await rewind(owner, thread, two.id);
  expect(thread.notices()[0]).toBe("The conversation was rewound to here. Later changes are still in 1 file.");
  expect(thread.state.changes.pendingFiles).toBe(2);
  const { sent } = await talk(owner, thread, "Cherry", 'text("new")');
  expect(sent).toMatch(/still have later[^<]*: \\"b.txt\\"\./);
  // A cell of the new branch is never taken for the one that wrote `b.txt`.
  const scope = { type: "cell", cellId: thread.items("cell").at(-1)!.cellId } as const;
  expect((await owner.client.request("changes/list", { threadId, scope })).files).toEqual([]);

  await owner.client.request("changes/restore", { threadId, turnId: one.id });
  expect(readdirSync(owner.cwd)).toEqual([]);
});

test("with the files too, the model hears of no change, and a redo still brings them back", async () => {
  const { owner, thread, threadId, two } = await twoTurns();
  const { undoId } = await owner.client.request("changes/restore", { threadId, turnId: two.id });
  await rewind(owner, thread, two.id);
  expect(readdirSync(owner.cwd)).toEqual(["a.txt"]);
  expect((await talk(owner, thread, "Cherry")).sent).not.toMatch(/b\.txt|undid/);
  await owner.client.request("changes/redo", { threadId, undoId: undoId! });
  expect(readdirSync(owner.cwd)).toEqual(["a.txt", "b.txt"]);
});

test("the model still hears that a change from before the message was undone after it", async () => {
  const { owner, thread, threadId, two } = await twoTurns();
  await owner.client.request("changes/undo", { threadId, scope: THREAD });
  await rewind(owner, thread, two.id);
  const { sent } = await talk(owner, thread, "Cherry");
  expect([/undid[^<]*a\.txt/.test(sent), sent.includes("b.txt")]).toEqual([true, false]);
});

test.for([
  { hunks: 1, rewindsEdit: true, told: ["still have later"] },
  { hunks: 2, rewindsEdit: true, told: [] },
  { hunks: 1, rewindsEdit: false, told: ["undid"] },
])("after $hunks of an edit's two hunks are undone, the model is told $told", async ({ hunks, rewindsEdit, told }) => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  const between = "2\n3\n4\n5\n6\n7\n8\n";
  owner.write("a.txt", `1\n${between}9\n`);
  const edit = await talk(owner, thread, "Apple", writing("a.txt", `one\n${between}nine\n`));
  const next = await talk(owner, thread, "Banana");
  const [review, file] = [{ threadId: thread.id, scope: THREAD }, path.join(owner.cwd, "a.txt")];
  for (let n = 0; n < hunks; n++) {
    const [{ id }] = (await owner.client.request("changes/preview", { ...review, path: file })).hunks;
    await owner.client.request("changes/undo", { ...review, paths: [file], hunk: id });
  }
  await rewind(owner, thread, (rewindsEdit ? edit : next).id);
  expect((await talk(owner, thread, "Cherry")).sent.match(/still have later|undid/g) ?? []).toEqual(told);
});

test("the thread no longer counts as having seen what it wrote in the old branch", async () => {
  const { owner, thread } = await twoTurns();
  const three = await talk(owner, thread, "Cherry", writing("a.txt", "later\n"));
  await rewind(owner, thread, three.id);
  expect((await talk(owner, thread, "Date", writing("a.txt", "blind\n"))).output).toContain("has changed since");
});

test("the first message can be rewound, and the thread stays listed with its options until the next names it", async () => {
  const { owner, thread, threadId, one } = await twoTurns();
  await owner.client.request("thread/configure", { threadId, options: { model: "openai/other" } });
  await owner.client.request("changes/restore", { threadId, turnId: one.id });
  await rewind(owner, thread, one.id);
  expect([thread.state.entries.size, thread.state.options]).toEqual([1, { model: "openai/other" }]);
  expect(thread.state.usage).toMatchObject({ total: { requests: 4 }, context: null });
  expect(await titles(owner)).toEqual(["Apple", "Before rewind: Apple"]);

  const { sent } = await talk(owner, thread, "Cherry", 'text("new")');
  expect(JSON.parse(sent)).toEqual(JSON.parse(one.sent.replace("Apple", "Cherry")));
  expect(thread.items("cell")[0].cellId).toBe("g2:1");
  expect([await titles(owner), await titles(owner, "apple")]).toEqual([
    ["Before rewind: Apple", "Cherry"],
    ["Before rewind: Apple"],
  ]);
});

test("a name and a grant from the old branch stay", async () => {
  const owner = await startMemoryOwner(EDITS_ASK);
  const thread = await owner.newThread();
  const first = talk(owner, thread, "Apple", writing("a.txt", "a\n"));
  await (await thread.nextApproval()).answer("acceptForSession");
  await owner.client.request("thread/name/set", { threadId: thread.id, name: "Fruit" });
  await rewind(owner, thread, (await first).id);
  expect((await thread.run(writing("a.txt", "again\n"))).status).toBe("completed");
  expect(await titles(owner)).toEqual(["Before rewind: Fruit", "Fruit"]);
});

test("a large value that was stored by hand just before the message comes back, also after a reload", async () => {
  const first = await startMemoryOwner();
  const before = await first.newThread();
  await before.run('store("k", "x".repeat(50_000))');
  const turn = await talk(first, before, "Apple", 'store("k", "y".repeat(50_000))');
  await first.server.close();
  const owner = await startMemoryOwner({}, first.folders);
  const thread = await owner.open(before.id);
  await rewind(owner, thread, turn.id);
  expect((await thread.run('text(load("k")[0])')).text).toBe("x");
});

test("what runs is stopped and named, in both branches", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  await thread.start(IDLE);
  await thread.send("Apple");
  (await owner.model.next()).exec(IDLE);
  await thread.until(() => thread.cell("2"));
  const branch = await rewind(owner, thread, [...thread.state.turns.keys()][0]);
  expect(thread.notices()[0]).toContain("The rewind stopped the running turn, cell 1, cell 2.");
  expect(thread.items("cell")).toMatchObject([{ status: "lost", error: expect.stringContaining("rewound") }]);
  expect((await owner.client.request("cell/list", {})).data).toEqual([]);
  expect((await talk(owner, thread, "Banana")).sent).toContain("Cell 1 was lost");
  expect([...(await owner.open(branch.id)).state.turns.values()]).toMatchObject([{ status: "interrupted" }]);
});

test("a turn that the thread does not have is refused, and nothing stops", async () => {
  const owner = await startMemoryOwner();
  const thread = await owner.newThread();
  await thread.start(IDLE);
  await expect(rewind(owner, thread, "nothing" as TurnId)).rejects.toMatchObject({ code: "not_found" });
  expect([(await owner.client.request("cell/list", {})).data.length, (await titles(owner)).length]).toEqual([1, 1]);
});

test("a rewind that cannot be written leaves the thread whole and usable, with no stray fork", async () => {
  const { owner, thread, threadId, two } = await twoTurns();
  mkdirSync(path.join(folderOf(owner, threadId), "journal.jsonl.new"));
  await expect(rewind(owner, thread, two.id)).rejects.toMatchObject({ code: "journal_failed" });
  expect(await titles(owner)).toEqual(["Apple"]);
  expect((await talk(owner, thread, "Cherry")).sent).toContain("Banana");
});

test("another window sees the rewind, and can rewind and go on itself", async () => {
  const { owner, thread, one, two } = await twoTurns();
  const other = await startMemoryOwner({}, owner.folders);
  const following = await other.open(thread.id);
  await rewind(owner, thread, two.id);
  // The journal is soon longer than the follower has read, so its length shows nothing.
  await talk(owner, thread, "Cherry ".repeat(2000));
  await following.until(() => said(following).at(-1)?.startsWith("Cherry"));
  expect(said(following)).toEqual(said(thread));

  await rewind(other, following, one.id);
  await talk(other, following, "Date");
  await thread.until(() => said(thread).join() === "Date");
});

test("of two rewinds at once, the one whose turn is gone is refused", async () => {
  const { owner, thread, one, two } = await twoTurns();
  const results = await Promise.allSettled([rewind(owner, thread, one.id), rewind(owner, thread, two.id)]);
  expect(results).toMatchObject([{ status: "fulfilled" }, { reason: { code: "not_found" } }]);
  expect([said(thread), await titles(owner)]).toEqual([[], ["Apple", "Before rewind: Apple"]]);
});

test("a thread of version 1 is rewound across its compaction, with its review", async () => {
  const owner = await startMemoryOwner();
  const fixture = path.join(import.meta.dirname, "../journal/version-1");
  const threadId = readHeader(fixture).header.id;
  cpSync(fixture, folderOf(owner, threadId), { recursive: true });
  const thread = await owner.open(threadId);
  await rewind(owner, thread, "t2" as TurnId);
  const { sent, output } = await talk(owner, thread, "Again", 'text(load("names"))');
  expect([sent.includes("Count the lines"), sent.includes("Summary:")]).toEqual([true, false]);
  expect(output).toContain('["a","b"]');
  await rewind(owner, thread, "t1" as TurnId);
  const file = { threadId, scope: THREAD, path: "/project/a.txt" };
  expect(await owner.client.request("changes/read", file)).toMatchObject({ before: { text: "one\n" } });
  expect(readHeader(folderOf(owner, threadId)).header.version).toBe(2);
});

test("a long thread is rewound to a page that is no longer in memory, past its checkpoint", async () => {
  const first = await startMemoryOwner();
  const before = await first.newThread();
  const turns = [];
  for (const message of ["A", "B", "C", "D", "E", "F", "G"]) turns.push(await talk(first, before, message, MANY_CALLS));
  await first.server.close();
  const owner = await startMemoryOwner({}, first.folders);
  const thread = await owner.open(before.id);
  expect(said(thread)).not.toContain("D");
  await rewind(owner, thread, turns[3].id);
  expect(thread.state.earlier).not.toBeNull();
  while (thread.state.earlier !== null) await thread.projection.loadEarlier();
  expect([said(thread), thread.items("toolCall").length]).toEqual([["A", "B", "C"], 3 * 210]);
});

test("a kill at any record after the journal was replaced leaves a rewound thread that works", async () => {
  const { owner: first, thread: before, threadId, two } = await twoTurns();
  await rewind(first, before, two.id);
  await first.server.close();
  const journal = path.join(folderOf(first, threadId), "journal.jsonl");
  const lines = readFileSync(journal, "utf8").split(/(?<=\n)/);
  const replacedAt = lines.findIndex((line) => line.includes("still have later")) + 1;
  expect(lines.length).toBeGreaterThan(replacedAt);
  for (let end = replacedAt; end <= lines.length; end++) {
    writeFileSync(journal, lines.slice(0, end).join(""));
    const owner = await startMemoryOwner({}, first.folders);
    const thread = await owner.open(threadId);
    const cell = await thread.run('text(load("k"))');
    expect([said(thread), cell.text, cell.cellId]).toEqual([["Apple"], "1", "g2:1"]);
    await owner.server.close();
  }
});

const MOVES = ["say", "store", "write", "long", "compact", "byHand", "reload", "rewind", "rewind", "both"] as const;

/** What a rewind has to bring back, as the journal on disk gives it. */
async function conversationOf(owner: Owner, threadId: ThreadId) {
  const { entries, turns } = await readWhole(owner.client, threadId);
  const { history, values, seen, outputs } = await (
    await ThreadView.open(threadId, folderOf(owner, threadId))
  ).contents();
  const items = [...entries.values()].filter(({ item }) => item.type !== "notice");
  return structuredClone({ items, turns, messages: history.messages, told: history.told, values, seen, outputs });
}

test("after any run of turns, reloads and rewinds, a rewind gives the thread as it was before that message", async () => {
  const moves = fc.array(fc.tuple(fc.constantFrom(...MOVES), fc.nat()), { minLength: 12, maxLength: 16 });
  const property = fc.asyncProperty(moves, async (steps) => {
    let owner = await startMemoryOwner();
    let thread = await owner.newThread();
    const threadId = thread.id;
    await thread.run("1");
    const points: { turnId: TurnId; was: unknown; files: string[] }[] = [];
    for (const [n, [move, pick]] of steps.entries()) {
      const [was, files] = [await conversationOf(owner, threadId), readdirSync(owner.cwd)];
      if (move === "reload") {
        await owner.server.close();
        owner = await startMemoryOwner({}, owner.folders);
        thread = await owner.open(threadId);
      } else if (move === "byHand") {
        await thread.run(`store("k${pick % 2}", "${n}".repeat(5000))`);
      } else if (move === "compact") {
        if (was.messages.length === 0) continue;
        const { turn } = await owner.client.request("thread/compact/start", { threadId });
        (await owner.model.next()).say(`Summary ${n}`);
        await thread.until(() => thread.state.turns.get(turn.id)?.status !== "inProgress");
      } else if (move === "rewind" || move === "both") {
        const [point] = points.splice(pick % points.length);
        if (!point) continue;
        if (move === "both") await owner.client.request("changes/restore", { threadId, turnId: point.turnId });
        const branch = await rewind(owner, thread, point.turnId);
        assert.deepEqual(await conversationOf(owner, threadId), point.was);
        assert.deepEqual(await conversationOf(owner, branch.id), was);
        assert.deepEqual(readdirSync(owner.cwd), move === "both" ? point.files : files);
      } else {
        const source = {
          say: undefined,
          store: `store("k${pick % 2}", "${n}".repeat(5000)); text("line\\n".repeat(20_000))`,
          write: writing(`${n}.txt`, "text\n"),
          long: MANY_CALLS,
        }[move];
        points.push({ turnId: (await talk(owner, thread, `Message ${n}`, source)).id, was, files });
        assert.equal(readdirSync(owner.cwd).length, files.length + Number(move === "write"));
      }
    }
    await owner.server.close();
  });
  await fc.assert(property, { seed: 1, numRuns: 6, endOnFailure: true });
});

test("the note on files that still differ masks a secret in a name", async () => {
  const owner = await startMemoryOwner();
  writeFileSync(path.join(owner.cwd, ".env"), "API_KEY=Zq81hfKs02mvPqL7xw93\n");
  const thread = await owner.newThread();
  const { id } = await talk(owner, thread, "Apple", writing("data-Zq81hfKs02mvPqL7xw93", "a"));
  await rewind(owner, thread, id);
  expect((await talk(owner, thread, "Banana")).sent).toContain("data-[secret:API_KEY]");
});
