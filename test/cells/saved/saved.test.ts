import { existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { savedCellCall } from "../../../src/protocol/app/saved-cells.ts";
import { IDLE, scratchFolders, startOwner } from "../../support/owner.ts";
import { savedCellsOn } from "./any-host.ts";
import { COUNT_LINES, moduleWith, saveFile } from "./support.ts";

savedCellsOn("stdio");
savedCellsOn("gRPC", "grpc");

test("the model is told of saved cells, and can add one only if the person agrees, even with Guardian", async () => {
  const owner = await startOwner({ "approvals.reviewer": "guardian" });
  saveFile(owner.home, "count_lines.ts", COUNT_LINES, "tools");
  saveFile(owner.cwd, "broken.js", "export default (");
  const thread = await owner.newThread();
  await thread.send("Save a tool");

  const first = await owner.model.next();
  expect(JSON.stringify(first.body.tools)).toContain("count_lines(args: { path: string; limit?: number }");
  expect(JSON.stringify(first.body)).not.toContain("broken");
  const file = { path: ".code-mode/tools/answer.js", content: moduleWith("return 6 * 7;") };
  const written = owner.step(first, `await tools.write_file(${JSON.stringify(file)});`);
  const question = await thread.nextApproval();
  expect(question.reason).toBe("The file becomes a tool for every thread here.");
  await question.answer("accept");

  expect(JSON.stringify((await written).body.input)).toMatch(/New or changed tools.*answer\(args\?/);
  expect((await thread.run("text(await tools.answer())")).text).toBe("42");
});

test("a saved cell's calls meet the gate as its caller's, and its input meets its schema", async () => {
  const owner = await startOwner({ "approvals.policy": "untrusted" });
  saveFile(owner.cwd, "count_lines.ts", COUNT_LINES);
  saveFile(owner.cwd, "note.js", moduleWith('await tools.write_file({ path: "note.txt", content: input });'));
  const thread = await owner.newThread();

  const denied = thread.run('await tools.note("no")');
  const question = await thread.nextApproval();
  await question.answer("decline");
  expect([question.cellId, (await denied).error]).toEqual(["1", expect.stringMatching(/note\.js:3: Error: Denied/)]);

  const allowed = thread.run('await tools.note("yes")');
  await (await thread.nextApproval()).answer("accept");
  const scope = { type: "cell", cellId: (await allowed).cellId } as const;
  expect(readFileSync(path.join(owner.cwd, "note.txt"), "utf8")).toBe("yes");
  await owner.client.request("changes/undo", { threadId: thread.id, scope });
  expect(existsSync(path.join(owner.cwd, "note.txt"))).toBe(false);

  expect((await thread.run("await tools.count_lines({ limit: 1 })")).error).toMatch(
    /Invalid input for count_lines.*path/,
  );
  expect(thread.items("cell")).toHaveLength(3);
});

test("a saved cell ends with its caller, takes its questions with it, and cannot recurse without end", async () => {
  const owner = await startOwner({ "approvals.policy": "untrusted" });
  saveFile(owner.cwd, "idle.js", moduleWith(`notify("started");\n${IDLE}`));
  saveFile(owner.cwd, "again.js", moduleWith("return tools.again();"));
  const leaves = 'tools.write_file({ path: "a", content: "" }).catch(() => {});\nawait tools.list_files();';
  saveFile(owner.cwd, "leaves.js", moduleWith(leaves));
  const thread = await owner.newThread();

  // These take every place at their depth, so the cells after them run only if they have all been stopped.
  const cellId = await thread.start("await Promise.all(Array.from({ length: 20 }, () => tools.idle()))");
  await thread.until(() => thread.cell(cellId)?.output.length === 16);
  await owner.client.request("cell/terminate", { threadId: thread.id, cellId });

  expect((await thread.run("await tools.again()")).error).toContain("at most 8 deep");
  const running = await thread.start(`await tools.leaves(); notify("left"); ${IDLE}`);
  await thread.until(() => JSON.stringify(thread.cell(running)?.output ?? []).includes('"left"'));
  expect([thread.items("fileChange").map(({ status }) => status), thread.state.approvals.size]).toEqual([
    ["declined"],
    0,
  ]);
});

test("files are seen as they change, never shadow a tool, and need the workspace's trust", async () => {
  let isTrusted = true;
  const owner = await startOwner({}, scratchFolders(), { isTrusted: () => isTrusted });
  const list = () => owner.client.request("savedCell/list", { cwd: owner.cwd });
  expect(await list()).toEqual({ cells: [], skipped: [] });
  expect(owner.server.app.link.status.state).toBe("idle");

  const thread = await owner.newThread();
  const call = async (name: string) => (await thread.run(`text(await tools.${name}?.() ?? "none")`)).text;
  for (const version of ["1", "2"]) {
    saveFile(owner.cwd, "version.js", moduleWith(`return ${version};`));
    expect(await call("version")).toBe(version);
  }
  saveFile(owner.home, "mine.js", moduleWith('return "the user\'s";'), "tools");
  for (const name of ["mine.ts", "read_file.js", "mcp__a__b.js", "a b.js", "types.d.ts"])
    saveFile(owner.cwd, name, moduleWith("return 0;"));
  saveFile(owner.cwd, "huge.js", moduleWith("//".padEnd(200_000)));
  symlinkSync(saveFile(owner.root, "secret.js", moduleWith("")), path.join(owner.cwd, ".code-mode/tools/link.js"));
  const windows = Buffer.from(`\uFEFF${moduleWith("return 3;").replaceAll("\n", "\r\n")}`, "utf16le");
  const removed = saveFile(owner.cwd, "Windows.TS", windows);

  expect((await list()).skipped.map(({ why }) => why.replace(/^\.code-mode.tools./, ""))).toEqual([
    expect.stringMatching(/^a b\.js: A tool's name starts/),
    expect.stringMatching(/^huge\.js: It is over the limit of 100 KiB/),
    expect.stringMatching(/^link\.js: It is behind a link/),
    expect.stringMatching(/^mcp__a__b\.js: The name/),
    expect.stringMatching(/^mine\.ts: The name mine belongs to .*home.tools.mine\.js/),
    "read_file.js: The name read_file belongs to another tool. Rename the file.",
  ]);
  expect(await call("Windows")).toBe("3");
  rmSync(removed);
  expect(await call("Windows")).toBe("none");
  isTrusted = false;
  expect([await call("version"), await call("mine")]).toEqual(["none", "the user's"]);
  expect((await thread.run("await tools.version()")).error).toContain("version.js: The workspace is not trusted.");
});

test("a cell that is saved as a tool prints what it printed", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  const save = (name: string, source: string) =>
    owner.client.request("savedCell/save", { cwd: owner.cwd, name, description: 'Says "hi".', source });
  const sources = [
    '// @exec: {"yield_time_ms": 1}\nconst input = [1, 2];\ninput.length',
    "```ts\nconst lines: string = `a\nb`;\ntext(lines);\n```",
    'async function main() {\n  return { files: (await tools.list_files({ glob: "*.none" })).length };\n}',
    'const counts = new Map([["a", new Set([1n])]]);\nreturn { counts, failure: new TypeError("No.") };',
  ];
  for (const [at, source] of sources.entries()) {
    await save(`saved-${at}`, source);
    const { cells, skipped } = await owner.client.request("savedCell/list", { cwd: owner.cwd });
    expect(skipped).toEqual([]);
    expect((await thread.run(savedCellCall(cells[at], ""))).text).toBe((await thread.run(source)).text);
  }
  for (const name of ["saved_0", "search", "../up"]) await expect(save(name, "1")).rejects.toThrow(/name/);
});
