// Undo among hard links, read-only folders, nested repositories and other things that real folders hold.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { UndoStore } from "../../src/changes/undo-store.ts";
import { noise } from "../journal/support.ts";
import { BIN, scratchFolders } from "../support/owner.ts";
import { commitAll, exec, git, withShell } from "./shell.ts";
import { openFolder, patch, treeOf, update, writeTree } from "./support.ts";

const UNCONFINED = { settings: { sandbox: "danger-full-access" } };
const COMMIT = "git -c user.name=Test -c user.email=test@example.invalid commit -qam Later";

test.for(["echo more >> a", "chmod +x a", "ln -f a other"])("beside a hard link, %s is undone", async (cmd) => {
  const { at, sh, tree, undo } = await withShell({ a: "1\n", other: "2\n" });
  fs.linkSync(at("a"), at("b"));
  const original = tree();
  await sh(cmd);
  expect([(await undo()).conflicts, tree()]).toEqual([[], original]);
});

test("a link whose target is not UTF-8 is named, and never comes back with another target", async () => {
  const { at, sh } = await withShell({});
  fs.symlinkSync(Buffer.from("café", "latin1"), at("link"));
  expect(await sh("rm link")).toMatchObject({ files: [], notCovered: [expect.stringMatching(/^link: .*UTF-8/)] });
});

test.for([
  ["made", "mkdir -p new/deep; touch new/deep/a new/b; chmod -R a-w new"],
  ["moved away", "chmod -R u+w cache; mv cache .."],
  ["opened for a moment", "chmod u+w cache; rm cache/top; touch cache/new; chmod u-w cache"],
])("read-only folders that a command %s are undone and redone by a user who is bound by modes", ([, cmd]) => {
  const { root, home, cwd } = scratchFolders();
  // More than an undo writes at once.
  const many = Array.from({ length: 510 }, (_, n) => [`cache/deep/${n}`, `${n}`]);
  writeTree(cwd, { "cache/top": "1", ...Object.fromEntries(many) });
  const bound = process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];
  const env = { PATH: "/usr/bin:/bin", HOME: root, CODE_MODE_HOME: home };
  const run = (args: string[], input = "") => execFileSync("env", args, { cwd, env, input, stdio: "pipe" }).toString();
  const codeMode = (args: string[], input = "") => run([...bound, path.join(BIN, "code-mode"), ...args], input);
  const state = () => [treeOf(cwd), run(["find", ".", "-type", "d", "-printf", "%p %m\n"]).split("\n").sort()];
  run(["chmod", "-R", "a-w", "cache"]);
  try {
    const original = state();
    codeMode(["run", "--sandbox", "danger-full-access", "-"], exec(`sh -c '${cmd}'`));
    const changed = state();
    expect(changed).not.toEqual(original);
    codeMode(["undo"]);
    expect(state()).toEqual(original);
    codeMode(["redo"]);
    expect(state()).toEqual(changed);
  } finally {
    run(["chmod", "-R", "u+w", "."]);
  }
});

describe("a folder with a build's name is covered", () => {
  test.for(["sha1", "sha256"])("if a nested repository with %s ids tracks a file in it", async (format) => {
    const { cwd, at, sh } = await withShell({ ".gitignore": "build\n", "lib/.gitignore": "build", "lib/build/a": "1" });
    git(cwd, "init", "-q");
    git(at("lib"), "init", "-q", `--object-format=${format}`);
    git(at("lib"), "add", "-f", "build");
    expect((await sh("rm -r lib/build")).files).toEqual(["lib/build/a delete"]);
  });

  test.for(["drafts", "drafts/*", "Build"])("if all that is ignored is %s", async (rule) => {
    const built = { "drafts/app/package.json": "{}", "drafts/app/Build/a": "1", "drafts/app/node_modules/a": "1" };
    const { sh } = await withShell({ ".gitignore": rule, "drafts/build/notes": "1", ...built });
    expect((await sh("rm -r drafts/build drafts/app/node_modules")).files).toEqual(["drafts/build/notes delete"]);
  });
});

test("a git folder under another name is no part of the review", async () => {
  const { cwd, sh } = await withShell({ a: "1\n" }, UNCONFINED);
  git(cwd, "init", "-q", "--separate-git-dir=.bare");
  expect((await sh("echo 2 > a; git add a")).files).toEqual(["a update"]);
});

test("an undo asks if HEAD moved in the nested repository of its files, and not if it did in another", async () => {
  const { at, ask, sh, thread } = await withShell({ "one/a": "1\n", "one/b": "1\n", "two/a": "1\n" }, UNCONFINED);
  for (const name of ["one", "two"]) commitAll(at(name));
  await thread.run(patch(update("one/b", "1", "2")));
  await sh(`echo 2 | tee one/a two/a; cd one; ${COMMIT}`);
  const asks = async (name: string) => (await ask("changes/undo", { paths: [at(name)] })).headMoved;
  expect([await asks("one/a"), await asks("one/b"), await asks("two/a")]).toEqual([true, true, false]);
});

test("a secret in a file's name is on no card, and in no note of a command or an undo", async () => {
  const secret = "Zq81hfKs02mvPqL7xw93";
  const first = await withShell({ ".env": `API_KEY=${secret}\n` }, UNCONFINED);
  expect((await first.sh('. ./.env; touch "data?key=$API_KEY"')).files).toEqual(["data?key=[secret:API_KEY] add"]);
  const { undo, told } = await first.reload();
  await undo();
  const notes = await told();
  expect([notes.includes(secret), notes.match(/key=\[secret:API_KEY]/g)?.length]).toEqual([false, 2]);
});

test("what a running command changes while git's files are being copied for another is not missed", async () => {
  const many = Array.from({ length: 60 }, (_, n) => [`many/${n}`, noise(n, 1_000_000)]);
  const { owner, cwd, at, thread, read, review, undo } = await withShell({
    ...Object.fromEntries(many),
    last: "1\n".repeat(600_000),
  });
  commitAll(cwd);
  await thread.start(exec("echo ready; until [ -e stop ]; do sleep 0.1; done", { yield_time_ms: 30_000 }));
  await thread.until(() => thread.items("commandExecution")[0]?.aggregatedOutput === "ready\n");
  owner.configure(UNCONFINED.settings);
  const second = thread.run(exec("touch stop"));
  await thread.until(() => !!thread.items("commandExecution")[1]?.progress);
  fs.writeFileSync(at("last"), "2\n");
  await second;
  expect(await review()).toContain("last update pending");
  await undo({ paths: [at("last")] });
  expect(read("last").length).toBe(1_200_000);
});

test.for([
  ["a file changes", /changed while it was being edited\. Read it and try again\. By then, 500 files had been undone/],
  ["the disk is full", /\(No space\)\. Free some disk space\. By then, 500 files had been undone/],
] as const)("if %s in a later batch of an undo, its error does not say that nothing changed", async ([fault, said]) => {
  const { thread, at, undo } = await openFolder({});
  const names = Array.from({ length: 501 }, (_, index) => `f${index}`);
  await thread.run(patch(...names.map((name) => `*** Add File: ${name}\n+new`)));
  // oxlint-disable-next-line typescript/unbound-method
  const { call } = UndoStore.prototype;
  const spy = vi.spyOn(UndoStore.prototype, "call").mockImplementation(async function (this: UndoStore, ...args) {
    const left = args[0] === "keep" ? fs.readdirSync(at("")) : [];
    if (left.length === 1 && fault === "the disk is full") throw new Error("No space");
    if (left.length === 1) fs.writeFileSync(at(left[0]), "mine");
    return call.apply(this, args);
  });
  onTestFinished(() => spy.mockRestore());
  await expect(undo()).rejects.toThrow(said);
});
