// The file tools at large sizes, and under the limits of the operating system.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { ownerArguments, workspace } from "./support.ts";

test("50 MB are written and read whole", async () => {
  using folder = workspace();
  const content = "é-line-of\n".repeat(4_600_000);
  expect(await folder.call("write_file", { path: "new/deep/a", content })).toEqual({ path: "new/deep/a" });
  expect((await folder.call("read_file", { path: "new/deep/a" })) === content).toBe(true);
});

test.for([false, true])("parallel writes leave the last text whole (hard link: %s)", async (linked) => {
  using folder = workspace({ a: "" });
  if (linked) fs.linkSync(folder.at("a"), folder.at("b"));
  const texts = Array.from({ length: 20 }, (_, n) => String(n).repeat(600_000 - n * 20_000));
  await Promise.all(texts.map((content) => folder.call("write_file", { path: "a", content })));
  expect(fs.readFileSync(folder.at("a"), "utf8") === texts.at(-1)).toBe(true);
});

function inLimitedOwner(limit, cwd, body) {
  const args = ["-c", `ulimit ${limit}; exec "$@"`, "sh", process.execPath, ...ownerArguments(body)];
  return execFileSync("/bin/sh", args, { cwd, encoding: "utf8" }).trim();
}

test.for([false, true])("a write that runs out of room leaves the old text (hard link: %s)", (linked) => {
  using folder = workspace({ "sub/a": "old" });
  if (linked) fs.linkSync(folder.at("sub/a"), folder.at("b"));
  const write = `await call("write_file", { path: "sub/a", content: "x".repeat(1e6) }).catch((e) => console.log(e.message))`;
  expect(inLimitedOwner("-f 16", folder.cwd, write)).toMatch(/^Cannot write sub\/a/);
  expect(fs.readFileSync(folder.at("sub/a"), "utf8")).toBe("old");
  expect(fs.readdirSync(dirname(folder.at("sub/a")))).toEqual(["a"]);
});

test("thousands of calls at once fit in 256 file descriptors", () => {
  using folder = workspace();
  const printed = inLimitedOwner(
    "-n 256",
    folder.cwd,
    `const each = (count, job) => Promise.all(Array.from({ length: count }, (_, n) => job(String(n))));
     await each(2000, (n) => call("write_file", { path: "sub/" + n, content: n }));
     const right = await Promise.all([
       each(2000, async (n) => (await call("read_file", { path: "sub/" + n })) === n),
       each(200, async (n) => (await call("search", { pattern: ".", path: "sub/" + n }))[0].text === n),
       each(300, async (n) => (await call("exec_command", { cmd: "cat sub/" + n })).output === n),
     ]);
     console.log(right.flat().filter(Boolean).length);`,
  );
  expect(printed).toBe("2500");
});

test("a glob may match more files than fit one command line", async () => {
  const paths = Array.from({ length: 1500 }, (_, n) => `${"long-name-".repeat(20)}${n}.ts`).sort();
  using folder = workspace(Object.fromEntries(paths.map((path) => [path, "x"])));
  expect((await folder.call("search", { pattern: "x", glob: "*.ts" })).map(({ path }) => path)).toEqual(paths);
});

test("a long line is whole, and too many rows are an error that names the limit", async () => {
  using folder = workspace({ long: "y".repeat(50e6), many: "x\n".repeat(600_000) });
  expect((await folder.call("search", { pattern: "y" }))[0].text.length).toBe(50e6);
  await expect(folder.call("search", { pattern: "x" })).rejects.toThrow(/limit of 500,000 rows/);
});
