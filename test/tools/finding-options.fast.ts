import { mkdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { expect, test } from "vitest";
import { fakeEditor, openFolder } from "../changes/support.ts";
import { tools, workspace } from "./support.ts";

const binDir = dirname(rgPath);

test("context gives each match its own lines, and a direct call reads as ripgrep prints", async () => {
  using folder = workspace({ a: "hit\r\n2\r\nhit\r\nhit\r\n5\r\n6\r\n7\r\nhit", b: "1:-\nhit\n\n" });
  const rows = await folder.call("search", { pattern: "hit", context: 1 });
  expect(rows.map(({ before, after }) => [before, after])).toEqual([
    [[], ["2"]],
    [["2"], ["hit"]],
    [["hit"], ["5"]],
    [["7"], []],
    [["1:-"], [""]],
  ]);
  expect(tools.search.format(rows)).toBe(
    "a:1:hit\na-2-2\na:3:hit\na:4:hit\na-5-5\n--\na-7-7\na:8:hit\n--\nb-1-1:-\nb:2:hit\nb-3-",
  );
  expect(tools.search.format(await folder.call("search", { pattern: "[25]" }))).toBe("a:2:2\na:5:5");
});

test("literal finds any text as it is written, and a bad expression points to it", async () => {
  const text = String.raw`f(a[0], "\n") {^$.*+?|} -x #`;
  using folder = workspace({ a: text, b: "f(a0" });
  expect(await folder.call("search", { pattern: text, literal: true })).toEqual([{ path: "a", line: 1, text }]);
  for (const pattern of ["f(a", String.raw`"\n"`])
    await expect(folder.call("search", { pattern })).rejects.toThrow(/literal: true/);
});

test("files_only gives each text file's path once", async () => {
  using folder = workspace({ b: "x\nx", a: "x", none: "y", binary: `x\n${"-\n".repeat(200_000)}\0` });
  const paths = await folder.call("search", { pattern: "x", files_only: true, context: 2 });
  expect([paths, tools.search.format(paths)]).toEqual([["a", "b"], "a\nb"]);
  expect(await folder.call("search", { pattern: "x", files_only: true, path: "b" })).toEqual(["b"]);
});

test("each option sees unsaved text, and none shows a private or ignored file", async () => {
  const { editor, buffers } = fakeEditor();
  const files = { ".gitignore": "*.log", ".env": "f(", "[a] b.ts": "", "gone.ts": "f(", "c.log": "", "x.env": "" };
  const { thread, at } = await openFolder(files, { options: { buffers, binDir } });
  for (const name of ["[a] b.ts", "c.log", "x.env"]) editor.unsaved.set(at(name), "1\nf(\n3\n");
  editor.unsaved.set(at("gone.ts"), "");
  const find = async (more: object) =>
    JSON.parse(
      (await thread.run(`text(await tools.search(${JSON.stringify({ pattern: "f(", literal: true, ...more })}))`)).text,
    );
  expect(await find({ context: 1 })).toEqual([{ path: "[a] b.ts", line: 2, text: "f(", before: ["1"], after: ["3"] }]);
  expect(await find({ files_only: true })).toEqual(["[a] b.ts"]);
  expect(await find({ files_only: true, glob: "*.js" })).toEqual([]);
});

test.for([
  [{ glob: "packages/*" }, ["packages/README.md", "packages/a/", "packages/b/", "packages/empty/"]],
  [{ glob: "packages/*/" }, ["packages/a/", "packages/b/", "packages/empty/"]],
  [{ glob: "packages/e*" }, ["packages/empty/"]],
  [{ glob: "packages/*/src/*" }, ["packages/a/src/a.ts"]],
  [{ glob: "./*" }, [".gitignore", "packages/"]],
  [{ glob: "**/s*/" }, ["packages/a/src/"]],
  [{ glob: "../other/*" }, ["../other/c/"]],
  [{ path: "packages/a" }, ["packages/a/src/", "packages/a/src/a.ts"]],
  [{ path: "packages/b/b.ts" }, ["packages/b/b.ts"]],
])("%j gives folders on request, and never otherwise", async ([args, expected]) => {
  const paths = ["README.md", "a/src/a.ts", "b/b.ts", "dist/out.js", "../../other/c/c.ts"];
  using folder = workspace({
    ".gitignore": "dist",
    ...Object.fromEntries(paths.map((path) => [`packages/${path}`, ""])),
  });
  for (const name of ["packages/empty", ".git"]) mkdirSync(folder.at(name));
  symlinkSync("a", folder.at("packages/link"));
  expect(await folder.call("list_files", { ...(args as object), folders: true })).toEqual(expected);
  expect((await folder.call("list_files", args)).filter((path) => path.endsWith("/"))).toEqual([]);
});

test("a private folder is named, but not what it holds", async () => {
  const { thread } = await openFolder({ ".ssh/keys/id": "" }, { options: { binDir } });
  expect((await thread.run("text(await tools.list_files({ folders: true }))")).text).toBe('[".ssh/"]');
});

test.for([
  ["caf\u00e9", "cafe\u0301"],
  ["vi\u1ec7t", "vi\u00ea\u0323t", "vie\u0323\u0302t"],
  ["\ud55c", "\u1112\u1161\u11ab"],
])("globs and patterns find every spelling of %s", async (spellings) => {
  using folder = workspace(Object.fromEntries(spellings.map((word, at) => [`${at}/${word}/${word}.md`, `(${word})`])));
  const anyLetters = "?".repeat(spellings[0].length);
  for (const word of spellings) {
    for (const glob of [`*/${word}/*`, `{${word},x}.md`, `${anyLetters}.md`])
      expect(await folder.call("list_files", { glob })).toHaveLength(spellings.length);
    expect(await folder.call("list_files", { glob: `!${word}` })).toEqual([]);
    for (const args of [{ pattern: `(${word})`, literal: true }, { pattern: `(?i)(?<=\\()${word.toUpperCase()}\\)` }])
      expect(await folder.call("search", args)).toHaveLength(spellings.length);
  }
});

test("a class of accented letters finds them decomposed, and the rest of a pattern keeps its meaning", async () => {
  using folder = workspace({ a: "cafe\u0301s\ncaf\u00e9s\ncafes\ncaf|s" });
  const lines = async (pattern) => (await folder.call("search", { pattern })).map(({ line }) => line);
  expect(await lines("f[\u00e8\u00e9]s")).toEqual([1, 2]);
  expect(await lines("f[^\u00e9]s")).toEqual([3, 4]);
  expect(await lines("f[[:digit:]\u00e9]s")).toEqual([1, 2]);
  expect(await lines("(?P<\u00e9>f)e\\x{301}")).toEqual([1]);
});

test("a pattern given as `path` points to `glob`, unless a folder has that name", async () => {
  using folder = workspace({ "packages/a/b": "", "{c}/d": "" });
  await expect(folder.call("list_files", { path: "packages/*" })).rejects.toThrow(/Give a pattern as `glob`/);
  expect(await folder.call("list_files", { path: "{c}" })).toEqual(["{c}/d"]);
});
