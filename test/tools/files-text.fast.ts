// What is written is what was meant: its encoding, its escapes, and no line numbers.
import * as fs from "node:fs";
import { expect, test } from "vitest";
import { openFolder, patch } from "../changes/support.ts";
import { workspace } from "./support.ts";

test.for([
  ["Latin-1", Buffer.from("café\n", "latin1")],
  ["UTF-16", Buffer.from("\ufeff日本語", "utf16le")],
  ["UTF-16, big end first", Buffer.from("\ufeffcafé\n", "utf16le").swap16()],
  ["UTF-16 with no byte order mark", Buffer.from("plain\r\n", "utf16le")],
  ["Shift JIS", Buffer.from([0x93, 0xfa, 0x96, 0x7b, 0x0a])],
] as const)("a file in %s is not turned into UTF-8", async ([, bytes]) => {
  using folder = workspace({ a: bytes });
  await expect(folder.call("write_file", { path: "a", content: "new" })).rejects.toThrow(/change its encoding.*iconv/);
  await expect(folder.call("apply_patch", patch("*** Add File: a\n+new"))).rejects.toThrow(/change its encoding/);
  expect(fs.readFileSync(folder.at("a"))).toEqual(bytes);
});

test.for([Buffer.from([0x89, 0x50, 0, 0, 0, 13, 0xff, 1]), "char c = '\0';\n"])(
  "a file that is not text can be replaced",
  async (a) => {
    using folder = workspace({ a });
    await folder.call("write_file", { path: "a", content: "new" });
    expect(fs.readFileSync(folder.at("a"), "utf8")).toBe("new");
  },
);

test("every edit tool refuses a character that an escape made, and names the escape", async () => {
  const { thread, tree } = await openFolder({ a: "first\nold\n" });
  const before = tree();
  for (const escape of ["\\0", "\\b", "\\f", "\\v"]) {
    const line = `c = '${escape}';`;
    for (const call of [
      `write_file({ path: "new", content: \`first\n${line}\` })`,
      `edit_file({ path: "a", old_string: "old", new_string: \`${line}\` })`,
      `apply_patch(\`${patch(`*** Update File: a\n-old\n+${line}`)}\`)`,
      `apply_patch(\`${patch(`*** Add File: new\n+first\n+${line}`)}\`)`,
    ]) {
      const { error } = await thread.run(`await tools.${call}`);
      expect(error).toMatch(/line 2 would hold/);
      expect(error).toContain(`Write \\${escape} to put ${escape} in the file.`);
    }
  }
  expect(tree()).toEqual(before);
});

test("a backslash that a cell's string dropped is refused, and named", async () => {
  const { thread, tree } = await openFolder({ a: "first\nold\n" });
  const before = tree();
  for (const [call, escape] of [
    ['write_file({ path: "new", content: `first\nre.compile(r"\\d+")` })', "\\d"],
    [String.raw`edit_file({ path: "a", old_string: "old", new_string: "cd C:\Users" })`, "\\U"],
    [`apply_patch(\`${patch("*** Update File: a\n-old\n+/a\\.b/")}\`)`, "\\."],
  ]) {
    const { error } = await thread.run(`await tools.${call}`);
    expect(error).toContain(`line 2 would lose a backslash. The likely cause is ${escape} in`);
  }
  expect(tree()).toEqual(before);
});

test("a backslash that is meant, or that is meant to go, is no mistake", async () => {
  const { thread, read } = await openFolder({ a: 'x = "a\\.b"\n' });
  const { error } = await thread.run(String.raw`
    await tools.edit_file({ path: "a", old_string: String.raw${"`"}"a\.b"${"`"}, new_string: '"a.b"' });
    await tools.write_file({ path: "b", content: String.raw${"`"}\d{2}-\w+${"`"} + "c.d".match(/\bc\.d\b|"c\.d"/) + "e\\.f e.f\$" });`);
  expect([error, read("a"), read("b")]).toEqual([null, 'x = "a.b"\n', "\\d{2}-\\w+c.de\\.f e.f$"]);
});

test("a direct call's JSON is held to the same", async () => {
  const { thread, owner } = await openFolder({}, { settings: { toolMode: "direct" } });
  const { model } = owner as any;
  await thread.send("Go");
  (await model.next()).call("write_file", String.raw`{"path": "a.tex", "content": "$\frac{1}{2}$"}`);
  expect((await model.next()).lastOutput).toContain("line 1 would hold a form feed");
});

test.for([
  [
    "is in the file already",
    String.raw`await tools.edit_file({ path: "a", old_string: "x", new_string: "y\by" })`,
    "a",
    "b\bb y\by",
  ],
  [
    "is copied",
    String.raw`await tools.write_file({ path: "b", content: await tools.read_file({ path: "a" }) + "\\b" })`,
    "b",
    "b\bb x\\b",
  ],
  ["is a page break", String.raw`await tools.write_file({ path: "b", content: "1\n\f\n2" })`, "b", "1\n\f\n2"],
  ["is given by its code", String.raw`await tools.write_file({ path: "b", content: "1\x0b2" })`, "b", "1\v2"],
])("a control character that %s is written", async ([, source, name, expected]) => {
  const { thread, read } = await openFolder({ a: "b\bb x" });
  expect([(await thread.run(source)).error, read(name)]).toEqual([null, expected]);
});

test("lines are numbered on request, from where the range starts", async () => {
  using folder = workspace({ a: "one\r\n\nthree", empty: "" });
  const numbered = (args) => folder.call("read_file", { path: "a", line_numbers: true, ...args });
  expect(await Promise.all([{}, { start_line: 2, end_line: 2 }, { path: "empty" }].map(numbered))).toEqual([
    "1\tone\r\n2\t\n3\tthree",
    "2\t\n",
    "",
  ]);
});

test("numbered text is not written back, unless the file is numbered itself", async () => {
  const { thread, read } = await openFolder({ a: "one\ntwo\n", tsv: "1\tone\n" });
  const { error } = await thread.run(`const content = await tools.read_file({ path: "a", line_numbers: true });
await tools.read_file({ path: "tsv", line_numbers: true });
await tools.write_file({ path: "tsv", content });
await tools.write_file({ path: "a", content: content.replace("two", "2") });`);
  expect([error, read("a"), read("tsv")]).toEqual([
    expect.stringContaining("has the line numbers"),
    "one\ntwo\n",
    "1\tone\n2\ttwo\n",
  ]);
});

test("edit_file says so when old_string has the numbers of a read", async () => {
  using folder = workspace({ a: "one\ntwo\n" });
  const old_string = await folder.call("read_file", { path: "a", line_numbers: true });
  await expect(folder.call("edit_file", { path: "a", old_string, new_string: "" })).rejects.toThrow(
    /the number and tab/,
  );
});
