// What real commands change is recorded, and undone.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import path from "node:path";
import { describe, expect, test, vi } from "vitest";
import { diskUse, noise, spawnOwner } from "../journal/support.ts";
import { scratchFolders, viewThread } from "../support/owner.ts";
import { commitAll, exec, git, killAfterSignOfLife, withShell } from "./shell.ts";
import { fakeEditor, patch, treeOf, update, writeTree } from "./support.ts";

const UNCONFINED = { settings: { sandbox: "danger-full-access" } };
const DRAFTS = { "drafts/one": "1\n", "drafts/deep/two": "2\n", notes: "a\nb\n", run: "#!/bin/sh\n" };
/** Enough files that those which git holds are not copied. */
const MANY = Object.fromEntries(Array.from({ length: 250 }, (_, n) => [`many/${n}`, noise(n, 20_000)]));

/** Git vouches only for a file that is older than its index. */
function commitOld(cwd: string) {
  execFileSync("find", [".", "-type", "f", "-exec", "touch", "-d", "1 hour ago", "{}", "+"], { cwd });
  commitAll(cwd);
}

describe.for([
  ["in the sandbox", {}, "/tmp"],
  ["with no sandbox", UNCONFINED, ".."],
] as const)("%s", ([, options, outside]) => {
  test("content, creation, deletion, moves, modes, links and folders are undone and redone", async () => {
    const { cwd, at, sh, tree, undo } = await withShell(DRAFTS, options);
    fs.chmodSync(at("drafts"), 0o700);
    fs.mkdirSync(at("drafts/empty"));
    fs.symlinkSync("notes", at("link"));
    const modes = () =>
      execFileSync("find", [".", "-type", "d", "-printf", "%p %m\n"], { cwd }).toString().split("\n").sort();
    const original = [tree(), modes()];
    for (const cmd of [
      "rm drafts/one drafts/deep/*",
      "find drafts -type f | xargs rm",
      "> notes",
      "sh -c 'rm -r drafts'",
      `mv drafts ${outside}/backup`,
      "mv drafts final && sed -i s/1/one/ final/one",
      "chmod +x run && chmod 750 drafts/deep",
      "ln -sfn run link && ln -s nowhere new",
      "mkdir -p a/b/c d && echo x > d/x",
      "rm -r drafts && echo file > drafts",
      "rm notes && mkdir notes && echo x > notes/x",
      "rm notes link && mkdir notes && ln -s run notes2",
      "rmdir drafts/empty && echo file > drafts/empty",
    ]) {
      expect([cmd, (await sh(cmd)).files]).not.toEqual([cmd, []]);
      const changed = tree();
      expect([cmd, (await undo()).conflicts, tree(), modes()]).toEqual([cmd, [], ...original]);
      const filesOf = (all) => Object.entries(all).filter(([, entry]) => entry !== "folder");
      expect([cmd, (await undo({}, "changes/redo")).conflicts, filesOf(tree())]).toEqual([cmd, [], filesOf(changed)]);
      expect([cmd, (await undo()).conflicts, tree()]).toEqual([cmd, [], original[0]]);
    }
  });
});

test("the card lists what changed, and the model gets one note for many commands", async () => {
  const { thread, at, ask, sh, told } = await withShell(DRAFTS);
  expect((await sh("sed -i s/a/A/ notes; mv run start")).files).toEqual(["notes update", "run delete", "start add"]);
  await sh("echo new > new; echo x > scratch");
  await sh("rm scratch");
  expect((await sh("cat notes; touch notes")).files).toEqual([]);
  const itemId = thread.items("commandExecution")[0].id;
  expect((await ask("changes/list", { scope: { type: "item", itemId } })).files).toMatchObject([
    { path: at("notes"), added: 1, removed: 1 },
    { path: at("run"), partner: at("start") },
    { path: at("start"), partner: at("run") },
  ]);
  expect((await told()).match(/Your commands changed[^<]*/g)).toEqual([
    expect.stringMatching(/ 4 files: .*A \\"new\\"/),
  ]);
});

test("edits and the formatter that ran on them are undone together", async () => {
  const { thread, sh, tree, undo } = await withShell({ a: "1\n", b: "1\n", c: "1\n" });
  const original = tree();
  await thread.run(patch(...["a", "b", "c"].map((name) => update(name, "1", "2"))));
  await sh("sed -i 's/$/;/' a b c");
  expect([(await undo()).conflicts, tree()]).toEqual([[], original]);
});

test("a folder that was made for a file is not reviewed by itself, and goes with the file", async () => {
  const { thread, sh, review, tree, undo } = await withShell({});
  await sh("mkdir -p src/new");
  await thread.run(patch("*** Add File: src/new/a\n+1"));
  expect([await review(), (await undo()).done, tree()]).toEqual([["src/new/a add pending"], ["src/new/a"], {}]);
});

test("a rewrite that keeps the size and the modification time is seen, however soon it comes", async () => {
  const { at, read, sh, undo } = await withShell({ a: "0\n" });
  const rewrite = (n: number) => `touch -r a /tmp/time; echo ${n} 1<> a; touch -r /tmp/time a`;
  for (const n of [1, 2, 3]) expect((await sh(rewrite(n))).files).toEqual(["a update"]);
  await undo();
  const { mtime } = fs.statSync(at("a"));
  fs.writeFileSync(at("a"), "9\n");
  fs.utimesSync(at("a"), mtime, mtime);
  await sh("rm a");
  await undo();
  expect(read("a")).toBe("9\n");
});

test("a write through a hard link or mmap, of which no watcher hears, is found", async () => {
  const { owner, thread, at, ask, sh } = await withShell({ a: "1\n", mapped: "1\n" });
  fs.linkSync(at("a"), at("b"));
  expect((await sh("echo 2 >> a")).files).toEqual(["a update", "b update"]);
  await thread.send("Go");
  const script = "import mmap; f = open('mapped', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 50";
  (await owner.step(await owner.model.next(), exec(`python3 -c "${script}"`))).say("Done");
  await thread.until(() => thread.state.changes.pendingFiles === 3);
  expect((await ask("changes/read", { path: at("mapped") })).before.text).toBe("1\n");
});

test("more changes than the kernel's queue of events holds are all found", async () => {
  const { thread, sh, tree, undo } = await withShell({ "d/first": "1\n", "e/last": "1\n" });
  const original = tree();
  await sh("cd d; seq 9000 | xargs touch; rm first ../e/last");
  expect(thread.items("commandExecution").at(-1).changed.total).toBe(9002);
  expect([(await undo()).conflicts, tree()]).toEqual([[], original]);
}, 90_000);

describe("with git", () => {
  test("a clean repository is not copied, and nothing in its git folder is written or run", async () => {
    const { owner, cwd, at, sh, tree, undo } = await withShell({ ...MANY, ".gitattributes": "* diff=x\n" });
    commitOld(cwd);
    for (const key of ["core.fsmonitor", "diff.x.textconv", "core.pager"])
      git(cwd, "config", key, `touch ${at("ran")};`);
    const original = tree();
    const times = () => execFileSync("find", [".git", "-printf", "%p %C@\n"], { cwd }).toString();
    const before = times();
    expect((await sh("echo x > many/1; rm many/2; touch many/3; chmod +x many/4")).files).toEqual([
      "many/1 update",
      "many/2 delete",
      "many/4 update",
    ]);
    await undo();
    await owner.server.close();
    expect([JSON.stringify(tree()) === JSON.stringify(original), times()]).toEqual([true, before]);
    expect(diskUse(path.join(owner.home, "workspaces"))).toBeLessThan(1_000_000);
  });

  test("a file comes back as it was on disk, whatever git converts, and with changes that git lacks", async () => {
    const { cwd, at, read, sh, undo } = await withShell({
      ...MANY,
      ".gitattributes": "crlf text eol=crlf\nsecret filter=turn\n",
      crlf: "a\r\nb\r\n",
      once: "c\r\n",
      secret: "abc\n",
      dirty: "old\n",
    });
    git(cwd, "init", "-q");
    for (const way of ["clean", "smudge"]) git(cwd, "config", `filter.turn.${way}`, "tr a-z n-za-m");
    git(cwd, "config", "core.autocrlf", "input");
    commitOld(cwd);
    git(cwd, "config", "--unset", "core.autocrlf");
    fs.writeFileSync(at("dirty"), "new\n");
    await sh("rm crlf once secret dirty");
    await undo();
    expect(["crlf", "once", "secret", "dirty"].map(read)).toEqual(["a\r\nb\r\n", "c\r\n", "abc\n", "new\n"]);
  });

  test("a command that can write to the git folder finds everything copied", async () => {
    const { owner, cwd, at, sh, undo } = await withShell(MANY);
    commitOld(cwd);
    await sh("touch new");
    owner.configure({ sandbox: "danger-full-access" });
    expect((await sh("rm -rf .git many")).notCovered).toEqual([".git: It is git's own data."]);
    await undo({ acrossHead: true });
    expect(fs.readFileSync(at("many/7")).equals(MANY["many/7"])).toBe(true);
  });

  test("what git no longer holds is copied before the next turn's command", async () => {
    const { cwd, at, sh, told, undo } = await withShell(MANY);
    commitOld(cwd);
    await sh("touch new");
    fs.rmSync(at(".git"), { recursive: true });
    git(cwd, "init", "-q");
    await told();
    await sh("rm many/7");
    await undo({ acrossHead: true });
    expect(fs.readFileSync(at("many/7")).equals(MANY["many/7"])).toBe(true);
  });

  test("git checkout of a file is undone, and an undo across a commit asks", async () => {
    const { cwd, at, read, ask, sh, undo } = await withShell({ a: "1\n" });
    commitAll(cwd);
    fs.writeFileSync(at("a"), "mine\n");
    expect((await sh("git checkout a")).files).toEqual(["a update"]);
    expect((await ask("changes/list")).headMoved).toBe(false);
    git(cwd, "commit", "--allow-empty", "-qm", "Later");
    git(cwd, "pack-refs", "--all");
    expect((await ask("changes/list")).headMoved).toBe(true);
    expect([await ask("changes/undo"), read("a")]).toMatchObject([{ headMoved: true, done: [] }, "1\n"]);
    expect([(await undo({ acrossHead: true })).done, read("a")]).toEqual([["a"], "mine\n"]);
  });

  test("an ignored .env and a nested repository's files are covered, and its .git is never touched", async () => {
    const { cwd, at, sh, tree, undo } = await withShell({
      ".gitignore": ".env\nlib\n",
      ".env": "A=1\n",
      "lib/a": "1\n",
    });
    commitAll(at("lib"));
    commitAll(cwd);
    const original = tree();
    const events: string[] = [];
    const watcher = fs.watch(at("lib"), (_kind, name) => events.push(name));
    expect((await sh("rm .env; echo 2 > lib/a; echo 2 > lib/b")).files).toEqual([
      ".env delete",
      "lib/a update",
      "lib/b add",
    ]);
    await undo();
    watcher.close();
    expect([tree(), events.includes(".git")]).toEqual([original, false]);
  });

  test("an undo in a subfolder of a repository does not reach its sibling", async () => {
    const { owner, at, read, sh, undo } = await withShell({ a: "1\n", "../workspace-2/a": "1\n" });
    commitAll(owner.root);
    await sh("echo 2 > a");
    fs.writeFileSync(at("../workspace-2/a"), "mine\n");
    expect([(await undo()).done, read("a"), read("../workspace-2/a")]).toEqual([["a"], "1\n", "mine\n"]);
  });
});

test("an undo does not write through a link that a command put in a folder's place", async () => {
  const { read, sh, tree, undo } = await withShell({ "d/a": "1\n", "../other/a": "other\n" });
  const original = tree();
  await sh("rm -r d; ln -s ../other d");
  expect([(await undo()).conflicts, tree(), read("../other/a")]).toEqual([[], original, "other\n"]);
});

describe("what is not covered", () => {
  const BUILT = {
    ".gitignore": "\ufeff# Output\r\nbuild/\r\nresults\r\n",
    "node_modules/x/a": "1\n",
    "build/a": "1\n",
    "cache/CACHEDIR.TAG": "",
    "results/a": "1\n",
    "dist/a": "1\n",
  };

  test("rebuildable folders are named and not copied, and other ignored folders are covered", async () => {
    const { ask, sh } = await withShell(BUILT);
    const { files, notCovered } = await sh("rm -r node_modules build cache results dist");
    expect(files).toEqual(["dist/a delete", "results/a delete"]);
    expect(notCovered).toEqual(
      ["build", "cache", "node_modules"].map((name) => `${name}: A build or an install makes it again.`),
    );
    expect((await ask("changes/list")).notCovered).toHaveLength(3);
  });

  test("a folder that git tracks is covered, whatever its name", async () => {
    const { cwd, sh } = await withShell({ "test/node_modules/x/a": "1\n" });
    commitAll(cwd);
    expect((await sh("rm test/node_modules/x/a")).files).toEqual(["test/node_modules/x/a delete"]);
  });

  test("an undo does not delete files that only stopped being ignored", async () => {
    const { sh, tree, undo } = await withShell(BUILT);
    const original = tree();
    await sh("rm .gitignore cache/CACHEDIR.TAG; echo 2 > build/b; rm build/b");
    await undo();
    const { "cache/CACHEDIR.TAG": _, ...covered } = original;
    expect(tree()).toEqual(covered);
  });

  test("a command cannot hide a folder from undo by tagging it", async () => {
    const { sh, tree, undo } = await withShell(DRAFTS);
    const original = tree();
    await sh("touch drafts/CACHEDIR.TAG; rm drafts/one");
    expect([(await undo()).conflicts, tree()]).toEqual([[], original]);
  });

  test("a huge file is named and takes no room, and what a file was before it grew can be had back", async () => {
    const { owner, at, read, ask, sh, undo } = await withShell({ log: "mine\n" });
    const { files, notCovered } = await sh("truncate -s 100G huge log; mkfifo pipe; touch $'odd\\xff'");
    expect([files, notCovered]).toEqual([
      ["log update"],
      ["huge: It is over 64 MiB.", "odd\ufffd: Its name, or the one that it links to, is not valid UTF-8."],
    ]);
    expect(diskUse(owner.home)).toBeLessThan(2_000_000);
    expect([(await undo({ force: true })).conflicts, fs.statSync(at("log")).size]).toEqual([["log"], 100 * 2 ** 30]);
    expect((await ask("changes/list")).files).toMatchObject([{ notCovered: expect.stringContaining("Move it away") }]);
    fs.rmSync(at("log"));
    await undo({ force: true });
    expect([read("log"), fs.existsSync(at("huge"))]).toEqual(["mine\n", true]);
  });

  test("a workspace that is the home folder is not scanned", async () => {
    const folders = scratchFolders();
    vi.stubEnv("HOME", folders.cwd);
    try {
      const { sh } = await withShell({ a: "1\n" }, { folders, ...UNCONFINED });
      expect(await sh("echo 2 > a")).toMatchObject({ files: [], notCovered: [expect.stringContaining("home folder")] });
    } finally {
      vi.unstubAllEnvs();
    }
  });

  test("on a full disk a command is named as not covered, and no older version is brought back later", async () => {
    const folders = scratchFolders();
    const file = path.join(folders.cwd, "a");
    writeTree(folders.cwd, { a: "first\n" });
    const { client, newThread } = await spawnOwner(folders, "http://127.0.0.1:1", { maxFileBlocks: "10000" });
    const thread = await newThread();
    await thread.run(exec("touch b"));
    writeTree(folders.cwd, { a: "second\n", big: noise(1, 12_000_000) });
    await thread.run(exec("echo third > a"));
    expect(thread.items("commandExecution").at(-1)).toMatchObject({
      exitCode: 0,
      changed: { total: 0, notCovered: [{ path: folders.cwd, why: expect.stringContaining("could not be copied") }] },
    });

    fs.rmSync(path.join(folders.cwd, "big"));
    await thread.run(exec("echo fourth > a"));
    await client.request("changes/undo", { threadId: thread.id, scope: { type: "thread" } });
    expect(fs.readFileSync(file, "utf8")).toBe("third\n");
  });
});

describe("whose change it is", () => {
  /** A command that does `first`, and ends with `last` once the test lets it. */
  function held(cwd: string, name: string, first: string, last = "true") {
    const pipe = path.join(cwd, name);
    execFileSync("mkfifo", [pipe]);
    const release = () => fs.promises.writeFile(pipe, "\n");
    return { cmd: `${first}; echo began; read -r _ < ${name}; ${last}`, release };
  }
  const began = (thread) =>
    thread.until(() => thread.items("commandExecution").at(-1)?.aggregatedOutput.includes("began"));

  test("what the person changes between commands is theirs", async () => {
    const { at, read, sh, undo } = await withShell({ a: "1\n2\n3\n" });
    await sh("sed -i s/1/one/ a");
    fs.appendFileSync(at("a"), "mine\n");
    fs.writeFileSync(at("own"), "mine\n");
    expect((await sh("sed -i s/3/three/ a")).files).toEqual(["a update"]);
    expect([(await undo()).done, read("a"), read("own")]).toEqual([["a"], "1\n2\n3\nmine\n", "mine\n"]);
  });

  test("so is a save in the editor during a command, even one that the command then overwrites", async () => {
    const { editor, buffers } = fakeEditor();
    const { thread, cwd, at, read, undo } = await withShell({ a: "1\n2\n3\n", b: "1\n" }, { options: { buffers } });
    const { cmd, release } = held(cwd, "pipe", "sed -i s/1/one/ a", "sed -i s/3/three/ a; rm b");
    const cellId = await thread.start(exec(cmd));
    await began(thread);
    await editor.save(at("a"), "one\nmine\n3\n");
    await editor.save(at("b"), "mine\n");
    await editor.change([at("new")], () => writeTree(cwd, { "new/file": "mine\n" }));
    // The editor's claims have ended once a later request has been answered.
    await thread.run(patch("*** Add File: c\n+1"));
    await release();
    await thread.ended(cellId);
    expect((await undo()).done).toEqual(["a", "b", "c"]);
    expect(["a", "b", "new/file"].map(read)).toEqual(["1\nmine\n3\n", "mine\n", "mine\n"]);
  });

  test("an edit during a command is one step, in its place", async () => {
    const { thread, cwd, read, undo } = await withShell({ a: "1\n" });
    const { cmd, release } = held(cwd, "pipe", "echo 2 > a", "echo 4 > a");
    const cellId = await thread.start(exec(cmd));
    await began(thread);
    await thread.run(patch(update("a", "2", "3")));
    await release();
    await thread.ended(cellId);
    expect([(await undo()).conflicts, read("a")]).toEqual([[], "1\n"]);
  });

  test("a background command's change is shown and undone only by name, unless it was being waited for", async () => {
    const { thread, cwd, at, read, ask, undo } = await withShell({ a: "1\n", b: "1\n", c: "1\n" });
    const script = "echo 2 > a; read -r _ < pipe; echo 2 > b; echo began; read -r _; echo 2 > c";
    const { release } = held(cwd, "pipe", "");
    await thread.run(
      `store("id", (await tools.exec_command({ cmd: "${script}", tty: true, yield_time_ms: 2000 })).session_id)`,
    );
    await release();
    await began(thread);
    await thread.run('await tools.write_stdin({ session_id: load("id"), chars: "\\n", yield_time_ms: 60000 })');
    expect((await ask("changes/list")).files.map(({ unattributed }) => unattributed)).toEqual([false, true, false]);
    expect([(await undo()).done, read("b")]).toEqual([["a", "c"], "2\n"]);
    expect([(await undo({ paths: [at("b")] })).done, read("b")]).toEqual([["b"], "1\n"]);
  });

  test.for(["this process", "another process"])("two threads in one folder, the second in %s", async (where) => {
    const { owner, thread, cwd, read, ask, sh, review, undo } = await withShell({
      a: "1\n",
      b: "1\n",
      c: "1\n",
      d: "1\n",
    });
    const otherOwner = where === "this process" ? owner : await spawnOwner(owner.folders, owner.model.url);
    const other = await otherOwner.newThread();
    await sh("echo 2 > a");
    await other.run(exec("echo 2 > b"));
    expect(await review()).toEqual(["a update pending"]);

    const { cmd, release } = held(cwd, "pipe", "true");
    const cellId = await thread.start(exec(cmd));
    await began(thread);
    await other.run(patch(update("c", "1", "2")));
    await other.run(exec("echo 2 > d"));
    await release();
    await thread.ended(cellId);
    const rows = (await ask("changes/list")).files.map((row) => [path.basename(row.path), row.unattributed]);
    expect(Object.fromEntries(rows)).toEqual({ a: false, d: true });
    expect([(await undo()).done, ...["a", "b", "c", "d"].map(read)]).toEqual([["a"], "1\n", "2\n", "2\n", "2\n"]);
  });

  test("after a kill, what the command had done is its own, and what came later is not", async () => {
    const folders = scratchFolders();
    writeTree(folders.cwd, { "d/gone": "1\n", a: "1\n", later: "1\n" });
    const first = await spawnOwner(folders, "http://127.0.0.1:1");
    const thread = await first.newThread();
    await thread.start(exec("echo 2 > a; mv d/gone ..; echo began; sleep 600"));
    await began(thread);
    await killAfterSignOfLife(folders.home, first.kill);
    fs.writeFileSync(path.join(folders.cwd, "later"), "mine\n");

    const { client } = await spawnOwner(folders, "http://127.0.0.1:1");
    expect((await viewThread(client, thread.id)).state.changes.pendingFiles).toBe(3);
    await client.request("changes/undo", { threadId: thread.id, scope: { type: "thread" } });
    expect(treeOf(folders.cwd)).toEqual({
      a: "100644 1\n",
      d: "folder",
      "d/gone": "100644 1\n",
      later: "100644 mine\n",
    });
  });
});
