import * as fs from "node:fs";
import { expect, test } from "vitest";
import { undoRandomEdits } from "./random-edits.ts";
import { openFolder, patch, update } from "./support.ts";

test("in a plain folder, an edit, an add, a delete and a move are undone byte for byte after a reload", async () => {
  const first = await openFolder({
    edit: "\ufeffa\r\nb",
    gone: Buffer.from([0, 255]),
    "bin/run": "old\n",
    real: "x\n",
  });
  fs.chmodSync(first.at("bin/run"), 0o750);
  fs.symlinkSync("real", first.at("link"));
  fs.symlinkSync("real", first.at("door"));
  const original = first.tree();
  const cell = await first.thread.run(
    patch(
      update("edit", "a", "A"),
      update("door", "x", "y"),
      "*** Add File: new/deep/file\n+text",
      "*** Delete File: gone\n*** Delete File: link",
      "*** Update File: bin/run\n*** Move to: moved/run\n-old\n+new",
    ),
  );
  expect(cell.text).toMatch(/^Success.*\nM edit\nM door\nA new\/deep\/file\nD gone\nD link\nM moved\/run\n$/);
  expect(first.tree()).toMatchObject({ "moved/run": "100750 new\n", door: "link real" });
  expect(first.thread.state.changes.pendingFiles).toBe(7);

  const second = await first.reload();
  expect(await second.ask("changes/read", { path: second.at("real") })).toEqual({
    before: { type: "text", text: "x\n" },
    after: { type: "text", text: "y\n" },
  });
  expect((await second.undo()).conflicts).toEqual([]);
  expect(second.tree()).toEqual(original);
  expect(second.thread.state.changes.pendingFiles).toBe(0);
});

test("undo leaves the person's own work alone, and what a forced one overwrote can be had back", async () => {
  const { thread, at, read, review, undo } = await openFolder({ "a.txt": "a\n", "b.txt": "b\n" });
  await thread.run(patch(update("a.txt", "a", "A"), update("b.txt", "b", "B")));
  fs.writeFileSync(at("notes.txt"), "mine");
  fs.writeFileSync(at("b.txt"), "B, mine\n");
  expect(await review()).toEqual(["a.txt update pending", "b.txt update pending stale"]);
  expect(await undo()).toMatchObject({ done: ["a.txt"], conflicts: ["b.txt"] });
  expect(["a.txt", "b.txt", "notes.txt"].map(read)).toEqual(["a\n", "B, mine\n", "mine"]);

  const { undoId } = await undo({ force: true });
  expect(read("b.txt")).toBe("b\n");
  await undo({ undoId }, "changes/redo");
  expect([read("b.txt"), await review()]).toEqual(["B, mine\n", ["a.txt update undone", "b.txt update pending stale"]]);
});

test("a change to the same line between two edits is a conflict too, and so is half of a move", async () => {
  const { thread, at, read, undo } = await openFolder({ a: "1\n", from: "1\n" });
  await thread.run(patch(update("a", "1", "2"), "*** Update File: from\n*** Move to: to\n 1"));
  fs.writeFileSync(at("a"), "2 mine\n");
  fs.writeFileSync(at("from"), "mine");
  const { cellId } = await thread.run(patch(update("a", "2 mine", "3")));
  expect(await undo()).toEqual({ undoId: null, done: [], conflicts: ["a", "from", "to"] });
  await undo({ scope: { type: "cell", cellId } });
  expect(["a", "to"].map(read)).toEqual(["2 mine\n", "1\n"]);
});

test("undo does not follow a link that has taken a folder's place, even by force", async () => {
  const { thread, at, read, undo } = await openFolder({ "sub/a": "1\n", "../other/a": "2\n" });
  await thread.run(patch(update("sub/a", "1", "2")));
  fs.rmSync(at("sub"), { recursive: true });
  fs.symlinkSync("../other", at("sub"));
  expect([(await undo({ force: true })).conflicts, read("../other/a")]).toEqual([["sub/a"], "2\n"]);
});

test("a file that has taken a folder's place is a conflict for what was in it, and for nothing else", async () => {
  const { thread, at, read, undo } = await openFolder({ "sub/deep/a": "1\n", b: "1\n" });
  await thread.run(patch("*** Delete File: sub/deep/a", update("b", "1", "2")));
  fs.rmSync(at("sub"), { recursive: true });
  fs.writeFileSync(at("sub"), "mine");
  expect(await undo({ force: true })).toMatchObject({ done: ["b"], conflicts: ["sub/deep/a"] });
  expect(["sub", "b"].map(read)).toEqual(["mine", "1\n"]);
});

test("one review lists 40 files with no question; two are left out, and the model learns which", async () => {
  const names = Array.from({ length: 40 }, (_, n) => `f${n + 10}`);
  const { thread, at, read, ask, review, undo, told } = await openFolder(
    Object.fromEntries(names.map((n) => [n, "x\n"])),
  );
  const patches = JSON.stringify(names.map((name) => patch(update(name, "x", "y"))));
  const { cellId } = await thread.run(`await Promise.all(${patches}.map((each) => tools.apply_patch(each)))`);
  const scope = { type: "cell", cellId } as const;
  expect(await review(scope)).toEqual(names.map((name) => `${name} update pending`));
  await undo({ scope, paths: [at("f12"), at("f40")] });
  await ask("changes/keep", { scope });
  expect(names.filter((name) => read(name) !== "y\n")).toEqual(["f12", "f40"]);
  expect((await undo()).done).toEqual([]);
  expect(await told()).toMatch(/undid your changes[^<]*: \\"f12\\", \\"f40\\"\./);
});

test("parallel edits to one file, from two threads, lose no update", async () => {
  const lines = (letter: string) => Array.from({ length: 60 }, (_, n) => `${letter}${n}.\n`).join("");
  const { owner, thread, read } = await openFolder({ a: lines("x") });
  const other = await owner.newThread();
  const each = (call: string) => `await Promise.all(Array.from({ length: 30 }, (_, n) => ${call}))`;
  await Promise.all([
    thread.run(each("tools.edit_file({ path: 'a', old_string: `x${n}.`, new_string: `y${n}.` })")),
    other.run(each(`tools.apply_patch(\`${patch(update("./a", "x${n + 30}.", "y${n + 30}."))}\`)`)),
  ]);
  expect(read("a")).toBe(lines("y"));
});

const move = (from: string, to: string) => patch(`*** Update File: ${from}\n*** Move to: ${to}\n 1`);

test("a move is not redone by half", async () => {
  const { thread, at, read, undo } = await openFolder({ a: "1\n" });
  await thread.run(move("a", "b"));
  await thread.run(move("b", "c"));
  const { undoId } = await undo();
  fs.writeFileSync(at("c"), "mine");
  expect(await undo({ undoId }, "changes/redo")).toMatchObject({ done: [], conflicts: ["a", "b", "c"] });
  expect(["a", "c"].map(read)).toEqual(["1\n", "mine"]);
});

test("undoing a kept move does not take a later edit for its other half", async () => {
  const { thread, at, read, ask, undo } = await openFolder({ a: "1\n" });
  await thread.run(move("a", "b"));
  await ask("changes/keep");
  await thread.run(patch("*** Add File: a\n+later"));
  expect(await undo({ paths: [at("b")], kept: true })).toMatchObject({ done: [], conflicts: ["a", "b"] });
  expect(["a", "b"].map(read)).toEqual(["later\n", "1\n"]);
  await undo({ paths: [at("b")], kept: true, force: true });
  expect([read("a"), fs.existsSync(at("b"))]).toEqual(["1\n", false]);
});

test("the model is not told that a change is back which the person had taken out by hand", async () => {
  const { thread, at, undo, told } = await openFolder({ a: "1\n", b: "1\n" });
  await thread.run(patch(update("a", "1", "2"), update("b", "1", "2")));
  fs.writeFileSync(at("a"), "1\n");
  await undo({ undoId: (await undo()).undoId }, "changes/redo");
  expect(await told()).toMatch(/are there again: \\"b\\"\./);
});

test("undoing a deletion does not bring back a file whose making was undone", async () => {
  const { thread, tree, undo } = await openFolder({});
  const { cellId } = await thread.run(patch("*** Add File: scratch\n+1"));
  await thread.run(patch("*** Delete File: scratch"));
  expect((await undo({ scope: { type: "cell", cellId } })).conflicts).toEqual([]);
  expect([(await undo()).conflicts, tree()]).toEqual([[], {}]);
});

test("a kept change is undone only on request, and a redo brings it back as kept", async () => {
  const { thread, at, ask, review, undo } = await openFolder({ a: "1\n", other: "1\n" });
  await thread.run(patch("*** Update File: a\n*** Move to: b\n 1", update("other", "1", "2")));
  await ask("changes/keep", { paths: [at("b")] });
  const decided = ["a delete kept", "b add kept", "other update pending"];
  expect([await review(), (await undo({ paths: [at("b")] })).done]).toEqual([decided, []]);
  const { undoId, done } = await undo({ paths: [at("b")], kept: true });
  await undo({ undoId }, "changes/redo");
  expect([done, await review()]).toEqual([["a", "b"], decided]);
});

test("any sequence of edits, then undo, gives the original bytes, and redo gives the edited ones", async () => {
  expect(await undoRandomEdits(15)).toBeGreaterThan(5);
});
