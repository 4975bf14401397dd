// Merging, hunks, restores and the redo stack.
import * as fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Review } from "../../src/changes/review.ts";
import { selectRows } from "../../src/changes/rows.ts";
import type { Versions } from "../../src/changes/versions.ts";
import { Ledger } from "../../src/journal/state/ledger.ts";
import { sha256 } from "../../src/os/digest.ts";
import type { ItemId } from "../../src/protocol/ids.ts";
import { scratchFolders } from "../support/owner.ts";
import { decideAtRandom } from "./random-decisions.ts";
import { openFolder, patch, update, withUnsavedFile } from "./support.ts";

const lines = (words: string) => `${words.replaceAll(" ", "\n")}\n`;

async function withFile(words = "1 2 3 4 5 6 7") {
  const folder = await openFolder({ a: lines(words) });
  const { owner, thread, at, ask, read, undo } = folder;
  const preview = (params = {}) => ask("changes/preview", { path: at("a"), ...params });
  const hunkAt = async (line: number, params = {}) => ({
    ...params,
    paths: [at("a")],
    hunk: (await preview(params)).hunks.find(({ after }) => after.start === line - 1).id,
  });
  return {
    ...folder,
    preview,
    hunkAt,
    words: () => read("a").trim().replaceAll("\n", " "),
    type: (from: string, to: string) => fs.writeFileSync(at("a"), read("a").replace(`${from}\n`, lines(to))),
    redo: (params = {}) => undo(params, "changes/redo"),
    /** A turn that replaces lines. Gives its id. */
    turn: async (...pairs: [string, string][]) => {
      const { outcome } = await thread.send("Edit");
      let request = await owner.model.next();
      for (const [from, to] of pairs) {
        request.exec(patch(update("a", from, to)));
        request = await owner.model.next();
      }
      request.say("Done");
      return (await outcome).id;
    },
  };
}

test("a restore keeps a line that the person added between two turns", async () => {
  const { turn, type, words, undo, preview } = await withFile();
  const turnId = await turn(["2", "two"]);
  type("two", "two mine");
  await turn(["6", "six"]);
  expect((await preview({ scope: { type: "since", turnId } })).before.text).toBe(lines("1 2 mine 3 4 5 6 7"));
  expect([(await undo({ turnId }, "changes/restore")).conflicts, words()]).toEqual([[], "1 2 mine 3 4 5 6 7"]);
});

test("a conflict's preview is exactly what force writes, and redo brings the person's line back", async () => {
  const { turn, type, words, read, undo, redo, preview } = await withFile();
  const turnId = await turn(["2", "two"]);
  type("two", "mine");
  type("4", "also");
  await turn(["6", "six"]);
  const shown = await preview({ scope: { type: "since", turnId } });
  expect([shown.conflict, shown.after.text]).toEqual([true, read("a")]);
  expect((await undo({ turnId }, "changes/restore")).conflicts).toEqual(["a"]);
  await undo({ turnId, force: true }, "changes/restore");
  expect([words(), read("a")]).toEqual(["1 2 3 also 5 6 7", shown.before.text]);
  await redo();
  expect(words()).toBe("1 mine 3 also 5 six 7");
});

test("asking twice to undo a file leaves its kept edit", async () => {
  const { turn, at, ask, words, undo } = await withFile();
  await turn(["2", "two"]);
  await ask("changes/keep");
  await turn(["6", "six"]);
  await Promise.all([undo({ paths: [at("a")] }), undo({ paths: [at("a")] })]);
  expect(words()).toBe("1 two 3 4 5 6 7");
});

test("an older edit that was undone by force does not come back with Undo All", async () => {
  const { thread, turn, words, review, undo } = await withFile();
  const turnId = await turn(["2", "two"]);
  await turn(["two", "TWO"], ["6", "six"]);
  expect((await undo({ scope: { type: "turn", turnId } })).conflicts).toEqual(["a"]);
  await undo({ scope: { type: "turn", turnId }, force: true });
  expect([words(), await review()]).toEqual(["1 2 3 4 5 six 7", ["a update pending"]]);
  expect([(await undo()).conflicts, words(), thread.state.changes.pendingFiles]).toEqual([[], "1 2 3 4 5 6 7", 0]);
});

test("text that the person closed without saving is never written", async () => {
  const { thread, editor, at, read, undo } = await withUnsavedFile();
  await thread.run(patch(update("a", "mine", "MINE")));
  editor.unsaved.delete(at("a"));
  expect([(await undo({ force: true })).conflicts, read("a")]).toEqual([[], "first\nlast\n"]);
});

test("keeping what a restore would have undone accepts no earlier edit", async () => {
  const { turn, at, ask, words, review, undo } = await withFile();
  await turn(["2", "two"]);
  const turnId = await turn(["6", "six"]);
  await ask("changes/keep", { scope: { type: "since", turnId }, paths: [at("a")] });
  expect(await review()).toEqual(["a update pending"]);
  await undo();
  expect(words()).toBe("1 2 3 4 5 six 7");
});

test("a file that was made and deleted has no row, and one that was moved twice has two", async () => {
  const { thread, at, ask, review } = await openFolder({ a: "1\n" });
  for (const each of ["*** Add File: x\n+1", "*** Delete File: x"]) await thread.run(patch(each));
  expect([await review(), thread.state.changes.pendingFiles]).toEqual([[], 0]);
  for (const [from, to] of ["ab", "bc"]) await thread.run(patch(`*** Update File: ${from}\n*** Move to: ${to}\n 1`));
  expect((await ask("changes/list")).files).toMatchObject([
    { path: at("a"), partner: at("c") },
    { path: at("c"), partner: at("a") },
  ]);
});

test("hunks are kept and undone one at a time, across turns and a reload", async () => {
  const first = await withFile();
  const turnId = await first.turn(["2", "two"], ["4", "four"]);
  await first.turn(["four", "FOUR"], ["6", "six"]);
  await first.ask("changes/keep", await first.hunkAt(2));
  await first.undo(await first.hunkAt(4));
  expect(first.words()).toBe("1 two 3 4 5 six 7");

  const { at, ask, undo, review, thread } = await first.reload();
  expect((await ask("changes/preview", { path: at("a") })).hunks).toMatchObject([{ after: { start: 5, end: 6 } }]);
  await undo();
  expect([first.words(), await review(), thread.state.changes.pendingFiles]).toEqual([
    "1 two 3 4 5 6 7",
    ["a update kept"],
    0,
  ]);
  expect([(await undo({ turnId }, "changes/restore")).conflicts, first.words()]).toEqual([[], "1 2 3 4 5 6 7"]);
});

test("a restore to a later turn leaves the earlier one's part of a split file in the review", async () => {
  const { turn, ask, hunkAt, words, undo, redo } = await withFile();
  await turn(["2", "two"]);
  const turnId = await turn(["two", "TWO"], ["6", "six"]);
  await ask("changes/keep", await hunkAt(6));
  await undo({ turnId }, "changes/restore");
  expect(words()).toBe("1 two 3 4 5 6 7");
  await undo();
  expect(words()).toBe("1 2 3 4 5 6 7");
  await redo();
  await redo();
  await undo();
  expect(words()).toBe("1 2 3 4 5 six 7");
});

test("a hunk that has changed since it was shown is refused", async () => {
  const { turn, type, hunkAt, words, undo } = await withFile();
  await turn(["2", "two"]);
  const shown = await hunkAt(2);
  type("two", "mine");
  await expect(undo(shown)).rejects.toThrow(/changed since that hunk was shown/);
  expect(words()).toBe("1 mine 3 4 5 6 7");
});

test("deciding one hunk does not make the person's edit in another the agent's", async () => {
  const { turn, type, ask, hunkAt, preview, words, undo } = await withFile();
  await turn(["2", "two"], ["4", "four"], ["6", "six"]);
  type("four", "mine");
  await ask("changes/keep", await hunkAt(2));
  expect((await preview()).hunks.map(({ conflict }) => conflict)).toEqual([true, false]);
  expect((await undo()).conflicts).toEqual(["a"]);
  await ask("changes/keep", await hunkAt(4));
  expect([(await undo()).conflicts, words()]).toEqual([[], "1 two 3 mine 5 6 7"]);
});

test("a hunk of unsaved text is undone in the editor", async () => {
  const { thread, editor, at, ask, read, shown, undo } = await withUnsavedFile();
  editor.unsaved.set(at("a"), lines("mine 1 2 3"));
  await thread.run(patch(`${update("a", "1", "one")}\n@@\n-3\n+three`));
  const { hunks } = await ask("changes/preview", { path: at("a") });
  await undo({ paths: [at("a")], hunk: hunks[1].id });
  expect([shown(), read("a")]).toEqual([lines("mine one 2 3"), "first\nlast\n"]);
});

test("redo is a stack that survives a reload, and merges too", async () => {
  const first = await withFile();
  await first.turn(["2", "two"], ["6", "six"]);
  await first.undo(await first.hunkAt(2));
  await first.undo();
  first.type("4", "mine");

  const { thread, undo, review } = await first.reload();
  expect(thread.state.changes.redoable).toBe(2);
  await undo({}, "changes/redo");
  expect(first.words()).toBe("1 2 3 mine 5 six 7");
  await undo({}, "changes/redo");
  expect([first.words(), await review()]).toEqual(["1 two 3 mine 5 six 7", ["a update pending"]]);
  await expect(undo({}, "changes/redo")).rejects.toThrow(/no such undo/);
});

test("a change that was redone after a later edit is still the agent's", async () => {
  const { turn, words, undo, redo } = await withFile();
  await turn(["2", "two"]);
  await undo();
  await turn(["6", "six"]);
  await redo();
  expect([words(), (await undo()).conflicts, words()]).toEqual(["1 two 3 4 5 six 7", [], "1 2 3 4 5 6 7"]);
});

test("a redo that conflicts waits on the stack until it is forced or dropped", async () => {
  const { thread, turn, type, words, preview, undo, redo } = await withFile();
  await turn(["2", "two"]);
  const { undoId } = await undo();
  type("2", "mine");
  expect(await redo()).toEqual({ undoId, done: [], conflicts: ["a"] });
  expect((await preview({ undoId })).before.text).toBe(lines("1 two 3 4 5 6 7"));
  await redo({ drop: true });
  expect([words(), thread.state.changes.redoable]).toEqual(["1 mine 3 4 5 6 7", 0]);
});

test("a binary file that changed again, a new file that changed, and a name that is taken are conflicts", async () => {
  const { thread, at, tree, undo } = await openFolder({ binary: Buffer.from([0, 1]), gone: "1\n" });
  await thread.run(patch("*** Delete File: binary", "*** Add File: new\n+1", "*** Delete File: gone"));
  await thread.run(patch("*** Add File: binary\n+text"));
  for (const name of ["binary", "new", "gone"]) fs.appendFileSync(at(name), "mine\n");
  const before = tree();
  expect([(await undo()).conflicts, tree()]).toEqual([["binary", "gone", "new"], before]);
});

test("a file in another encoding merges with no editor", async () => {
  const { thread, at, undo } = await openFolder({ a: lines("1 2 3") });
  await thread.run(patch(update("a", "1", "one")));
  fs.writeFileSync(at("a"), lines("one 2 café"), "latin1");
  await undo();
  expect(fs.readFileSync(at("a"), "latin1")).toBe(lines("1 2 café"));
});

test("the edit in a version 1 thread is redone, reviewed and undone", async () => {
  const folders = scratchFolders();
  const fixture = path.join(import.meta.dirname, "../journal/version-1");
  const journal = fs.readFileSync(path.join(fixture, "journal.jsonl"), "utf8").replaceAll("/project", folders.cwd);
  const records = journal
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const folder = path.join(folders.home, "threads", records[0].id);
  fs.cpSync(fixture, folder, { recursive: true });
  fs.writeFileSync(path.join(folder, "journal.jsonl"), journal);
  const [{ before, after }] = records.find(({ type }) => type === "editBegun").files;
  const original = fs.readFileSync(path.join(fixture, "blobs", before.hash), "utf8");
  const { at, read, review, undo } = await openFolder({ "a.txt": original }, { folders, threadId: records[0].id });

  await undo({}, "changes/redo");
  expect([sha256(read("a.txt")), await review()]).toEqual([after.hash, ["a.txt update kept"]]);
  fs.appendFileSync(at("a.txt"), "mine\n");
  await undo({ kept: true });
  expect(read("a.txt")).toBe(`${original}mine\n`);
});

test("after any decisions about one file, undoing everything leaves just the person's changes", async () => {
  expect(await decideAtRandom(20, 1)).toBeGreaterThan(5);
});

test("an unattributed change has a row when the file's own changes add up to nothing, and goes only if named", async () => {
  const ledger = new Ledger();
  const version = (hash: string) =>
    hash ? ({ type: "file", hash, mode: 0o644 } as const) : ({ type: "absent" } as const);
  const change = (id: string, ...changes: [path: string, before: string, after: string, partner?: string][]) => {
    const files = changes.map(([file, before, after, partner]) => ({
      path: file,
      before: version(before),
      after: version(after),
      partner,
      folders: [],
    }));
    const step = { id: id as ItemId, unattributed: id === "theirs", origins: [], heads: {}, files, notCovered: [] };
    ledger.apply({ type: "commandStep", ...step });
  };
  change("first", ["/a", "1", "", "/b"], ["/b", "", "1", "/a"]);
  change("second", ["/b", "1", "", "/c"], ["/c", "", "1", "/b"]);
  change("theirs", ["/b", "", "2"]);

  const scope = { type: "thread" } as const;
  const { files } = await new Review(ledger, { missing: async () => new Set() } as unknown as Versions).list(scope, []);
  expect(ledger.state.pendingFiles).toBe(3);
  expect(files).toMatchObject([
    { path: "/a", partner: "/c" },
    { path: "/b", status: "pending", unattributed: true, partner: null },
    { path: "/c", partner: "/a" },
  ]);
  const selected = (paths?: string[]) =>
    new Set([...selectRows(ledger, { scope, paths }).values()].flat().map(({ id }) => id));
  const own = new Set(["first", "second"]);
  expect([selected(["/b"]), selected(["/a"]), selected()]).toEqual([new Set(["theirs"]), own, own]);
});
