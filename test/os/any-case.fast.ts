import { rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { pathsInAnyCase } from "../../src/os/any-case.ts";
import { scratchFolders } from "../support/owner.ts";

test.each([0, 300])(
  "beside %i other files, one is found in any case, and its coming and going is seen at once",
  (others) => {
    const { cwd } = scratchFolders();
    const found = (name: string) => pathsInAnyCase(cwd, [name]).map((each) => path.basename(each));
    for (let at = 0; at < others; at++) writeFileSync(path.join(cwd, `${at}`), "");
    writeFileSync(path.join(cwd, "Claude.md"), "");
    expect([found("CLAUDE.md"), found("AGENTS.md")]).toEqual([["Claude.md"], []]);
    writeFileSync(path.join(cwd, "AGENTS.md"), "");
    expect([found("CLAUDE.md"), found("AGENTS.md")]).toEqual([["Claude.md"], ["AGENTS.md"]]);
    rmSync(path.join(cwd, "Claude.md"));
    expect(found("CLAUDE.md")).toEqual([]);
  },
);
