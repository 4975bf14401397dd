import { writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { COUNT_LINES, moduleWith, saveFile } from "../../cells/saved/support.ts";
import { scratchFolders } from "../../support/owner.ts";
import { codeMode } from "./support.ts";

test("code-mode tool lists saved cells, runs one with no model, and says what is wrong with another", async () => {
  const folders = scratchFolders();
  const tool = (args: string[], stdin = "") => codeMode(["tool", ...args], { folders, stdin }).result;
  writeFileSync(path.join(folders.cwd, "a b.txt"), "one\ntwo\n");
  saveFile(folders.cwd, "count-lines.ts", COUNT_LINES);
  saveFile(folders.cwd, "fails.js", moduleWith('throw new Error("No luck.");'));
  saveFile(folders.cwd, "broken.js", "\nexport default (");
  const broken = "code-mode: .code-mode/tools/broken.js:2: SyntaxError: Unexpected token\n";
  const counted = { code: 0, stdout: '{"lines":2}\n', stderr: "" };

  expect(await tool([])).toEqual({
    code: 1,
    stdout: "count_lines { path, limit? }\n  Counts a file's lines.\nfails\n  A test.\n",
    stderr: broken,
  });
  expect(await tool(["count-lines", "a", "b.txt"])).toEqual(counted);
  expect(await tool(["count_lines", "-"], '{\n  "path": "a b.txt"\n}\n')).toEqual(counted);
  expect(await tool(["fails"])).toEqual({
    code: 1,
    stdout: "",
    stderr: ".code-mode/tools/fails.js:3: Error: No luck.\n",
  });
  saveFile(folders.cwd, "hasty.mjs", moduleWith('tools.read_file({ path: "a b.txt" });'));
  expect((await tool(["hasty"])).stdout).toMatch(/^\.code-mode\/tools\/hasty\.mjs:3: Warning: .*not awaited.*\n$/);
  expect(await tool(["broken"])).toEqual({ code: 1, stdout: "", stderr: broken });
});
