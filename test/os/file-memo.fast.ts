import { chmodSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { attempt } from "../../src/base/errors.ts";
import { FileMemo } from "../../src/os/file-memo.ts";
import { entriesOf, entryAt, readSmallFile } from "../../src/os/files.ts";
import { realPath } from "../../src/os/paths.ts";
import { scratchFolders } from "../support/owner.ts";

const PATHS = ["a", "b", "a/a", "a/b", "a/a/a"];
const path = fc.constantFrom(...PATHS);
const CHANGES = {
  folder: (at) => mkdirSync(at, { recursive: true }),
  file: (at, other) => writeFileSync(at, other),
  remove: (at) => rmSync(at, { recursive: true }),
  move: (at, other) => renameSync(at, other),
  link: (at) => symlinkSync("/usr", at),
};
const changes = fc.array(fc.tuple(fc.constantFrom("folder", "folder", "file", "remove", "move"), path, path), {
  maxLength: 6,
});
const LOOKS = { entry: (at) => entryAt(at)?.isFile(), names: entriesOf, text: readSmallFile, real: realPath };

test("a memo that is current has the value that would be worked out now", () => {
  const { root } = scratchFolders();
  let run = 0;
  const looks = fc.array(fc.tuple(fc.constantFrom(...Object.keys(LOOKS)), path), { minLength: 1, maxLength: 3 });
  const property = fc.property(changes, looks, changes, (before, taken, after) => {
    const folder = join(root, String(run++));
    mkdirSync(folder);
    const apply = ([kind, at, other]) => attempt(() => CHANGES[kind](join(folder, at), join(folder, other)));
    const compute = () => taken.map(([kind, at]) => LOOKS[kind](join(folder, at)));
    before.forEach(apply);
    const memo = new FileMemo(compute);
    expect(memo.isCurrent).toBe(true);
    for (const change of after) {
      apply(change);
      expect(memo.isCurrent ? memo.value : compute()).toEqual(compute());
    }
  });
  void fc.assert(property, { seed: 17, numRuns: 200 });
});

test("once times have settled, it outlasts other changes, and still sees a link or a folder's permissions", () => {
  const { cwd } = scratchFolders();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000 });
  onTestFinished(() => void vi.useRealTimers());
  mkdirSync(join(cwd, "a"));
  const [linked, closed] = [0, 1].map((n) => new FileMemo(() => realPath(join(cwd, n ? "a/b" : "b/c"))));
  writeFileSync(join(cwd, "other"), "");
  expect([linked.isCurrent, closed.isCurrent]).toEqual([true, true]);
  const { ctimeMs } = entryAt(cwd)!;
  // File times move in ticks.
  while (entryAt(cwd)!.ctimeMs === ctimeMs) chmodSync(cwd, entryAt(cwd)!.mode);
  CHANGES.link(join(cwd, "b"));
  chmodSync(join(cwd, "a"), 0o500);
  expect([linked.isCurrent, closed.isCurrent]).toEqual([false, false]);
});
