import * as fs from "node:fs";
import type { Decision } from "../../src/protocol/app/approvals.ts";
import { expect, test } from "vitest";
import { abortable } from "../../src/base/abortable.ts";
import { UnsavedEdits } from "../../src/changes/unsaved-edits.ts";
import { fakeEditor, openFolder, patch, update } from "./support.ts";

async function withUnsavedFile() {
  const { editor, buffers } = fakeEditor();
  const folder = await openFolder(
    { a: "first\nlast\n", latin: Buffer.from("café\ntea\n", "latin1") },
    { ports: { buffers } },
  );
  editor.unsaved.set(folder.at("a"), "mine\nlast\n");
  /** Runs a cell, and answers its one question. */
  async function runAnswering(source: string, decision: Decision) {
    const running = folder.thread.run(source);
    const question = await folder.thread.nextApproval();
    await question.answer(decision);
    return { ...(await running), action: question.action };
  }
  return { ...folder, editor, runAnswering, shown: () => editor.unsaved.get(folder.at("a")) };
}
const CAT = 'text((await tools.exec_command({ cmd: "cat a" })).output);';

test("a cell sees unsaved text, and its edit and the undo keep the person's change unsaved", async () => {
  const { thread, read, shown, undo } = await withUnsavedFile();
  const { text } = await thread.run(
    'text([await tools.read_file({ path: "a" }), await tools.search({ pattern: "mine|first" })])',
  );
  expect(JSON.parse(text)).toEqual(["mine\nlast\n", [{ path: "a", line: 1, text: "mine" }]]);
  await thread.run(patch(update("a", "last", "LAST")));
  expect([shown(), read("a")]).toEqual(["mine\nLAST\n", "first\nlast\n"]);
  await undo();
  expect([shown(), read("a")]).toEqual(["mine\nlast\n", "first\nlast\n"]);
});

test("after save and run, and a reload, undo still leaves the person's change", async () => {
  const first = await withUnsavedFile();
  expect((await first.thread.run(CAT)).text).toBe("first\nlast\n");
  await first.thread.run(patch(update("a", "last", "LAST")));
  const { text, action } = await first.runAnswering(`await Promise.all([1, 2].map(async () => { ${CAT} }))`, "accept");
  expect([text, action]).toEqual(["mine\nLAST\n\nmine\nLAST\n", { kind: "save", paths: [first.at("a")] }]);
  const second = await first.reload();
  expect([await second.review(), (await second.undo()).done]).toEqual([["a update pending"], ["a"]]);
  expect(second.read("a")).toBe("mine\nlast\n");
});

test("formatting by save and run is no conflict, but what the person typed before it is", async () => {
  const { thread, editor, at, read, review, undo, runAnswering } = await withUnsavedFile();
  editor.onSave = (text) => text.replaceAll("\n", ";\n");
  await thread.run(patch(update("a", "last", "LAST")));
  expect([(await runAnswering(CAT, "accept")).text, await review()]).toEqual(["mine;\nLAST;\n", ["a update pending"]]);
  expect([(await undo()).done, read("a")]).toEqual([["a"], "mine\nlast\n"]);

  editor.unsaved.set(at("a"), "again\nlast\n");
  await thread.run(patch(update("a", "last", "LAST")));
  editor.unsaved.set(at("a"), "typed since\nLAST\n");
  await runAnswering(CAT, "accept");
  expect((await undo()).conflicts).toEqual(["a"]);
});

test("formatting by the person's own save is no conflict, unless the file had changed before it", async () => {
  const { thread, editor, at, read, undo } = await withUnsavedFile();
  editor.onSave = (text) => text.replaceAll("\n", ";\n");
  for (const name of ["saved", "changed"]) fs.writeFileSync(at(name), "old\n");
  await thread.run(patch(update("a", "last", "LAST"), update("saved", "old", "new"), update("changed", "old", "new")));
  fs.writeFileSync(at("changed"), "mine\n");
  for (const name of ["a", "saved", "changed"]) editor.formatAndSave(at(name));
  expect(await undo()).toMatchObject({ done: ["a", "saved"], conflicts: ["changed"] });
  expect(["a", "saved", "changed"].map(read)).toEqual(["mine\nlast\n", "old\n", "mine;\n"]);
});

test("a declined save is offered once, and the model is told", async () => {
  const { thread, told, runAnswering } = await withUnsavedFile();
  await thread.run(patch(update("a", "last", "LAST")));
  expect((await runAnswering(CAT + CAT, "decline")).text).toBe("first\nlast\n\nfirst\nlast\n");
  expect(await told()).toContain("chose not to save");
});

test("a command that waited on the question of one that was stopped asks for itself", async () => {
  const { thread, ask } = await withUnsavedFile();
  await thread.run(patch(update("a", "last", "LAST")));
  const stopped = await thread.start(CAT);
  await thread.nextApproval();
  const waiting = await thread.start(CAT);
  await thread.until(() => thread.items("commandExecution").length === 2);

  await ask("cell/terminate", { cellId: stopped });
  await thread.until(() => thread.state.approvals.values().some(({ cellId }) => cellId === waiting));
  await (await thread.nextApproval()).answer("accept");

  expect((await thread.ended(waiting))?.output).toEqual([{ type: "text", text: "mine\nLAST\n" }]);
  expect(thread.items("commandExecution").map(({ status }) => status)).toEqual(["declined", "completed"]);
});

test.for([{ "approvals.policy": "never" }, { "approvals.reviewer": "guardian" }] as const)(
  "the person is the one who is asked to save, also with %o",
  async (settings) => {
    const { owner, thread, runAnswering } = await withUnsavedFile();
    owner.configure(settings);
    await thread.run(patch(update("a", "last", "LAST")));
    expect((await runAnswering(CAT, "accept")).text).toBe("mine\nLAST\n");
  },
);

test("unsaved changes are never deleted, moved, or replaced unread", async () => {
  const { thread, editor, at, shown } = await withUnsavedFile();
  const write = 'await tools.write_file({ path: "a", content: "new" })';
  for (const source of [patch("*** Delete File: a"), patch("*** Update File: a\n*** Move to: b\n last"), write])
    expect((await thread.run(source)).error).toMatch(/unsaved changes/);
  await thread.run('await tools.read_file({ path: "a" })');
  editor.unsaved.set(at("a"), "typed since");
  expect((await thread.run(write)).error).toMatch(/unsaved changes/);
  await thread.run(`await tools.read_file({ path: "a" }); ${write}`);
  expect(shown()).toBe("new");
});

test("a new file that the person is typing in is removed only by force, and redo brings their text back", async () => {
  const { thread, editor, at, read, undo } = await withUnsavedFile();
  await thread.run(patch("*** Add File: b\n+new"));
  editor.unsaved.set(at("b"), "new\nmine\n");
  expect((await undo()).conflicts).toEqual(["b"]);
  const { undoId } = await undo({ force: true });
  expect(fs.existsSync(at("b"))).toBe(false);
  await undo({ undoId }, "changes/redo");
  expect(read("b")).toBe("new\nmine\n");
});

test("a file in another encoding keeps it, and text that it cannot hold is refused", async () => {
  const { thread, at } = await withUnsavedFile();
  expect((await thread.run('text(await tools.read_file({ path: "latin" }))')).text).toBe("café\ntea\n");
  await thread.run(patch(update("latin", "tea", "thé")));
  expect((await thread.run(patch(update("latin", "thé", "茶")))).error).toMatch(/cannot hold/);
  expect(fs.readFileSync(at("latin"), "latin1")).toBe("café\nthé\n");
});
