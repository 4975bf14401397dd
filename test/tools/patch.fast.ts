import * as fs from "node:fs";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { diffTexts, roughHunks } from "../../src/tools/edits/diff.ts";
import { editsAgainst } from "../../src/tools/edits/file-edit.ts";
import { Lines } from "../../src/tools/edits/patch/lines.ts";
import { parsePatch } from "../../src/tools/edits/patch/parse.ts";
import { patch, treeOf, update } from "../changes/support.ts";
import { patched } from "./patch-edits.ts";
import { workspace } from "./support.ts";

test.for([
  ["apply_patch", patch(update("a", "\tthree words here", "\tthree WORDS here"))],
  ["edit_file", { path: "a", old_string: "two\n\tthree words here\nend", new_string: "two\n\tthree WORDS here\nend" }],
])(
  "%s changes one word, and no other byte of a file with a BOM, mixed line ends and no final newline",
  async ([tool, input]) => {
    const text = "\ufeffone\r\ntwo\r\n\tthree words here\nend";
    using folder = workspace({ a: text });
    await folder.call(tool, input);
    expect(fs.readFileSync(folder.at("a"), "utf8")).toBe(text.replace("words", "WORDS"));
  },
);

test.for(["\r\n", "\r"])("a patch that was saved with %j line ends means the same", (end) => {
  const text = patch(update("a", "old", "new"));
  expect(parsePatch(text.replaceAll("\n", end))).toEqual(parsePatch(text));
});

test("replacing any lines keeps every line ending", async () => {
  const line = fc.record({ end: fc.constantFrom("\n", "\r\n"), changes: fc.boolean() });
  const property = fc.property(fc.array(line, { minLength: 1 }), fc.boolean(), (lines, ended) => {
    const text = (changed: boolean) =>
      lines
        .map(({ end, changes }, n) => `${changed && changes ? "new" : "old"} ${n}${ended || lines[n + 1] ? end : ""}`)
        .join("");
    const hunk = lines.map(({ changes }, n) => (changes ? `-old ${n}\n+new ${n}` : ` old ${n}`)).join("\n");
    expect(patched(text(false), hunk)).toBe(text(true));
  });
  await fc.assert(property, { seed: 1 });
});

test("the diff of any two texts is a patch that gives the second", async () => {
  const text = fc
    .uniqueArray(fc.constantFrom(..."abcdefghijklmnop".split("")), { minLength: 1 })
    .map((all) => `${all.join("\n")}\n`);
  const property = fc.property(text, text, (before, after) => {
    fc.pre(before !== after);
    expect(patched(before, diffTexts(before, after, 1000).diff.replace(/^@@.*/gm, "@@").trimEnd())).toBe(after);
  });
  await fc.assert(property, { seed: 1 });
});

test.for([
  ["a blank line between hunks", "a\nb\nc\n", "-a\n+A\n\n@@\n-c\n+C\n", "A\nb\nC\n"],
  ["an empty file", "", "+a", "a\n"],
  ["every line removed", "a\nb", "-a\n-b", ""],
  ["the last line of a file with no final newline removed", "a\r\nb", "-b", "a"],
  ["carriage returns alone", "a\rb\r", " a\n+c", "a\rc\rb\r"],
  ["context that looks like a header", "*** Add File: x\nb\n", " *** Add File: x\n-b", "*** Add File: x\n"],
])("a patch copes with %s", ([, before, hunks, after]) => {
  expect(patched(before, hunks)).toBe(after);
});

test.for([
  [
    "-one\n+1\n@@\n two\n-const three = 4;",
    /hunk 2 of a .*\n.*at line 2:\n2\| two\n3\| const three = 3;\nYou gave line 3 as: const three = 4;/,
  ],
  ["-const thre = 3;", /3\| const three = 3;/],
  ["-two\n@@\n-one", /hunk 2 of a .* at line 1, but the search began at line 3/],
  ["@@ class Missing\n-two", /@@ line of hunk 1 of a .*\nNothing in the file is like it/],
  ["two", /line 3: each line of a hunk in a must start with/],
  ["@@ one", /needs a hunk/],
  ["*** Move to: b\n@@ one", /needs a hunk/],
  [`${"@@ one\n".repeat(17)}-two`, /at most 16 @@ lines/],
] as const)("the failure of %j says where and why", ([hunks, message]) => {
  expect(() => patched("one\ntwo\nconst three = 3;\n", hunks)).toThrow(message);
});

test("a write that fails late takes back the earlier ones and their folders", async () => {
  using folder = workspace({ a: "1\n", b: "1\n" });
  const original = treeOf(folder.cwd);
  const text = patch(update("a", "1", "2"), "*** Delete File: b\n*** Add File: d/e/f\n+1\n*** Add File: d/e\n+1");
  await expect(folder.call("apply_patch", text)).rejects.toThrow(/is a folder.*No file was changed/);
  expect(treeOf(folder.cwd)).toEqual(original);
});

test("edit_file takes its text literally, and refuses text that is missing or not unique", async () => {
  using folder = workspace({ a: "x.y\nx.y\nxzy\n" });
  const edit = (old_string, more = {}) =>
    folder.call("edit_file", { path: "a", old_string, new_string: "$&", ...more });
  await expect(edit("x.y")).rejects.toThrow(/2 times/);
  await expect(edit("xzzy")).rejects.toThrow(/3\| xzy/);
  expect(await edit("x.y", { replace_all: true })).toEqual({ path: "a", replaced: 2 });
  expect(fs.readFileSync(folder.at("a"), "utf8")).toBe("$&\n$&\nxzy\n");
});

test("an editor's edits apply to a file with mixed line ends, but not to one that has changed", () => {
  const change = editsAgainst("a", "a\nb\nc", [
    { start: { line: 2, character: 0 }, end: { line: 2, character: 1 }, text: "C" },
  ]);
  expect(change("a\r\nb\nc")).toBe("a\r\nb\nC");
  expect(() => change("a\nB\nc")).toThrow(/changed/);
});

test("a small change to a large file has a small diff", () => {
  const text = Array.from({ length: 300_000 }, (_, n) => `line ${n + 1}\n`).join("");
  expect(diffTexts(text, text.replace("line 200000\n", "new\n"), 1000)).toEqual({
    diff: "@@ -199997,7 +199997,7 @@\n line 199997\n line 199998\n line 199999\n-line 200000\n+new\n line 200001\n line 200002\n line 200003\n",
    partial: false,
    added: 1,
    removed: 1,
  });
});

test("a large diff is cut between lines, and marked", () => {
  const { diff, ...rest } = diffTexts("", "a line\n".repeat(5000), 100);
  expect([diff, rest]).toEqual([
    `@@ -0,0 +1,5000 @@\n${"+a line\n".repeat(10)}`,
    { partial: true, added: 5000, removed: 0 },
  ]);
});

test("thousands of hunks that match only loosely find their places in 100,000 lines", () => {
  const text = (word: (n: number) => string) =>
    Array.from({ length: 100_000 }, (_, n) => (n % 2 ? "}\n" : `${word(n)} ${n}\n`)).join("");
  const hunks = Array.from({ length: 9999 }, (_, n) => `@@\n }\n-'old' ${n * 10 + 10}\n+new ${n * 10 + 10}`);
  const after = patched(
    text(() => "‘old’"),
    hunks.join("\n"),
  );
  expect(after === text((n) => (n > 0 && n % 10 === 0 ? "new" : "‘old’"))).toBe(true);
});

test.for([
  ["carriage returns alone", "a\rb\rc\r", "a\nb", "a\nB\nB", "a\rB\rB\rc\r"],
  ["a line that was split off at its line feed", "a\r\nb\r\nc\r\n", "b\r", "B\r", "a\r\nB\r\nc\r\n"],
])("edit_file copes with %s", async ([, a, old_string, new_string, after]) => {
  using folder = workspace({ a });
  await folder.call("edit_file", { path: "a", old_string, new_string });
  expect(fs.readFileSync(folder.at("a"), "utf8")).toBe(after);
});

test("edit_file replaces places that overlap once each, from the left", async () => {
  using folder = workspace({ a: "aaaaaaa" });
  const edit = { path: "a", old_string: "aa", new_string: "b", replace_all: true };
  expect(await folder.call("edit_file", edit)).toEqual({ path: "a", replaced: 3 });
  expect(fs.readFileSync(folder.at("a"), "utf8")).toBe("bbba");
});

test("edit_file does not choose between two places that overlap", async () => {
  using folder = workspace({ a: "}\n}\n}\n" });
  await expect(folder.call("edit_file", { path: "a", old_string: "}\n}", new_string: "x" })).rejects.toThrow(/2 times/);
});

test.for(["link", "door/a", "file/a"])("a patch cannot add %s through what it deletes", async (name) => {
  using folder = workspace({ "real/a": "precious\n", file: "" });
  fs.symlinkSync("real/a", folder.at("link"));
  fs.symlinkSync("real", folder.at("door"));
  const original = treeOf(folder.cwd);
  const text = patch(`*** Delete File: ${name.split("/")[0]}`, `*** Add File: ${name}\n+new`);
  await expect(folder.call("apply_patch", text)).rejects.toThrow(/Delete it in a call of its own/);
  expect(treeOf(folder.cwd)).toEqual(original);
});

test("thousands of changed lines are counted and shown as such, and not as a whole new file", () => {
  const text = Array.from({ length: 100_000 }, (_, n) => (n % 2 ? "}\n" : `line ${n}\n`)).join("");
  expect(diffTexts(text, text.replaceAll("00\n", "00\nnew\n").replaceAll("50\n", "51\n"), 60)).toEqual({
    diff: "@@ -51,1 +51,1 @@\n-line 50\n+line 51\n@@ -102,0 +102,1 @@\n",
    partial: true,
    added: 1999,
    removed: 1000,
  });
});

test("the rough hunks of any two texts turn the first into the second", async () => {
  const lines = fc.array(fc.constantFrom(..."abcdefgh".split("")));
  const property = fc.property(lines, lines, (before, after) => {
    const [result, text] = [[...before], (all: string[]) => all.map((line) => `${line}\n`).join("")];
    for (const hunk of roughHunks(text(before), text(after)))
      result.splice(hunk.newStart - 1, hunk.oldLines, ...hunk.lines.slice(hunk.oldLines).map((line) => line.slice(1)));
    expect(result).toEqual(after);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("editing a large file keeps its BOM, its wide characters and its line ends", async () => {
  const text = `\ufeff${"😀é\r\n".repeat(700_000)}one\r\ntwo\r\n${"😀\r\n".repeat(300_000)}`;
  using folder = workspace({ a: text });
  await folder.call("apply_patch", patch(update("a", "one", "1")));
  await folder.call("edit_file", { path: "a", old_string: "1\ntwo", new_string: "1\n2" });
  expect(fs.readFileSync(folder.at("a")).equals(Buffer.from(text.replace("one\r\ntwo", "1\r\n2")))).toBe(true);
});

test.for(["", "\n@@"])("a move with no hunk keeps the bytes and the mode of a binary file (%j)", async (rest) => {
  const bytes = Buffer.from([0x89, 0, 0xff, 13, 10]);
  using folder = workspace({ a: bytes, b: "1\n" });
  fs.chmodSync(folder.at("a"), 0o755);
  await folder.call("apply_patch", patch(`*** Update File: a\n*** Move to: new/a${rest}`, update("b", "1", "2")));
  expect(fs.readFileSync(folder.at("new/a"))).toEqual(bytes);
  expect([fs.existsSync(folder.at("a")), fs.statSync(folder.at("new/a")).mode & 0o777]).toEqual([false, 0o755]);
});

const [COMPOSED, DECOMPOSED] = ["caf\u00e9", "cafe\u0301"];

test.for([
  [DECOMPOSED, COMPOSED],
  [COMPOSED, DECOMPOSED],
])("text is found with its accents in the other form, and a word that stays keeps its bytes", async ([own, given]) => {
  const text = (value: number) => `# ${COMPOSED} ${DECOMPOSED} 😀\r\ndef ${own}():\r\n  ${own} = ${value}\r\n`;
  using folder = workspace({ a: text(1) });
  await folder.call("apply_patch", patch(`*** Update File: a\n@@ def ${given}\n-  ${given} = 1\n+  ${given} = 2`));
  expect(fs.readFileSync(folder.at("a"), "utf8")).toBe(text(2));
  await folder.call("edit_file", { path: "a", old_string: `:\n  ${given} = 2`, new_string: `:\n  ${given} = 3` });
  expect(fs.readFileSync(folder.at("a"), "utf8")).toBe(text(3));
});

test("edit_file changes no byte around text that it finds in another form", async () => {
  const letters = fc.constantFrom("a", "\r\n", "é", "e\u0301", "한", "한".normalize("NFD"), "😀", "ᾂ", "\u{2f800}");
  const text = fc.array(letters).map((all) => all.join(""));
  using folder = workspace();
  const property = fc.asyncProperty(text, text, text, async (before, inside, after) => {
    fs.writeFileSync(folder.at("a"), `${before}<${inside}>${after}`);
    await folder.call("edit_file", { path: "a", old_string: `<${inside.normalize()}>`, new_string: "X" });
    expect(fs.readFileSync(folder.at("a"), "utf8")).toBe(`${before}X${after}`);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("edit_file never parts a letter from its accent, and names the look-alikes that it leaves", async () => {
  using folder = workspace({ a: `${DECOMPOSED} ${COMPOSED} ${DECOMPOSED}` });
  const edit = (old_string, replace_all) =>
    folder.call("edit_file", { path: "a", old_string, new_string: "tea", replace_all });
  await expect(edit("cafe", true)).rejects.toThrow(/is not in a/);
  expect(await edit(COMPOSED, true)).toMatchObject({ replaced: 1, note: expect.stringMatching(/2 look-alikes/) });
  await expect(edit(COMPOSED, false)).rejects.toThrow(/2 times/);
  expect(await edit(COMPOSED, true)).toEqual({ path: "a", replaced: 2 });
  expect(fs.readFileSync(folder.at("a"), "utf8")).toBe("tea tea tea");
});

test("a hunk that is not found makes no string of each line of a large file", () => {
  const read = vi.spyOn(Lines.prototype, "at");
  onTestFinished(() => read.mockRestore());
  expect(() => patched(`all:\n${"  x\n".repeat(100_000)}end\n`, "@@ all\n end\n-y")).toThrow(/100002\| end/);
  expect(read.mock.calls.length).toBeLessThan(100);
});
