// The kernel is the oracle: it opens each path, and /proc says which file that was.
import {
  closeSync,
  constants,
  mkdirSync,
  mkdtempSync,
  openSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { attempt, codeOf } from "../../src/base/errors.ts";
import { entryAt } from "../../src/os/files.ts";
import { ancestry, realPath, realPathFrom, resolvePath } from "../../src/os/paths.ts";

const NAMES = ["a", "b", "c"];

function scratch() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "code-mode-paths-")));
  onTestFinished(() => rmSync(root, { recursive: true }));
  return root;
}

/** The file that the kernel opens for a path, or the code of its error. */
function kernelOpens(path: string, flags = constants.O_RDONLY): { file?: string; error?: string } {
  try {
    const descriptor = openSync(path, flags);
    const file = readlinkSync(`/proc/self/fd/${descriptor}`);
    closeSync(descriptor);
    return { file };
  } catch (error) {
    return { error: codeOf(error) };
  }
}

const joined = (names: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...names), { minLength: 1, maxLength }).map((each) => each.join("/"));
/** With so few names, links often dangle, chain and loop. */
const link = fc.record({ target: joined([...NAMES, ".."], 3), isAbsolute: fc.boolean() });
const entry = fc.tuple(joined(NAMES, 3), fc.oneof(fc.constantFrom("folder", "folder", "file"), link));
const anyPath = joined([...NAMES, ...NAMES, "..", "..", ".", "new"], 5);
const outAgain = fc.tuple(joined(NAMES, 2), joined([...NAMES, "new"], 1)).map((parts) => parts.join("/../"));
const paths = fc.array(fc.oneof(anyPath, outAgain), { minLength: 40, maxLength: 40 });

test("in any tree of folders, files and links, a path leads where the kernel takes it", async () => {
  const root = scratch();
  const seen = { opened: 0, created: 0, notByText: 0, throughDangling: 0, ELOOP: 0, ENOTDIR: 0, ENOENT: 0 };
  let trees = 0;
  // Deep enough that `..` seldom leaves the scratch folder. Nothing is created where it does.
  const depth = "x/".repeat(6);
  const isInside = (path: string) => path.startsWith(`${root}/`);

  const property = fc.property(fc.array(entry, { minLength: 6, maxLength: 14 }), paths, (entries, paths) => {
    const cwd = resolve(root, String(trees++), depth);
    mkdirSync(cwd, { recursive: true });
    for (const [name, kind] of entries.toSorted(([a], [b]) => a.length - b.length)) {
      const folder = kernelOpens(resolve(cwd, name, "..")).file;
      if (!folder || !isInside(folder)) continue;
      const path = join(folder, name.slice(-1));
      // This fails, as it may, where the name is taken or the parent is a file.
      attempt(() => {
        if (kind === "folder") mkdirSync(path);
        else if (kind === "file") writeFileSync(path, "", { flag: "wx" });
        else symlinkSync(kind.isAbsolute ? `${cwd}/${kind.target}` : kind.target, path);
      });
    }

    for (const path of paths) {
      const whole = `${cwd}/${path}`;
      const [real, resolved] = [realPath(whole), attempt(() => resolvePath(cwd, path))];
      expect(realPathFrom(cwd, path)).toBe(real);
      let { file, error } = kernelOpens(whole);
      const kind = file ? "opened" : "created";
      if (error === "ENOENT" && isInside(real)) {
        ({ file } = kernelOpens(whole, constants.O_CREAT | constants.O_WRONLY));
        if (file) unlinkSync(file);

        if (file && attempt(() => readlinkSync(whole))) seen.throughDangling++;
      }
      seen[file ? kind : error]++;
      if (file && file !== realPath(resolve(whole))) seen.notByText++;

      const leftLinks = ancestry(resolved ?? "/").filter((each) => entryAt(each)?.isSymbolicLink());
      // Where a folder is missing the kernel has no answer. A tool may create it, so no link may be left in the path.
      const expected = file ?? (error === "ENOENT" && resolved ? real : undefined);
      expect([path, real, resolved, leftLinks]).toEqual([path, file ?? real, expected, []]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
  // Each kind of case has to have come up, or the run proved nothing about it.
  expect(Object.entries(seen).filter(([, count]) => count < 10)).toEqual([]);
});

test("a loop is refused in words for the model, also behind a missing folder", () => {
  const root = scratch();
  symlinkSync("loop", join(root, "loop"));
  symlinkSync("missing/../dangling", join(root, "dangling"));
  expect(() => resolvePath(root, "loop/a")).toThrow("Cannot use loop/a: its symbolic links form a loop.");
  expect(() => resolvePath(root, "dangling")).toThrow("form a loop");
  expect(realPath(join(root, "loop/a"))).toBe(join(root, "loop/a"));
});

test("a link before missing folders is followed, however many they are", () => {
  const root = scratch();
  symlinkSync("not yet", join(root, "link"));
  expect(resolvePath(root, "link/a/b/../c")).toBe(join(root, "not yet/a/c"));
  const long = "/a".repeat(50_000);
  expect(realPath(`${root}/link${long}`)).toBe(`${root}/not yet${long}`);
});
