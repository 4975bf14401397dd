import * as fs from "node:fs";
import { expect, test } from "vitest";
import { patch, update, withUnsavedFile } from "./support.ts";

test("a save that formats other lines is no conflict, and its formatting stays", async () => {
  const { thread, editor, at, read, undo } = await withUnsavedFile();
  editor.onSave = (text) => text.replace("mine", "mine;");
  await thread.run(patch(update("a", "last", "LAST")));
  await editor.save(at("a"), "mine\nLAST\n");
  expect([await undo(), read("a")]).toMatchObject([{ done: ["a"], conflicts: [] }, "mine;\nlast\n"]);
});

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

test("an edit that meets a keystroke is computed again, and fails only if its own text is gone", async () => {
  const { thread, editor, at, shown, undo } = await withUnsavedFile();
  const typeDuringNextEdit = (text: string) => (editor.beforeEdit = () => void editor.unsaved.set(at("a"), text));
  typeDuringNextEdit("mine!\n\nlast\n");
  expect((await thread.run(patch(update("a", "last", "LAST")))).error).toBeFalsy();
  expect(shown()).toBe("mine!\n\nLAST\n");
  await undo();
  expect(shown()).toBe("mine!\n\nlast\n");

  typeDuringNextEdit("mine!\n\nother\n");
  expect((await thread.run(patch(update("a", "last", "LAST")))).error).toMatch(/was not found/);
  expect(shown()).toBe("mine!\n\nother\n");
});

test("an undo that fails after it has written says how far it got, and the model is told", async () => {
  const { thread, editor, at, read, undo, told } = await withUnsavedFile();
  editor.unsaved.clear();
  await thread.run(patch(update("a", "last", "LAST"), "*** Add File: b\n+new"));
  editor.unsaved.set(at("a"), read("a"));
  editor.onSave = () => expect.unreachable("The editor cannot save.");
  await expect(undo()).rejects.toThrow(/cannot save.*2 files had been undone/);
  expect(await told()).toMatch(/undid your changes[^<]*: \\"a\\", \\"b\\"\./);
});
