// Disk use follows the change, and stays within the quota.
import { execFile, execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { workspaceFolderIn } from "../../src/os/home.ts";
import type { Settings } from "../../src/protocol/app/settings.ts";
import { diskUse, noise } from "../journal/support.ts";
import { BIN, scratchFolders, startOwner } from "../support/owner.ts";

const [KIB, MIB] = [2 ** 10, 2 ** 20];
const scope = { type: "thread" } as const;

async function setUp(settings: Partial<Settings> = {}, folders = scratchFolders()) {
  const owner = await startOwner(settings, folders);
  const copies = workspaceFolderIn(owner.home, owner.cwd);
  const fileAt = (name: string) => path.join(owner.cwd, name);

  async function newThread() {
    const thread = await owner.newThread();
    const threadId = thread.id;
    const shell = async (cmd: string) => {
      expect((await thread.run(`await tools.exec_command(${JSON.stringify({ cmd })})`)).error).toBeNull();
      return thread.items("commandExecution").at(-1).changed;
    };
    return {
      id: threadId,
      notices: () => thread.notices(),
      run: (source: string) => thread.run(source),
      shell,
      /** The person makes a file, and a command deletes it, so that only this thread's step has its content. */
      async destroy(name: string, bytes: number) {
        writeFileSync(fileAt(name), noise(name, bytes));
        return shell(`unlink ${name}`);
      },
      keep: () => owner.client.request("changes/keep", { threadId, scope }),
      undo: (more = {}) => owner.client.request("changes/undo", { threadId, scope, ...more }),
      delete: () => owner.client.request("thread/delete", { threadId }),
    };
  }
  return {
    ...owner,
    copies,
    fileAt,
    newThread,
    isBack: (name: string, bytes: number) =>
      existsSync(fileAt(name)) && readFileSync(fileAt(name)).equals(noise(name, bytes)),
    /** In another process, since closing the file here would drop the worker's locks on it. */
    sql: (statement: string) =>
      execFileSync(
        process.execPath,
        [
          "-e",
          "new (require('node:sqlite').DatabaseSync)('files.db', { timeout: 9000 }).exec(process.argv[1])",
          statement,
        ],
        { cwd: copies },
      ),
  };
}

test("500 one-line edits of a 500 KB file take under 10 MB, and can be undone", async () => {
  const owner = await setUp();
  const text = Array.from({ length: 10_000 }, (_, line) => `<${line}> = "${noise(line, 20).toString("hex")}"\n`).join(
    "",
  );
  owner.write("large.txt", text);
  const thread = await owner.newThread();
  const cell = await thread.run(`for (let line = 0; line < 10_000; line += 20)
    await tools.edit_file({ path: "large.txt", old_string: "<" + line + ">", new_string: "[" + line + "]" })`);
  expect(cell.error).toBeNull();
  await thread.undo();
  expect(readFileSync(owner.fileAt("large.txt"), "utf8") === text).toBe(true);
  await owner.server.close();
  expect(diskUse(owner.home)).toBeLessThan(10e6);
}, 120_000);

test("a 20 MB stored value that changes a little takes under 300 KB a turn, and is restored", async () => {
  const owner = await startOwner();
  const thread = await owner.newThread();
  async function turn(source: string) {
    const { outcome } = await thread.send("Go on.");
    (await owner.step(await owner.model.next(), source)).say("Done.");
    await outcome;
    return diskUse(path.join(owner.home, "threads"));
  }
  const first = await turn(
    'store("rows", Array.from({ length: 20_000 }, () => Array.from({ length: 50 }, Math.random)))',
  );
  let last = first;
  for (const row of [1, 7000, 19_000]) last = await turn(`store("rows", load("rows").with(${row}, "changed"))`);
  expect(thread.state.storeKeys.get("rows").bytes).toBeGreaterThan(19e6);
  expect((last - first) / 3).toBeLessThan(300_000);
  await owner.server.close();
  const reopened = await (await startOwner({}, owner.folders)).open(thread.id);
  expect((await reopened.run('text(load("rows").filter((row) => row === "changed").length)')).text).toBe("3");
}, 120_000);

test("the oldest kept changes give way, and neither a waiting one nor what a forced undo overwrote does", async () => {
  const owner = await setUp({ "undo.quotaMiB": 8 });
  const [waiting, forced, busy] = [await owner.newThread(), await owner.newThread(), await owner.newThread()];
  await waiting.destroy("draft", 500 * KIB);
  await forced.shell("echo made > notes");
  writeFileSync(owner.fileAt("notes"), noise("notes", 500 * KIB));
  await forced.undo({ force: true });
  for (let n = 0; n < 24; n++) {
    expect((await busy.destroy(`f${n}`, 500 * KIB)).notCovered).toEqual([]);
    await busy.keep();
  }
  await busy.shell("date +%N > tick");
  expect(diskUse(owner.copies)).toBeLessThan(8 * MIB);

  await waiting.undo();
  await owner.client.request("changes/redo", { threadId: forced.id });
  const { notCovered } = await busy.undo({ kept: true, paths: ["f0", "f23"].map(owner.fileAt) });
  expect(notCovered).toEqual([{ path: owner.fileAt("f0"), why: expect.stringContaining("quota") }]);
  expect(["draft", "notes", "f23"].map((name) => owner.isBack(name, 500 * KIB))).toEqual([true, true, true]);
  expect(busy.notices()).toEqual([]);
});

test("when waiting changes fill the quota a new file is named as not covered, until they are kept", async () => {
  const owner = await setUp({ "undo.quotaMiB": 4 });
  const thread = await owner.newThread();
  for (let n = 0; n < 4; n++) await thread.destroy(`f${n}`, 900 * KIB);
  const { notCovered } = await thread.destroy("over", 900 * KIB);
  expect(notCovered).toEqual([{ path: owner.fileAt("over"), why: expect.stringContaining("quotaMiB") }]);
  owner.configure({ model: "" });
  const { report } = await owner.server.runDoctor(owner.cwd, new AbortController().signal);
  expect(report).toMatch(/note +Disk +This folder's copies for undo take \d MiB of 4 MiB/);

  writeFileSync(owner.fileAt("next"), noise("next", 900 * KIB));
  await thread.shell("date +%N > tick");
  await thread.keep();
  expect((await thread.shell("unlink next")).notCovered).toEqual([]);
  await thread.undo();
  expect(owner.isBack("next", 900 * KIB)).toBe(true);
});

test("a review that has waited for weeks loses copies only to a full quota, and the person is told", async () => {
  const owner = await setUp({ "undo.quotaMiB": 4 });
  const [old, busy] = [await owner.newThread(), await owner.newThread()];
  await old.destroy("draft", 800 * KIB);
  owner.sql("UPDATE holds SET atMs = atMs - 15 * 86400000");
  for (let n = 0; n < 3; n++) await busy.destroy(`f${n}`, 800 * KIB);
  expect(busy.notices()).toEqual([]);
  expect((await busy.destroy("f3", 800 * KIB)).notCovered).toEqual([]);
  expect(busy.notices()).toEqual([expect.stringContaining(`can no longer be undone: ${old.id}`)]);
  const { files } = await owner.client.request("changes/list", { threadId: old.id, scope });
  expect(files).toMatchObject([{ notCovered: expect.stringContaining("quota") }]);
  expect((await busy.undo()).done).toHaveLength(4);
});

test("large files leave room for small ones", async () => {
  const owner = await setUp({ "undo.quotaMiB": 8 });
  for (let n = 0; n < 8; n++) writeFileSync(owner.fileAt(`data${n}`), noise(n, 1100 * KIB));
  const thread = await owner.newThread();
  await thread.shell("date +%N > tick");
  expect((await thread.destroy("source", 800 * KIB)).notCovered).toEqual([]);
});

test("versions that only the person saved between commands do not pile up", async () => {
  const owner = await setUp({ "undo.quotaMiB": 20 });
  const thread = await owner.newThread();
  for (let n = 0; n < 12; n++) {
    writeFileSync(owner.fileAt("data"), noise(n, MIB));
    await thread.shell("date +%N > tick");
  }
  await owner.server.close();
  expect(diskUse(owner.copies)).toBeLessThan(4 * MIB);
});

test("deleting a thread frees its copies, and deleting the last removes all of them", async () => {
  const owner = await setUp();
  const [first, second] = [await owner.newThread(), await owner.newThread()];
  await first.destroy("large", 5 * MIB);
  await second.destroy("small", 100 * KIB);
  await first.delete();
  expect(diskUse(owner.copies)).toBeLessThan(MIB);
  await second.undo();
  expect(owner.isBack("small", 100 * KIB)).toBe(true);

  const other = await setUp({}, owner.folders);
  await other.client.request("thread/delete", { threadId: second.id });
  expect(readdirSync(path.dirname(owner.copies))).toEqual(["lock"]);
  const third = await owner.newThread();
  await third.shell("unlink small");
  await third.undo();
  expect(owner.isBack("small", 100 * KIB)).toBe(true);
});

test("deleting a thread leaves other folders' copies, unless their threads were removed by hand", async () => {
  const { home, ...folders } = scratchFolders();
  const owners = [
    await setUp({}, { ...folders, home }),
    await setUp({}, { ...scratchFolders(), home }),
    await setUp({}, { ...scratchFolders(), home }),
  ];
  const threads = await Promise.all(owners.map((owner) => owner.newThread()));
  for (const thread of threads) await thread.destroy("a", 10);
  await owners[2].server.close();
  rmSync(path.join(home, "threads", threads[2].id), { recursive: true });
  await threads[0].delete();
  expect(owners.map(({ copies }) => existsSync(copies))).toEqual([false, true, false]);
});

test("an ephemeral thread leaves no copies", async () => {
  const owner = await setUp();
  const { thread } = await owner.client.request("thread/start", { cwd: owner.cwd, ephemeral: true });
  await (await owner.open(thread.id)).run('await tools.exec_command({ cmd: "echo > a" })');
  expect(existsSync(owner.copies)).toBe(true);
  await owner.server.close();
  expect(existsSync(owner.copies)).toBe(false);
});

test("another process's collections take nothing from edits that are made meanwhile", async () => {
  const owner = await setUp({ "undo.quotaMiB": 1 });
  const edits = (name: string) =>
    `for (let n = 0; n < 40; n++) await tools.write_file({ path: "${name}" + n, content: Array.from({ length: 3000 }, Math.random).join() })`;
  const options = { cwd: owner.cwd, env: { PATH: "/usr/bin:/bin", HOME: owner.root, CODE_MODE_HOME: owner.home } };
  const terminal = (args: string[], input = "") =>
    new Promise((resolve) => execFile(path.join(BIN, "code-mode"), args, options, resolve).stdin.end(input));
  const thread = await owner.newThread();
  expect(
    await Promise.all([terminal(["run", "--undo-quota", "1", "-"], edits("a")), thread.run(edits("b"))]),
  ).toMatchObject([null, { error: null }]);
  for (const { id: threadId } of (await owner.client.request("thread/list", {})).data) {
    const { files } = await owner.client.request("changes/list", { threadId, scope });
    expect(files).toHaveLength(40);
    for (const { path: file } of files) {
      const { after } = await owner.client.request("changes/read", { threadId, scope, path: file });
      expect(after).toEqual({ type: "text", text: readFileSync(file, "utf8") });
    }
  }
});

test.each(["its header", "its index"])(
  "a database with damage in %s is replaced, and commands stay covered",
  async (part) => {
    const first = await setUp();
    const earlier = await first.newThread();
    await earlier.destroy("draft", 100 * KIB);
    await first.server.close();
    const file = path.join(first.copies, "files.db");
    const query =
      "new (require('node:sqlite').DatabaseSync)('files.db').prepare(`SELECT rootpage FROM sqlite_schema WHERE name = 'entries'`).get().rootpage";
    const page =
      part === "its header"
        ? 1
        : parseInt(execFileSync(process.execPath, ["-p", `String(${query})`], { cwd: first.copies, encoding: "utf8" }));
    writeFileSync(file, readFileSync(file).fill(0xff, (page - 1) * 4096, page * 4096));

    const owner = await setUp({}, first.folders);
    const thread = await owner.newThread();
    expect((await thread.destroy("new", 100)).notCovered).toEqual([]);
    await thread.undo();
    expect(owner.isBack("new", 100)).toBe(true);
    const { notCovered } = await owner.client.request("changes/undo", { threadId: earlier.id, scope });
    expect([owner.isBack("draft", 100 * KIB), notCovered.length]).toEqual(
      part === "its index" ? [true, 0] : [false, 1],
    );
  },
);

test("a command that ran while the copies were deleted is named as not covered", async () => {
  const owner = await setUp({ sandbox: "danger-full-access" });
  const thread = await owner.newThread();
  const { notCovered } = await thread.shell(`echo > a; mv '${owner.copies}' '${owner.root}/aside'`);
  expect(notCovered).toEqual([{ path: owner.cwd, why: expect.stringContaining("deleted or damaged") }]);
});
