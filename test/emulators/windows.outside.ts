import { writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { nameLimits, succeeded, testFirstDay, useEmulator } from "./scenarios.ts";
import { startWine } from "./wine.ts";

vi.setConfig({ testTimeout: 300_000, hookTimeout: 60_000 });
const workspace = useEmulator(startWine);

testFirstDay(workspace, "win32-x64");

test("an edit that meets a locked file says so, and puts back the held file that it had written", async () => {
  const original = { "held.txt": "one\n", "locked.txt": "one\n" };
  const { emulator, at, run, tree } = workspace(original);
  await using _held = await emulator.hold(at("held.txt"));
  await using _locked = await emulator.hold(at("locked.txt"), "Read");
  const updates = Object.keys(original).map((name) => `*** Update File: ${name}\n@@\n-one\n+two and three\n`);
  const patch = `*** Begin Patch\n*** Add File: new.txt\n+new\n${updates.join("")}*** End Patch`;
  const { code, stderr } = await run(`await tools.apply_patch(${JSON.stringify(patch)})`);
  expect(stderr).toMatch(/Cannot write locked.txt: another program has it open.*No file was changed/);
  expect([code, tree()]).toEqual([1, original]);
});

test("an edit refuses a name that Windows reserves, and a move that changes only letter case", async () => {
  const { run, tree } = workspace({ "a.txt": "a" });
  const names = ["nul", "src/aux.ts", ".mcp.json::$DATA", ".vscode./tasks.json", "what?.txt"];
  const move = "*** Begin Patch\n*** Update File: a.txt\n*** Move to: A.txt\n*** End Patch";
  const { stdout } = await run(`const show = (error) => text(error.message);
    for (const path of ${JSON.stringify(names)}) await tools.write_file({ path, content: "" }).catch(show);
    await tools.apply_patch(${JSON.stringify(move)}).catch(show)`);
  const refusals = [...names.map(() => "Windows does not allow the name"), "Rename it with a command"];
  expect(stdout.trim().split("\n")).toEqual(refusals.map((words) => expect.stringContaining(words)));
  expect(tree()).toEqual({ "a.txt": "a" });
});

test("the package for Windows on Arm runs a cell on the x64 host", async () => {
  const { emulator, cwd, at } = workspace();
  const codeMode = await emulator.install("win32-arm64");
  writeFileSync(at("cell.js"), "text(6 * 7)");
  expect(await codeMode(["run", "cell.js"], cwd)).toEqual(succeeded("42\n"));
});

nameLimits("Wine", {
  "symbolic links": "It reports that it made one, and makes none.",
  "Windows PowerShell 5": "Its own is a stub, so commands ran in PowerShell 7.",
  "a command on a terminal": "Its pseudoconsole passes on no output.",
  "Arm programs": "Of the package for Windows on Arm, only the x64 host ran.",
  "the editor": "The terminal command drove the programs of the VSIX.",
});
