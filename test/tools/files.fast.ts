import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import * as fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import * as z from "zod";
import { runPlan, tools, workspace } from "./support.ts";

afterEach(() => vi.unstubAllEnvs());

test("each tool declares an object of arguments, and names them when given others", async () => {
  for (const { input } of Object.values(tools)) {
    expect(z.toJSONSchema(input, { io: "input" })).toMatchObject({ type: "object", additionalProperties: false });
  }
  using folder = workspace({ a: "1" });
  await expect(folder.call("read_file", { path: "a", offset: 2 })).rejects.toThrow(
    /offset.*path, start_line, end_line/,
  );
  await expect(folder.call("read_file", "a")).rejects.toThrow(/one object/);
  await expect(folder.call("read_file", { path: "a\0" })).rejects.toThrow(/NUL/);
  expect(await folder.call("read_file", { path: "a", start_line: null })).toBe("1");
  expect(await folder.call("list_files", undefined)).toEqual(["a"]);
});

test("the action names where a path really leads", async () => {
  using folder = workspace({ "../other/deep/a": "" });
  fs.symlinkSync("../other/deep", folder.at("link"));
  fs.symlinkSync("link/../new/file", folder.at("dangling"));
  vi.stubEnv("HOME", folder.at("../other"));
  const leadsTo = async (path) => (await folder.plan("write_file", { path, content: "" })).action;
  for (const [path, real] of [
    ["link/a", "../other/deep/a"],
    ["link/x/y", "../other/deep/x/y"],
    ["link/../b", "../other/b"],
    ["missing/../link/a", "../other/deep/a"],
    ["dangling", "../other/new/file"],
    ["~/c", "../other/c"],
    ["~c", "~c"],
  ]) {
    expect(await leadsTo(path)).toEqual({ kind: "write", paths: [folder.at(real)] });
  }
  expect(fs.readdirSync(folder.at("../other"))).toEqual(["deep"]);
});

test("links that loop are an error", async () => {
  using folder = workspace();
  fs.symlinkSync("a", folder.at("a"));
  fs.symlinkSync("missing/../b", folder.at("b"));
  for (const path of ["a", "b"]) await expect(folder.plan("read_file", { path })).rejects.toThrow(/loop/);
});

test.for([
  ["read_file", { path: "sub/a" }],
  ["write_file", { path: "sub/a", content: "new" }],
  ["search", { pattern: ".", path: "sub" }],
  ["exec_command", { cmd: "echo new > a", workdir: "sub" }],
])("%s refuses a folder that became a link while it waited", async ([name, args]) => {
  using folder = workspace({ "sub/a": "", "../other/a": "private" });
  const planned = await folder.plan(name, args);
  fs.rmSync(folder.at("sub"), { recursive: true });
  fs.symlinkSync("../other", folder.at("sub"));
  await expect(runPlan(planned)).rejects.toMatchObject({ code: "conflict" });
  expect(fs.readFileSync(folder.at("../other/a"), "utf8")).toBe("private");
});

test("reading and writing back changes no byte, with or without a BOM", async () => {
  using folder = workspace();
  const text = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\r", "\n", "\ufeff", "\ufffd") });
  const property = fc.asyncProperty(fc.constantFrom("", "\ufeff"), text, async (bom, text) => {
    fs.writeFileSync(folder.at("a"), `${bom}x${text}`);
    const content = await folder.call("read_file", { path: "a" });
    await folder.call("write_file", { path: "a", content });
    expect([content, fs.readFileSync(folder.at("a"), "utf8")]).toEqual([`x${text}`, `${bom}x${text}`]);
  });
  await fc.assert(property, { seed: 1 });
});

test("a line range keeps its line ends, and a range outside the file is an error", async () => {
  using folder = workspace({ a: "1\r\n2\n\n4" });
  const lines = (start_line, end_line?) => folder.call("read_file", { path: "a", start_line, end_line });
  expect(await Promise.all([lines(1, 1), lines(2, 3), lines(4), lines(3, 99)])).toEqual(["1\r\n", "2\n\n", "4", "\n4"]);
  await expect(lines(5)).rejects.toThrow(/past the end of a, at line 4/);
  await expect(lines(3, 2)).rejects.toThrow(/before start_line/);
});

test.for([
  ["missing", /does not exist/],
  ["sub", /is a folder/],
  ["binary/a", /is a file, not a folder/],
  ["fifo", /pipe, socket or device/],
  ["binary", /binary/],
  ["latin1", /not valid UTF-8/],
  ["huge", /limit of 64 MiB/],
] as const)("reading %s says why it cannot", async ([path, message]) => {
  using folder = workspace({ "sub/a": "", binary: "a\0b", latin1: Buffer.from("café", "latin1"), huge: "" });
  execFileSync("mkfifo", [folder.at("fifo")]);
  fs.truncateSync(folder.at("huge"), 5 * 2 ** 30);
  await expect(folder.call("read_file", { path })).rejects.toThrow(message);
});

test("a write keeps the file's mode, symbolic links and hard links", async () => {
  using folder = workspace({ script: "old", shared: "a long old text" });
  fs.chmodSync(folder.at("script"), 0o775);
  fs.symlinkSync("script", folder.at("link"));
  fs.linkSync(folder.at("shared"), folder.at("twin"));
  await folder.call("write_file", { path: "link", content: "new" });
  expect(fs.readFileSync(folder.at("script"), "utf8")).toBe("new");
  expect(fs.statSync(folder.at("script")).mode & 0o777).toBe(0o775);
  for (const content of ["short", "longer than it ever was"]) {
    await folder.call("write_file", { path: "shared", content });
    expect(fs.readFileSync(folder.at("twin"), "utf8")).toBe(content);
  }
  expect(fs.readdirSync(folder.cwd)).toEqual(["link", "script", "shared", "twin"]);
});

test.for([
  [{ path: "sub", content: "" }, /is a folder/],
  [{ path: "new/", content: "" }, /not a folder/],
  [{ path: "fifo", content: "" }, /pipe, socket or device/],
  [{ path: "a", content: "\ud83d" }, /surrogate/],
  [{ path: "a", content: { json: true } }, /content.*expected string/],
] as const)("writing %j says why it cannot", async ([args, message]) => {
  using folder = workspace({ "sub/a": "" });
  execFileSync("mkfifo", [folder.at("fifo")]);
  await expect(folder.call("write_file", args)).rejects.toThrow(message);
});

test("an abort empties the queue of writes", async () => {
  using folder = workspace();
  const controller = new AbortController();
  const planned = await Promise.all(
    Array.from({ length: 100 }, (_, n) => folder.plan("write_file", { path: `${n}`, content: "" })),
  );
  const outcomes = Promise.allSettled(planned.map((write) => runPlan(write, controller.signal)));
  controller.abort("Stopped");
  expect(new Set((await outcomes).map((outcome: any) => outcome.reason))).toEqual(new Set(["Stopped"]));
  expect(fs.readdirSync(folder.cwd)).toEqual([]);
});

test("a file that fails its call does not hold up the others", async () => {
  using folder = workspace({ a: "1", empty: "" });
  const outcomes = await Promise.allSettled(
    ["a", "missing", "empty"].map((path) => folder.call("read_file", { path })),
  );
  expect(outcomes).toMatchObject([{ value: "1" }, { reason: { code: "not_found" } }, { value: "" }]);
});

test("a large file is decoded as a small one is", async () => {
  const text = "€".repeat(1_000_000);
  using folder = workspace({ marked: `\ufeff${text}`, cut: Buffer.from(text).subarray(0, -1), binary: `${text}\0` });
  expect((await folder.call("read_file", { path: "marked" })) === text).toBe(true);
  await expect(folder.call("read_file", { path: "cut" })).rejects.toThrow(/not valid UTF-8/);
  await expect(folder.call("read_file", { path: "binary" })).rejects.toThrow(/is binary/);
});
