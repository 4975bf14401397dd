import * as fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { patch, update, withUnsavedFile } from "./support.ts";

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

test("a long thread that was reopened from its checkpoint, and not yet worked in, notes a format on save", async () => {
  const first = await withUnsavedFile();
  await first.thread.run(patch(update("a", "last", "LAST")));
  for (let n = 0; n < 3; n++) await first.thread.run(`// ${"x".repeat(15_000)}`);
  const { owner, thread, at, read, undo } = await first.reload();
  expect(fs.readdirSync(path.join(owner.home, "threads", thread.id))).toContain("checkpoint");

  first.editor.onSave = (text) => text.replaceAll("\n", ";\n");
  first.editor.formatAndSave(at("a"));

  expect([await undo(), read("a")]).toMatchObject([{ done: ["a"], conflicts: [] }, "mine\nlast\n"]);
});
