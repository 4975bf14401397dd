import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { BIN, scratchFolders } from "../support/owner.ts";
import { patch, treeOf, update, writeTree } from "./support.ts";

const NAMES = Array.from({ length: 300 }, (_, n) => `f${n + 100}`);
const PATCH = patch(...NAMES.map((name) => update(name, "old", "new")));

function setUp(padding: (name: string) => string) {
  const folders = scratchFolders();
  writeTree(folders.cwd, Object.fromEntries(NAMES.map((name) => [name, `old\n${padding(name)}`])));
  function codeMode(args: string[], stdin = "", limit = "unlimited") {
    const env = { PATH: "/usr/bin:/bin", HOME: folders.root, CODE_MODE_HOME: folders.home };
    const command = ["-c", `ulimit -f ${limit}; exec "$@"`, "sh", path.join(BIN, "code-mode"), ...args];
    const child = spawn("/bin/sh", command, { cwd: folders.cwd, env });
    onTestFinished(() => void child.kill("SIGKILL"));
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
    child.stdin.end(stdin);
    return { child, ended: once(child, "close").then(([code]) => ({ code, output })) };
  }
  return { cwd: folders.cwd, codeMode, original: treeOf(folders.cwd) };
}

test("a kill in the middle of a 300-file patch leaves whole files, and the next start offers to undo them", async () => {
  const { cwd, codeMode, original } = setUp((name) => `${name.repeat(20_000)}\n`);
  const { child, ended } = codeMode(["run", "-"], PATCH);
  const watcher = fs.watch(cwd, (_event, name) => name === NAMES[3] && child.kill("SIGKILL"));
  await ended;
  watcher.close();

  const tree = treeOf(cwd);
  const written = NAMES.filter((name) => tree[name] !== original[name]);
  expect(Object.keys(tree)).toEqual(NAMES);
  expect(written.filter((name) => tree[name] !== original[name].replace("old", "new"))).toEqual([]);
  const offer = `cut short after ${written.length} of its 300 files`;
  expect((await codeMode(["run", "-"], "1").ended).output).toContain(offer);
  expect((await codeMode(["recover", "undo"]).ended).code).toBe(0);
  expect(JSON.stringify(treeOf(cwd)) === JSON.stringify(original)).toBe(true);
  expect(await codeMode(["run", "-"], "1").ended).toEqual({ code: 0, output: "1\n" });
}, 90_000);

test.for([["apply-patch"], ["run", "-"]])("%s that runs out of room half way changes nothing", async (args) => {
  const { cwd, codeMode, original } = setUp((name) => (name === NAMES[150] ? "x".repeat(3_000_000) : ""));
  const { code, output } = await codeMode(args, PATCH, "2000").ended;
  expect([code, output]).toEqual([1, expect.stringContaining("No file was changed")]);
  expect(JSON.stringify(treeOf(cwd)) === JSON.stringify(original)).toBe(true);
});
