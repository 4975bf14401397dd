import * as fs from "node:fs";
import { expect, test } from "vitest";
import { patch, treeOf, update } from "../changes/support.ts";
import { runPlan, workspace } from "./support.ts";

const [COMPOSED, DECOMPOSED] = ["caf\u00e9/r\u00e9sum\u00e9", "cafe\u0301/re\u0301sume\u0301"];
/** macOS takes both spellings for one name by itself, so twins cannot be made there. */
const canHaveTwins = process.platform !== "darwin";

test.for([
  [DECOMPOSED, COMPOSED],
  [COMPOSED, DECOMPOSED],
  ["cafe\u0301/r\u00e9sume\u0301", COMPOSED],
  ["한글/a".normalize("NFD"), "한글/a"],
  ["shots/10.30\u202fAM", "shots/10.30 AM"],
])("every tool takes %s for a name that looks the same", async ([onDisk, path]) => {
  using folder = workspace({ [onDisk]: "1\n" });
  const names = () => Object.keys(treeOf(folder.cwd));
  const [parent] = names();
  expect(await folder.call("read_file", { path })).toBe("1\n");
  await folder.call("write_file", { path, content: "2\n" });
  await folder.call("edit_file", { path, old_string: "2", new_string: "3" });
  await folder.call("apply_patch", patch(update(path, "3", "4"), `*** Add File: ${path}-new\n+1`));
  expect([names().length, fs.readFileSync(folder.at(onDisk), "utf8")]).toEqual([3, "4\n"]);
  await folder.call("apply_patch", patch(`*** Delete File: ${path}`, `*** Delete File: ${path}-new`));
  expect(names()).toEqual([parent]);
});

test("policy is given the place that a look-alike leads to", async () => {
  using folder = workspace({ "../other/a": "" });
  fs.symlinkSync("../other", folder.at("e\u0301"));
  const { action } = await folder.plan("read_file", { path: "\u00e9/a" });
  expect(action).toEqual({ kind: "read", path: folder.at("../other/a") });
});

test.runIf(canHaveTwins)("of twins, the exact name is taken, and a third spelling is told of both", async () => {
  using folder = workspace({ "\u00e9\u00e9": "composed", "e\u0301e\u0301": "decomposed" });
  expect(await folder.call("read_file", { path: "e\u0301e\u0301" })).toBe("decomposed");
  await expect(folder.call("write_file", { path: "\u00e9e\u0301", content: "" })).rejects.toThrow(
    String.raw`"e\u0301e\u0301" and "\u00e9\u00e9" look the same`,
  );
});

test.runIf(canHaveTwins)("two spellings of a new name make no twins, in parallel or in one patch", async () => {
  using folder = workspace();
  const planned = await Promise.all(
    [COMPOSED, DECOMPOSED].map((path) => folder.plan("write_file", { path, content: "" })),
  );
  await Promise.allSettled(planned.map((write) => runPlan(write)));
  await expect(
    folder.call("apply_patch", patch("*** Add File: \u00f1\n+1", "*** Add File: n\u0303\n+2")),
  ).rejects.toThrow(/No file was changed/);
  expect(Object.keys(treeOf(folder.cwd))).toEqual(["caf\u00e9", COMPOSED]);
});

test("a move to another spelling is refused, not reported as done", async () => {
  using folder = workspace({ [DECOMPOSED]: "1\n" });
  const move = patch(`*** Update File: ${DECOMPOSED}\n*** Move to: ${COMPOSED}\n-1\n+2`);
  await expect(folder.call("apply_patch", move)).rejects.toThrow(/look the same.*with a command/);
});
