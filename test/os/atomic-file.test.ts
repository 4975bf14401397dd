// Linux refuses to rename over a file that is mounted by itself, as Windows does over one that is held open.
// test/emulators has the same on Windows.
import { spawnSync } from "node:child_process";
import { chmodSync, linkSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { BIN, scratchFolders } from "../support/owner.ts";

const MODULE = JSON.stringify(path.resolve("src/os/atomic-file.ts"));

/** A folder with the file `held`, and a way to run programs for which that is mounted. */
function withHeldFile() {
  const { cwd, home } = scratchFolders();
  const held = path.join(cwd, "held");
  writeFileSync(held, "old text\n");
  const run = (command: string[], input = "") => {
    const args = ["--dev-bind", "/", "/", "--bind", held, held, ...command];
    return spawnSync("bwrap", args, { cwd, input, encoding: "utf8", env: { ...process.env, CODE_MODE_HOME: home } });
  };
  return {
    held,
    codeMode: (args: string[], input?: string) => run([path.join(BIN, "code-mode"), ...args], input),
    script: (source: string) => run([process.execPath, "-e", `const atomic = require(${MODULE}); ${source}`]),
    tree: () => Object.fromEntries(readdirSync(cwd).map((name) => [name, readFileSync(path.join(cwd, name), "utf8")])),
  };
}

test("an edit and its undo write a held file in place, and leave no draft", () => {
  const { codeMode, tree } = withHeldFile();
  const cell = 'await tools.edit_file({ path: "held", old_string: "old text", new_string: "new" })';
  expect([codeMode(["run", "-"], cell).status, tree()]).toEqual([0, { held: "new\n" }]);
  expect([codeMode(["undo"]).status, tree()]).toEqual([0, { held: "old text\n" }]);
});

test("a private file that is written in place becomes private", () => {
  const { held, script, tree } = withHeldFile();
  chmodSync(held, 0o644);
  expect(script('atomic.writeAtomicallySync("held", "a longer secret")').stderr).toBe("");
  expect([tree(), statSync(held).mode & 0o777]).toEqual([{ held: "a longer secret" }, 0o600]);
});

test("a change that comes between two tries is not overwritten", () => {
  const { script, tree } = withHeldFile();
  const { stderr } = script(`let tries = 0;
    const confirm = () => { if (++tries > 1) throw new Error("It changed."); };
    atomic.replaceFromDraft("held", "draft", () => fs.promises.writeFile("draft", "new"), confirm)`);
  expect([stderr, tree()]).toEqual([expect.stringContaining("Error: It changed."), { held: "old text\n" }]);
});

test("a held file is not written in place where a rename would have left its other names alone", () => {
  const { held, script, tree } = withHeldFile();
  linkSync(held, `${held}-too`);
  expect(script('atomic.writeAtomicallySync("held", "new")').stderr).toContain("EBUSY");
  expect(tree()).toEqual({ held: "old text\n", "held-too": "old text\n" });
});
