import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { BIN, scratchFolders, startOwner } from "../support/owner.ts";

test("programs that were installed with no run bits, as from a VSIX built on Windows, run a cell and a search", async () => {
  const { binDir } = (await startOwner()).host;
  chmodSync(path.join(binDir, "code-mode-host"), 0o666);
  rmSync(path.join(binDir, "rg"));
  writeFileSync(path.join(binDir, "rg"), readFileSync(path.join(BIN, "rg")), { mode: 0o666 });

  const owner = await startOwner({}, scratchFolders(), { binDir });
  owner.write("a.txt", "needle");
  const cell = await (await owner.newThread()).run('text(await tools.search({ pattern: "needle", files_only: true }))');
  expect(cell).toMatchObject({ error: null, text: '["a.txt"]' });
});
