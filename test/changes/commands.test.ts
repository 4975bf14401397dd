// Edits and their review, beside real commands and searches.
import { appendFileSync, existsSync, rmSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { scratchFolders, startOwner } from "../support/owner.ts";
import { openFolder, patch, update, withUnsavedFile } from "./support.ts";

const CAT = 'text((await tools.exec_command({ cmd: "cat a" })).output);';

test("a cell sees unsaved text, and its edit and the undo keep the person's change unsaved", async () => {
  const { thread, read, shown, undo } = await withUnsavedFile(startOwner);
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
  const first = await withUnsavedFile(startOwner);
  expect((await first.thread.run(CAT)).text).toBe("first\nlast\n");
  await first.thread.run(patch(update("a", "last", "LAST")));
  const { text, action } = await first.runAnswering(`await Promise.all([1, 2].map(async () => { ${CAT} }))`, "accept");
  expect([text, action]).toEqual(["mine\nLAST\n\nmine\nLAST\n", { kind: "save", paths: [first.at("a")] }]);
  const second = await first.reload();
  expect([await second.review(), (await second.undo()).done]).toEqual([["a update pending"], ["a"]]);
  expect(second.read("a")).toBe("mine\nlast\n");
});

test("formatting by save and run is undone with the edit, and what the person typed before it stays", async () => {
  const { thread, editor, at, read, review, undo, runAnswering } = await withUnsavedFile(startOwner);
  editor.onSave = (text) => text.replaceAll("\n", ";\n");
  await thread.run(patch(update("a", "last", "LAST")));
  expect([(await runAnswering(CAT, "accept")).text, await review()]).toEqual(["mine;\nLAST;\n", ["a update pending"]]);
  expect([(await undo()).done, read("a")]).toEqual([["a"], "mine\nlast\n"]);

  editor.unsaved.set(at("a"), "again\nlast\n");
  await thread.run(patch(update("a", "last", "LAST")));
  editor.unsaved.set(at("a"), "typed since\nLAST\n");
  await runAnswering(CAT, "accept");
  expect([(await undo()).conflicts, read("a")]).toEqual([[], "typed since\nlast\n"]);
});

test("a declined save is offered once, and the model is told", async () => {
  const { thread, told, runAnswering } = await withUnsavedFile(startOwner);
  await thread.run(patch(update("a", "last", "LAST")));
  expect((await runAnswering(CAT + CAT, "decline")).text).toBe("first\nlast\n\nfirst\nlast\n");
  expect(await told()).toContain("chose not to save");
});

test("a command that waited on the question of one that was stopped asks for itself", async () => {
  const { thread, ask } = await withUnsavedFile(startOwner);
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
    const { owner, thread, runAnswering } = await withUnsavedFile(startOwner);
    owner.configure(settings);
    await thread.run(patch(update("a", "last", "LAST")));
    expect((await runAnswering(CAT, "accept")).text).toBe("mine\nLAST\n");
  },
);

test("search and list_files leave out what read_file would ask about, until that is asked", async () => {
  const { thread } = await openFolder(
    { a: "word", ".env": "word", ".netrc": "word", "deep/.ssh/id": "word" },
    { start: startOwner },
  );
  const paths = (args: string) => `text((await tools.search({ pattern: "word", ${args} })).map((row) => row.path));`;
  const { text } = await thread.run(`${paths("")}${paths('glob: "**/{id,.env}"')} text(await tools.list_files())`);
  expect(text).toBe('["a"]\n[]\n[".env",".netrc","a"]');
  const cellId = await thread.start(paths('path: "deep/.ssh"'));
  await (await thread.nextApproval()).answer("accept");
  expect((await thread.ended(cellId))?.output).toEqual([{ type: "text", text: '["deep/.ssh/id"]' }]);
});

test("another root of the workspace is open to edits and commands, apart from its protected names", async () => {
  const folders = scratchFolders();
  const options = { workspaceFolders: () => [folders.cwd, path.join(folders.root, "lib")] };
  const setup = { folders, options, start: startOwner, settings: { "approvals.policy": "never" } };
  const { thread, at, read } = await openFolder({ "../lib/a": "1\n", "../lib/.vscode/x": "1\n" }, setup);
  await thread.run(patch(update("../lib/a", "1", "2")));
  expect((await thread.run(patch(update("../lib/.vscode/x", "1", "2")))).error).toMatch(/Denied/);
  await thread.run(`await tools.exec_command({ cmd: "cd ${at("../lib")}; echo 3 >> a; echo 3 >> .vscode/x" })`);
  expect([read("../lib/a"), read("../lib/.vscode/x")]).toEqual(["2\n3\n", "1\n"]);
});

test("restoring to a turn undoes it and all later ones, kept or not", async () => {
  const { owner, thread, read, ask, undo } = await openFolder({ a: "0\n" }, { start: startOwner });
  const turns: any[] = [];
  for (const n of [1, 2, 3]) {
    const { outcome } = await thread.send("Count");
    const request = await owner.model.next();
    const text = patch(update("a", `${n - 1}`, `${n}`));
    request.calls([["apply_patch", text], ...(n === 3 ? [["exec_command", { cmd: "true" }] as any] : [])]);
    const last = await owner.model.next();
    await expect(undo({ turnId: turns[0] ?? "1" }, "changes/restore")).rejects.toThrow(/still working/);
    last.say("Done");
    turns.push((await outcome).id);
  }
  await ask("changes/keep");
  await undo({ turnId: turns[1] }, "changes/restore");
  expect(read("a")).toBe("1\n");
});

test("a file too large to show is still changed and undone", async () => {
  const big = `${"x".repeat(17 * 1024 * 1024)}\nend\n`;
  const { thread, at, ask, read, undo } = await openFolder({ big });
  await thread.run(patch(update("big", "end", "END")));
  expect((await ask("changes/read", { path: at("big") })).after).toEqual({ type: "large" });
  expect([read("big").slice(-4), (await undo()).done, read("big") === big]).toEqual(["END\n", ["big"], true]);
});

test("a command's change to a file that the thread only wrote can be overwritten, and no other", async () => {
  const folders = scratchFolders();
  const gone = `${folders.cwd}-gone`;
  const options = { workspaceFolders: () => [folders.cwd, gone] };
  const { thread, at } = await openFolder({ read: "" }, { start: startOwner, folders, options });
  const writeAll = (content: string) => `const paths = ["written", "shared", "read"];
const outcomes = await Promise.allSettled(paths.map((path) => tools.write_file({ path, content: "${content}" })));
text(paths.filter((_, n) => outcomes[n].status === "rejected"));`;
  await thread.run(`await tools.read_file({ path: "read" }); ${writeAll("first")}`);
  appendFileSync(at("shared"), "mine");

  await thread.run('await tools.exec_command({ cmd: "echo formatted | tee -a written shared read" })');

  expect([(await thread.run(writeAll("second"))).text, existsSync(gone)]).toEqual(['["shared","read"]', false]);
});

test("a turn's command makes no deleted workspace again, nor does the sandbox that was ready for it", async () => {
  const first = await openFolder({ a: "1" }, { start: startOwner });
  await first.thread.run(CAT);
  rmSync(first.owner.cwd, { recursive: true });
  const { thread, owner } = await first.reload();
  await thread.send("Go");
  const { lastOutput } = await owner.step((await owner.model.next()) as any, CAT);
  expect([lastOutput, existsSync(owner.cwd)]).toEqual([expect.stringContaining("no longer exists"), false]);
});
