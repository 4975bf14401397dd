// A write that was made from an old read, across cells, direct calls, reloads and forks.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { EDITS_ASK } from "../support/memory-owner.ts";
import { openFolder, patch } from "./support.ts";

const TEXT = "one\ntwo\nthree\n";
const READ = 'await tools.read_file({ path: "a" })';
const STORE = `store("old", ${READ})`;
const STALE = 'load("old").replace("one", "ONE")';
const write = (content: string) => `await tools.write_file({ path: "a", content: ${content} })`;
const EDIT = 'await tools.edit_file({ path: "a", old_string: "three", new_string: "three\\nedited" })';

type Folder = Awaited<ReturnType<typeof openFolder>>;
/** A cell's source, or something that the person does. */
type Step = string | ((folder: Folder) => unknown);

const append: Step = ({ at }) => fs.appendFileSync(at("a"), "mine\n");
const reload: Step = (folder) => folder.reload();
const undo: Step = (folder) => folder.undo();
async function compact({ ask, owner }: Folder) {
  await ask("thread/compact/start");
  (await owner.model.next()).say("A summary.");
}

/** Every step but the last must succeed. Gives the last one's error, and the file before and after it. */
async function play(steps: readonly Step[]) {
  let folder = await openFolder({ a: TEXT });
  for (const step of steps.slice(0, -1)) {
    if (typeof step === "string") assert.equal((await folder.thread.run(step)).error, null);
    else if (step === reload) folder = await folder.reload();
    else await step(folder);
  }
  const before = folder.read("a");
  const { error } = await folder.thread.run(steps.at(-1) as string);
  return { ...folder, error, before, after: folder.read("a") };
}

test.for<[string, Step[]]>([
  ["the person's line", [STORE, append, write(STALE)]],
  ["the person's line, after a reload", [STORE, append, reload, write(STALE)]],
  ["the person's line, after a compaction", [STORE, (folder) => folder.told(), append, compact, write(STALE)]],
  ["a line that another cell has read", [STORE, append, READ, write(STALE)]],
  ["a line that another cell read before a reload", [STORE, append, READ, reload, write(STALE)]],
  ["a line that another cell read after a reload", [STORE, reload, append, READ, write(STALE)]],
  ["a line that its own cell has read only for show", [STORE, append, `${READ}; ${write(STALE)}`]],
  ["a line that a cell read and never printed", [READ, append, READ, write('"ONE\\ntwo\\nthree\\n"')]],
  ["a line that a good write kept", [STORE, append, write(`${READ} + "good\\n"`), write(`${STALE} + "good\\n"`)]],
  ["a line added after its own write", [STORE, write(STALE), append, write(STALE)]],
  ["a line added to a file that it only wrote", [write('"1\\n"'), append, write('"2\\n"')]],
  ["a line that its own edit passed over", [READ, append, EDIT, write('"ONE\\ntwo\\nthree\\nedited\\n"')]],
  ["a line outside a range", [STORE, append, 'await tools.read_file({ path: "a", end_line: 1 })', write(STALE)]],
  ["a line added after a range", ['await tools.read_file({ path: "a", end_line: 1 })', append, write('"1"')]],
  ["a line read with numbers", [READ, append, 'await tools.read_file({ path: "a", line_numbers: true })', write('""')]],
  ["a line added to a file that it only edited", [EDIT, append, write('"1\\n"')]],
  ["a line that came before its edit, by a revert", [STORE, append, EDIT, write('load("old")')]],
  ["a line that came after its edit, by a revert", [STORE, EDIT, append, write('load("old")')]],
  ["a line that came between its edits, by a revert", [STORE, EDIT, append, EDIT, write('load("old")')]],
  ["its own edit", [STORE, EDIT, write(STALE)]],
  ["its own edit, after a reload and a read", [STORE, EDIT, reload, READ, write(STALE)]],
  ["another cell's write", [STORE, write(`${READ} + "good\\n"`), write(STALE)]],
  ["an undo", [STORE, write(STALE), undo, write(`${STALE} + "more"`)]],
  ["a new file of the same name", [STORE, patch("*** Delete File: a"), append, write(STALE)]],
  ["a line, by Add File", [READ, append, patch("*** Add File: a\n+ONE")]],
  ["a line, by Delete File", [READ, append, patch("*** Delete File: a")]],
  [
    "a line, by a move onto it",
    [READ, append, patch("*** Add File: b\n+1"), patch("*** Update File: b\n*** Move to: a\n-1\n+2")],
  ],
  [
    "a line that moved with its file",
    [
      STORE,
      append,
      patch("*** Update File: a\n*** Move to: b\n-two\n+2"),
      patch("*** Update File: b\n*** Move to: a\n-2\n+two"),
      write(STALE),
    ],
  ],
])("a write is refused if it would lose %s, and one from a new read is not", async ([, steps]) => {
  const { error, before, after, thread, read } = await play(steps);
  expect([error, after]).toEqual([expect.stringMatching(/Cannot change a: .*(Read|Start from)/), before]);

  const again = await thread.run(write(`${READ} + "fresh\\n"`));
  expect([again.error, read("a")]).toEqual([null, `${before}fresh\n`]);
});

test.for<[string, Step[]]>([
  ["over a file that was never read", [append, write('"new"')]],
  ["twice", [write('"1"'), reload, write('"new"')]],
  ["twice from one stored text", [STORE, write(STALE), write('load("old") + "new"')]],
  ["after editing what it wrote", [write('"three"'), EDIT, write('"new"')]],
  ["after a read, an edit and a read", [READ, EDIT, READ, write('"one\\ntwo\\nthree\\nnew"')]],
  ["a text that has its own edit", [STORE, EDIT, write('"one\\ntwo\\nthree\\nedited\\nnew"')]],
  ["another text altogether after its own edit", [STORE, EDIT, write('"new"')]],
  ["another text altogether after a new read", [READ, append, READ, write('"new"')]],
  ["a text that was stored anew", [STORE, append, STORE, write('load("old") + "new"')]],
  ["without a line that it has just read", [READ, append, write(`(${READ}).replace("mine", "new")`)]],
  ["a backup over its own work", [`${STORE}; ${write('"broken"')}`, write('load("old") + "new"')]],
  [
    "after only line endings changed",
    [READ, ({ at }) => fs.writeFileSync(at("a"), TEXT.replaceAll("\n", "\r\n")), write('"new"')],
  ],
])("a thread can write %s", async ([, steps]) => {
  expect(await play(steps)).toMatchObject({ error: null, after: expect.stringContaining("new") });
});

test.for<[string, Step[]]>([
  ["in one cell, again and again", [`const old = ${READ}; for (const _ of [1, 2]) { ${EDIT}; ${write("old")} }`]],
  ["from the store, after a reload", [STORE, EDIT, EDIT, reload, write('load("old")')]],
  ["from memory", [READ, EDIT, write(JSON.stringify(TEXT))]],
])("a thread can put back the text from before its own edits %s", async ([, steps]) => {
  expect(await play(steps)).toMatchObject({ error: null, after: TEXT });
});

test("a cell that has read a line, and is told that it drops it, can insist", async () => {
  const drop = write(`(${READ}).replace("mine\\n", "")`);
  const { error, thread, read } = await play([STORE, append, drop]);
  expect([error, (await thread.run(drop)).error, read("a")]).toEqual([
    expect.stringContaining("call again"),
    null,
    TEXT,
  ]);
});

test("a direct call is refused before anyone is asked, and Guardian's read does not count as the model's", async () => {
  const settings = { ...EDITS_ASK, toolMode: "direct", "approvals.reviewer": "guardian" };
  const folder = await openFolder({ a: TEXT }, { settings });
  const { model } = folder.owner as any;
  await folder.thread.send("Go");
  (await model.next()).call("read_file", { path: "a" });
  (await model.next()).call("write_file", { path: "b", content: "" });
  append(folder);
  (await model.next()).call("read_file", { path: "a" });
  const guardian = await model.next();
  expect(guardian.lastOutput).toContain("mine");
  guardian.say(JSON.stringify({ outcome: "allow", rationale: "Fine." }));

  (await model.next()).call("write_file", { path: "a", content: "new" });

  expect((await model.next()).lastOutput).toContain("changed since you last read");
});

test("a fork knows what its source had read", async () => {
  const { owner, ask, at, thread } = await openFolder({ a: TEXT });
  await thread.run(STORE);
  const fork = await owner.open((await ask("thread/fork")).thread.id);
  fs.appendFileSync(at("a"), "mine\n");
  expect((await fork.run(write(STALE))).error).toContain("changed since you last read");
});

test("the journal has one short record for a file however often it is read, and none of its text", async () => {
  const { owner, thread } = await openFolder({ a: "private\n".repeat(1000) });
  for (const _ of [1, 2]) await thread.run(`${READ}; ${READ}`);
  const journal = fs.readFileSync(path.join(owner.home, "threads", thread.id, "journal.jsonl"), "utf8");
  const records = journal.split("\n").filter((line) => line.startsWith('{"type":"seen"'));
  expect(records.map((line) => JSON.parse(line).file)).toEqual([
    { digest: expect.stringMatching(/^\w{16}$/), read: "whole" },
  ]);
});

test("no order of reads, stores, edits and stale writes loses a line of the person's", async () => {
  const { thread, at, read } = await openFolder({});
  const moves = fc.array(fc.constantFrom("person", "store", "read", "edit", "stale", "fresh"), { minLength: 6 });
  let serial = 0;
  const property = fc.asyncProperty(moves, async (steps) => {
    const file = `file${serial++}`;
    const readIt = `await tools.read_file({ path: "${file}" })`;
    const added: string[] = [];
    fs.writeFileSync(at(file), TEXT);
    for (const step of ["store", ...steps] as const) {
      const line = `${step}-${serial++}`;
      if (step === "person") fs.appendFileSync(at(file), `${added[added.push(line) - 1]}\n`);
      else if (step === "store" || step === "read")
        await thread.run(step === "read" ? readIt : `store("old", ${readIt})`);
      else if (step === "edit") await thread.run(patch(`*** Update File: ${file}\n one\n+${line}`));
      else {
        const base = step === "stale" ? 'load("old")' : readIt;
        const { error } = await thread.run(
          `await tools.write_file({ path: "${file}", content: ${base} + "${line}\\n" })`,
        );
        assert.ok(step === "stale" || error === null, error ?? "");
      }
    }
    expect(read(file).split("\n")).toEqual(expect.arrayContaining(added));
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});
