import { execFileSync, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { loadPty } from "../../../src/os/processes/terminal.ts";
import { BIN, scratchFolders, startOwner } from "../../support/owner.ts";

const PROGRAM = path.join(BIN, "code-mode");
const TEN_LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";
const COMMIT = "git add -A && git -c user.name=A -c user.email=a@example.com commit -qm All";

function project(setUp: string) {
  const folders = scratchFolders();
  const { root, home, cwd } = folders;
  const options = { cwd, env: { PATH: "/usr/bin:/bin", HOME: root, CODE_MODE_HOME: home } };
  const shell = (script: string, input = "", folder = cwd) =>
    execFileSync("sh", ["-c", script], { ...options, cwd: folder, input, encoding: "utf8" });
  async function codeMode(args: string[], stdin = "") {
    const child = spawn(PROGRAM, args, options);
    child.stdin.on("error", () => {}).end(stdin);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { code, stdout, stderr };
  }
  function onTerminal(...args: string[]) {
    const terminal = loadPty(BIN).spawn(PROGRAM, args, options);
    onTestFinished(() => terminal.kill());
    const screen = new EventEmitter();
    let shown = "";
    terminal.onData((data) => screen.emit("data", (shown += data)));
    return {
      type: (keys: string) => terminal.write(keys),
      async shows(pattern: RegExp) {
        while (!pattern.test(shown)) await once(screen, "data");
        return shown;
      },
    };
  }
  shell(setUp);
  return {
    folders,
    shell,
    onTerminal,
    codeMode: (...args: string[]) => codeMode(args),
    /** Runs a command in a new thread. */
    agent: (cmd: string) => codeMode(["run", "-"], `void (await tools.exec_command(${JSON.stringify({ cmd })}))`),
    read: (name: string) => readFileSync(path.join(cwd, name), "utf8"),
    tree: (folder = cwd) =>
      shell("find . ! -type d -printf '%p %m %l\\n' | sort; find . -type f -exec md5sum {} + | sort", "", folder),
  };
}

test("a command's changes are listed, printed as a patch that applies, undone and redone", async () => {
  const { folders, shell, agent, codeMode, tree } = project(String.raw`seq 10 > edited; seq 20 > old; seq 3 > gone
    echo true > script; printf '\357\273\277a\r\nb\r\n' > windows; printf '\0\1' > picture; ln -s edited link`);
  const [first, copy] = [tree(), path.join(folders.root, "copy")];
  cpSync(folders.cwd, copy, { recursive: true, verbatimSymlinks: true });
  const ran = await agent(`sed -i s/5/five/ edited; mv old 'new name'; mv picture image; unlink gone; chmod +x script
    sed -i s/b/c/ windows; ln -sf script link; echo true > made; chmod +x made`);
  expect(ran).toMatchObject({
    code: 0,
    stdout: "",
    stderr: expect.stringMatching(/changed:\n[^]* {2}M edited \+1 -1\n/),
  });
  const changed = tree();

  const { code, stdout: patch } = await codeMode("diff");
  expect(code).toBe(0);
  expect(patch).toContain('rename from old\nrename to "new name"\n');
  shell("git apply", patch, copy);
  expect(tree(copy)).toBe(changed);

  expect(await codeMode("undo")).toMatchObject({ code: 0, stdout: expect.stringContaining("\n  edited\n") });
  expect(tree()).toBe(first);
  expect(await codeMode("diff")).toEqual({
    code: 0,
    stdout: "",
    stderr: expect.stringMatching(/No change is waiting/),
  });
  expect(await codeMode("redo")).toMatchObject({ code: 0 });
  expect(tree()).toBe(changed);
  expect(await codeMode("redo")).toEqual({ code: 0, stdout: "", stderr: expect.stringMatching(/nothing to redo/) });
});

test("the person's change is not in the diff, and is left by undo or is a conflict that exits 1", async () => {
  const { shell, agent, codeMode, read } = project("seq 10 > a; seq 10 > b");
  await agent("sed -i s/2/two/ a b");
  shell("sed -i s/9/mine/ a; sed -i s/two/mine/ b");
  const diff = await codeMode("diff");
  expect(diff.stdout).not.toMatch(/^[+-]mine/m);
  expect(diff.stderr).toMatch(/would conflict: b\n/);

  expect(await codeMode("undo")).toMatchObject({ code: 1, stderr: expect.stringMatching(/Conflict: b [^]*--force/) });
  expect([read("a"), read("b")]).toEqual([TEN_LINES.replace("9", "mine"), TEN_LINES.replace("2", "mine")]);
  expect(await codeMode("undo", "--force")).toMatchObject({ code: 0 });
  expect(read("b")).toBe(TEN_LINES);
  await codeMode("redo");
  expect(read("b")).toBe(TEN_LINES.replace("2", "mine"));
});

test("a redo that met a conflict can be forced", async () => {
  const { shell, agent, codeMode, read } = project("echo old > a; echo old > b");
  await agent("echo new | tee a b");
  await codeMode("undo");
  shell("echo mine > b");
  expect(await codeMode("redo")).toMatchObject({ code: 1, stderr: expect.stringMatching(/Conflict: b /) });
  expect(await codeMode("redo", "--force")).toMatchObject({ code: 0 });
  expect([read("a"), read("b")]).toEqual(["new\n", "new\n"]);
});

test("with no id it takes the latest thread that has changes, and an id or a path chooses", async () => {
  const { agent, codeMode, read } = project("mkdir src; echo old | tee a b src/c");
  await agent("echo first | tee a src/c");
  const [id] = /[\da-f-]{36}/.exec((await codeMode("diff")).stderr);
  await agent("echo second > b");
  await agent("true");
  expect((await codeMode("diff")).stdout).toMatch(/^diff --git a\/b b\/b\n[^]*\+second\n$/);
  expect(await codeMode("undo", id, "--path", "b")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/No change to b/),
  });
  await codeMode("undo", id, "--path", "src");
  expect(["a", "b", "src/c"].map(read)).toEqual(["first\n", "second\n", "old\n"]);
  await codeMode("redo");
  expect(read("src/c")).toBe("first\n");
  expect(await codeMode("undo", "a")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/not a thread's id.*--path/),
  });
});

test("after HEAD moved, undo asks, and with no terminal it names the option", async () => {
  const { shell, agent, codeMode, onTerminal, read } = project(`echo old > a; git init -q; ${COMMIT}`);
  await agent("echo new > a");
  shell(COMMIT);
  expect(await codeMode("undo")).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/HEAD has moved.*--across-head/),
  });
  for (const [answer, outcome, content] of [
    ["n", /Nothing was changed/, "new\n"],
    ["y", /Undid/, "old\n"],
  ] as const) {
    const terminal = onTerminal("undo");
    await terminal.shows(/\[y\/N\][^]*> /);
    terminal.type(`${answer}\r`);
    await terminal.shows(outcome);
    expect(read("a")).toBe(content);
  }
  await codeMode("redo", "--across-head");
  expect(await codeMode("undo", "--across-head")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1 file."),
  });
});

test("on a terminal, a file's escape sequences are spelt out", async () => {
  const { agent, onTerminal } = project("true");
  await agent(String.raw`printf '\033]0;title\007 end\n' > a`);
  expect(await onTerminal("diff").shows(/@@[^]* end/)).toContain(String.raw`+\x1b]0;title\x07 end`);
});

test("a command that waits for many files to be copied says so", async () => {
  const { agent } = project("seq 6000 | xargs touch");
  expect((await agent("echo > a")).stderr).toMatch(/^code-mode: Saving .* of 6,000\n/);
});

test("what undo does not cover is named", async () => {
  const { agent, codeMode } = project("truncate -s 65M large");
  const notCovered = expect.stringMatching(/Undo does not cover large: /);
  expect((await agent("echo > a; echo >> large")).stderr).toEqual(notCovered);
  expect((await codeMode("diff")).stderr).toEqual(notCovered);
  expect((await codeMode("undo")).stderr).toEqual(notCovered);
});

test("they work while an editor has the thread open, and leave what is unattributed until it is named", async () => {
  const { folders, codeMode, read } = project("echo old > a");
  const thread = await (await startOwner({}, folders)).newThread();
  await thread.run(`await tools.exec_command({ cmd: "echo new > a" });
    await tools.exec_command({ cmd: "until [ -e anybody ]; do sleep 0.05; done", yield_time_ms: 0 })`);
  writeFileSync(path.join(folders.cwd, "anybody"), "1\n");
  await thread.until(() => thread.state.processes.size === 0 && thread.state.changes.pendingFiles === 2);

  expect((await codeMode("diff")).stdout).toContain("+new\n");
  expect(await codeMode("undo")).toMatchObject({ code: 0, stderr: expect.stringMatching(/Unattributed.*: anybody\n/) });
  expect([read("a"), read("anybody")]).toEqual(["old\n", "1\n"]);
  await codeMode("undo", "--path", "anybody");
  expect(existsSync(path.join(folders.cwd, "anybody"))).toBe(false);
  await thread.until(() => thread.state.changes.pendingFiles === 0);
  expect((await thread.run("text(1)")).text).toBe("1");
});
