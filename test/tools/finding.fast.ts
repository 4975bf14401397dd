import { mkdirSync, symlinkSync } from "node:fs";
import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { ripgrep } from "../../src/tools/files/ripgrep.ts";
import { workspace } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

const VISIBLE = ["-x.ts", ".env", ".gitignore", "a.ts", "app/(auth)/[id]/page.tsx", "src/b.ts", "src/deep/c.js"];
const IGNORED = ["debug.log", "dist/out.ts", "src/made/d.ts", "src/e.log"];
const TREE = {
  ...Object.fromEntries([...VISIBLE, ...IGNORED, "../other/f.ts"].map((path) => [path, "needle\n"])),
  ".gitignore": "# needle\n*.log\ndist/\n/src/made\n",
};

test.for([
  [{}, VISIBLE],
  [{ glob: "" }, VISIBLE],
  [{ glob: "**/*" }, VISIBLE],
  [{ glob: "*.ts" }, ["-x.ts", "a.ts", "src/b.ts"]],
  [{ glob: "./*.ts" }, ["-x.ts", "a.ts"]],
  [{ glob: "./*" }, ["-x.ts", ".env", ".gitignore", "a.ts"]],
  [{ glob: "-x.ts" }, ["-x.ts"]],
  [{ glob: "*.log" }, []],
  [{ glob: "dist/**" }, []],
  [{ glob: "src/*" }, ["src/b.ts"]],
  [{ glob: "src" }, ["src/b.ts", "src/deep/c.js"]],
  [{ glob: "src/" }, ["src/b.ts", "src/deep/c.js"]],
  [{ glob: "./src/**/*.{ts,js}" }, ["src/b.ts", "src/deep/c.js"]],
  [{ glob: "[ab].ts" }, ["a.ts", "src/b.ts"]],
  [{ glob: "app/(auth)/[id]/*" }, ["app/(auth)/[id]/page.tsx"]],
  [{ glob: "**/(auth)/**" }, ["app/(auth)/[id]/page.tsx"]],
  [{ glob: "!*.ts*" }, [".env", ".gitignore", "src/deep/c.js"]],
  [{ glob: "../other/*.ts" }, ["../other/f.ts"]],
  [{ glob: "../work/a.ts" }, ["a.ts"]],
  [{ glob: "link/**" }, []],
  [{ path: "src" }, ["src/b.ts", "src/deep/c.js"]],
  [{ path: "src", glob: "deep/*" }, ["src/deep/c.js"]],
  [{ path: "dist" }, ["dist/out.ts"]],
  [{ path: "src/b.ts" }, ["src/b.ts"]],
])("%j lists and searches the same files, with or without git", async ([args, expected]) => {
  for (const git of [{}, { ".git/config": "needle" }]) {
    using folder = workspace({ ...TREE, ...git });
    symlinkSync("../other", folder.at("link"));
    symlinkSync("../other/f.ts", folder.at("link.ts"));
    expect(await folder.call("list_files", args)).toEqual(expected);
    expect((await folder.call("search", { ...(args as object), pattern: "needle" })).map(({ path }) => path)).toEqual(
      expected,
    );
  }
});

test("a glob that starts elsewhere is a read of that folder", async () => {
  using folder = workspace(TREE);
  const { action } = await folder.plan("list_files", { glob: "../other/**" });
  expect(action).toEqual({ kind: "read", path: folder.at("../other") });
  expect(await folder.call("list_files", { glob: folder.at("src/**/*.ts") })).toEqual(["src/b.ts"]);
  expect(await folder.call("list_files", { glob: folder.at("../*/a.ts") })).toEqual(["a.ts"]);
});

test.for([
  [{ glob: "*/../a.ts" }, /inside one folder/],
  [{ glob: "{./src,../other}/*" }, /inside one folder/],
  [{ glob: "*.@(ts|js)" }, /\{a,b\}/],
  [{ glob: "*.{ts" }, /unclosed/],
  [{ glob: "../nowhere/*" }, /does not exist/],
  [{ path: "nowhere" }, /does not exist/],
  [{ pattern: "a\\nb" }, /within one line/],
  [{ pattern: "a(" }, /^[^\n]*expression: missing closing parenthesis\. [^\n]*literal[^\n]*$/],
  [{ pattern: "a(", glob: "*.none" }, /missing closing parenthesis/],
] as const)("%j is an error, not an empty answer", async ([args, message]) => {
  using folder = workspace(TREE);
  await expect(folder.call("search", { pattern: "x", ...args })).rejects.toThrow(message);
});

test("neither ripgrep's configuration nor a .gitignore above the repository applies", async () => {
  using folder = workspace({ "a.ts": "x", "../.gitignore": "*.ts", "../config": "--glob=!*.ts" });
  mkdirSync(folder.at(".git"));
  vi.stubEnv("RIPGREP_CONFIG_PATH", folder.at("../config"));
  expect(await folder.call("list_files", {})).toEqual(["a.ts"]);
});

test("rows are the same whatever the line ends or BOM, and patterns stay patterns", async () => {
  using folder = workspace({ a: "--files\nend\n", b: "\ufeff--files\r\nend" });
  const rows = (line, text) => ["a", "b"].map((path) => ({ path, line, text }));
  expect(await folder.call("search", { pattern: "--files" })).toEqual(rows(1, "--files"));
  expect(await folder.call("search", { pattern: "^-[^\\n]*s$" })).toEqual(rows(1, "--files"));
  expect(await folder.call("search", { pattern: "(?i)(?<=E)ND" })).toEqual(rows(2, "end"));
});

test.for([undefined, "*.txt"])("binary files give no rows (glob: %s)", async (glob) => {
  using folder = workspace({ "a.txt": "x\0", "b.txt": `x\n${"-\n".repeat(200_000)}\0`, "c.txt": "x" });
  expect(await folder.call("search", { pattern: "x", glob })).toEqual([{ path: "c.txt", line: 1, text: "x" }]);
});

test("any file name and line comes back exactly", async () => {
  const odd = (...more) =>
    fc.string({ unit: fc.constantFrom("a", ":", "1", " ", "-", "é", "*", ...more), minLength: 1 });
  const property = fc.asyncProperty(fc.dictionary(odd("\n"), odd("\t"), { maxKeys: 5 }), async (files) => {
    using folder = workspace(files);
    const rows = Object.keys(files)
      .sort()
      .map((path) => ({ path, line: 1, text: files[path] }));
    expect(await folder.call("search", { pattern: "." })).toEqual(rows);
    expect(await folder.call("search", { pattern: ".", glob: "!*.none" })).toEqual(rows);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test("a missing ripgrep says what to do", async () => {
  using folder = workspace();
  const call = { program: `${folder.cwd}/rg`, folder: folder.cwd, args: [], terminator: "\n" } as const;
  await expect(ripgrep(call, () => {}, new AbortController().signal)).rejects.toThrow(
    /Cannot start ripgrep.*Reinstall/,
  );
});
