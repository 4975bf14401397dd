import { mkdirSync, readdirSync } from "node:fs";
import { rgPath } from "@vscode/ripgrep";
import * as fc from "fast-check";
import { minimatch } from "minimatch";
import { afterEach, expect, test, vi } from "vitest";
import { planScope, startWalk, walkFiles } from "../../src/tools/files/scope.ts";
import { matcherOf } from "../../src/tools/files/wildcards.ts";
import { workspace } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

const empty = (paths: string[]) => Object.fromEntries(paths.map((path) => [path, "x"]));
const REPOSITORY = { "../.git/HEAD": "" };

test.for([
  ["a stray file with no repository", { "../.gitignore": "*.ts\n", "../.ignore": "*" }],
  ["a repository of dotfiles", { ...REPOSITORY, "../.gitignore": "*\n!.gitignore\n" }],
  ["one that keeps folders", { ...REPOSITORY, "../.gitignore": "\ufeff*\r\n!*/\r\n!.bashrc\r\n" }],
  ["one that excludes everything", { ...REPOSITORY, "../.git/info/exclude": "*" }],
  ["a repository that ignores the workspace", { ...REPOSITORY, "../.gitignore": "/w[o]rk/\n*.ts" }],
  ["one that ignores what is in it", { ...REPOSITORY, "../.gitignore": "work/**" }],
])("%s above the workspace hides nothing, and the workspace's own rules hold", async ([, above]) => {
  const own = { ".gitignore": "*.log\n/src/deep/made\n", "src/.gitignore": "deep/*.js" };
  const files = empty(["src/deep/a.ts", "src/deep/b.log", "src/deep/c.js", "src/deep/made/d.ts"]);
  using folder = workspace({ ...(above as object), ...own, ...files });
  expect(await folder.call("list_files", {})).toEqual([".gitignore", "src/.gitignore", "src/deep/a.ts"]);
  expect(await folder.call("search", { pattern: "x", path: "src/deep", files_only: true })).toEqual(["src/deep/a.ts"]);
});

test.for(["*.log", "/*\n!/work\n*.log"])("a part of a repository keeps its rules %j", async (rules) => {
  using folder = workspace({ ...REPOSITORY, "../.gitignore": rules, ...empty(["a.ts", "b.log"]) });
  expect(await folder.call("list_files", {})).toEqual(["a.ts"]);
});

test.for([
  ["out/*", ["out/a.ts", "out/dist/b.js"]],
  ["out\ndist", ["out/a.ts", "out/dist/b.js"]],
  ["*\n!*/\n!*.ts", ["out/a.ts"]],
] as const)("with the rules %j, a folder given as the path has %j", async ([rules, expected]) => {
  using folder = workspace({ ".git/HEAD": "", ".gitignore": rules, ...empty(["out/a.ts", "out/dist/b.js"]) });
  expect(await folder.call("list_files", { path: "out" })).toEqual(expected);
});

test.for([
  ["packages/a/**/*.ts", ["./packages/a/src/a.ts"]],
  ["{packages/b,docs}/**", ["./docs/c.md", "./packages/b/b.ts"]],
  ["!packages/**", ["./docs/c.md"]],
] as const)("the walk for %s comes to no other file", async ([glob, expected]) => {
  using folder = workspace(empty(["packages/a/src/a.ts", "packages/a/a.md", "packages/b/b.ts", "docs/c.md"]));
  const walk = await startWalk(rgPath, planScope({ glob }, folder), { cwd: folder.cwd, roots: [] });
  const reached: string[] = [];
  await walkFiles(walk, (file) => reached.push(file), new AbortController().signal);
  expect(reached.sort()).toEqual(expected);
});

test("a glob leaves no temporary file, and works where none can be made", async () => {
  using folder = workspace(empty(["a.ts", "b.md"]));
  mkdirSync(folder.at("../tmp"));
  for (const temporary of ["../tmp", "../missing"]) {
    vi.stubEnv("TMPDIR", folder.at(temporary));
    expect(await folder.call("list_files", { glob: "*.ts" })).toEqual(["a.ts"]);
  }
  expect(readdirSync(folder.at("../tmp"))).toEqual([]);
});

const NAMES = ["a", "b", "ab", "a b", "#!", "a,b"];
const pathOf = (names: string[]) =>
  fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 3 }).map((each) => each.join("/"));
const anyGlob = pathOf([...NAMES, "*", "**", "a*", "*b", "?", "[ab]", "[!a]*", "{a,b}", "{a/b,*b}"]);
const TREE = empty(
  NAMES.flatMap((top) => ["a/b", "a/ab/a", "b/a b", "#!", "ab/b/a,b", "a,b"].map((path) => `${top}/${path}`)),
);
const RUNS = 40;

test("a glob gives what a whole walk gives, filtered", async () => {
  using folder = workspace({ ...TREE, ".gitignore": "/b/a\nab/\n!/a/ab/\n!a,b", "a/.gitignore": "a b\n!b" });
  const all: string[] = await folder.call("list_files", {});
  const property = fc.asyncProperty(anyGlob, fc.boolean(), async (start, negated) => {
    const glob = `${start}/*`;
    const expected = all.filter((path) => minimatch(path, glob, { dot: true, nocomment: true }) !== negated);
    expect(await folder.call("list_files", { glob: `${negated ? "!" : ""}./${glob}` })).toEqual(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: RUNS });
});

test("with no repository, a folder has the files that it has in a walk of the workspace", async () => {
  const rule = fc.tuple(
    fc.constantFrom("", "", "/", "!"),
    pathOf(["a", "b", "ab", "**", "?b", "[ab]"]),
    fc.constantFrom("/a", "/b", "/ab/", "/a b"),
  );
  const rules = fc
    .array(
      rule.map((parts) => parts.join("")),
      { maxLength: 4 },
    )
    .map((lines) => lines.join("\n"));
  const property = fc.asyncProperty(rules, rules, async (top, inner) => {
    using folder = workspace({
      ...empty(["a/b/kept", "a/b/a b", "a/b/a/b", "a/b/ab/a", "a/b/b/a/a"]),
      ".gitignore": top,
      "a/.gitignore": inner,
    });
    const expected = (await folder.call("list_files", {})).filter((path) => path.startsWith("a/b/"));
    fc.pre(expected.length > 0);
    expect(await folder.call("list_files", { path: "a/b" })).toEqual(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: RUNS / 2 });
});

test("many wildcards do not make a match slow", () => {
  const matches = matcherOf([`${"*a".repeat(30)}*b`, `${"**/a/".repeat(30)}b`]);
  expect([matches(`./${"a".repeat(250)}`), matches(`.${"/a".repeat(250)}`)]).toEqual([false, false]);
});
