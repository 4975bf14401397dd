import { spawnSync } from "node:child_process";
import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { type FilePair, gitPatch, type PatchedFile } from "../../../src/frontends/terminal/git-patch.ts";
import { scratchFolders } from "../../support/owner.ts";

const NAMES = [
  "a",
  "b.txt",
  "with space",
  "sub/dir/c",
  "é ü",
  'q"uote',
  "back\\slash",
  "tab\tand\nline",
  "-dash",
  "日本",
];
const LINES = ["one\n", "two\n", "three\r\n", "\n", "\uFEFFbom\n", "--- a/x\n", "\\ back\n", "é\u2028\n", "open", "\r"];

const text = fc.array(fc.constantFrom(...LINES), { maxLength: 12 }).map((lines) => ({ text: lines.join("") }));
const side = fc.option(
  fc.oneof(
    { weight: 3, arbitrary: fc.record({ mode: fc.constantFrom(0o644, 0o755), content: text }) },
    {
      weight: 1,
      arbitrary: fc.record({ mode: fc.constant("link"), content: fc.constantFrom({ text: "x" }, { text: "y" }) }),
    },
  ),
  { nil: undefined, freq: 4 },
);
const change = fc.record({
  name: fc.constantFrom(...NAMES),
  before: side,
  after: side,
  moves: fc.boolean(),
  same: fc.boolean(),
});
const pairs = fc.uniqueArray(change, { selector: ({ name }) => name, minLength: 1, maxLength: 5 }).map((changes) =>
  changes.map(({ name, before, after, moves, same }) => ({
    before: before && { ...before, path: name },
    after: after && {
      ...after,
      ...(same && before && before.mode !== "link" && after.mode !== "link" && { content: before.content }),
      path: moves ? `moved/${name}` : name,
    },
  })),
) as fc.Arbitrary<FilePair[]>;

function makeTree(root: string, files: (PatchedFile | undefined)[]) {
  const folder = mkdtempSync(path.join(root, "tree-"));
  for (const { path: name, mode, content } of files.filter(Boolean)) {
    const [file, bytes] = [path.join(folder, name), "text" in content ? content.text : `\0${content.hash}`];
    mkdirSync(path.dirname(file), { recursive: true });
    if (mode === "link") symlinkSync(bytes, file);
    else writeFileSync(file, bytes, { mode });
  }
  return folder;
}

function readTree(folder: string) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((each) => !each.isDirectory());
  return Object.fromEntries(
    entries.map((entry) => {
      const file = path.join(entry.parentPath, entry.name);
      const state = entry.isFile() ? [lstatSync(file).mode & 0o100, readFileSync(file, "utf8")] : readlinkSync(file);
      return [path.relative(folder, file), state];
    }),
  );
}

/** The files after the program has applied the patch, or what it complained of. */
function applied([program, ...args]: string[], root: string, changes: FilePair[]) {
  const input = gitPatch(changes);
  const cwd = makeTree(
    root,
    changes.map(({ before }) => before),
  );
  const ran = input
    ? spawnSync(program, args, { cwd, input, env: { PATH: process.env.PATH }, encoding: "utf8" })
    : undefined;
  return ran && ran.status !== 0 ? input + ran.stdout + ran.stderr : readTree(cwd);
}

const PROGRAMS = [
  ["git", "apply"],
  ["patch", "-p1", "--batch", "--binary"],
].map((command) => [command]);
const file = (name: string, content: PatchedFile["content"], mode = 0o644) => ({ path: name, mode, content });

test.each(PROGRAMS)("%s turns the files before into the files after", async (command) => {
  const { root } = scratchFolders();
  await fc.assert(
    fc.property(pairs, (changes) => {
      expect(applied(command, root, changes)).toEqual(
        readTree(
          makeTree(
            root,
            changes.map(({ after }) => after),
          ),
        ),
      );
    }),
    { seed: 1, numRuns: 150 },
  );
});

test.each(PROGRAMS)("%s moves a binary file, and reads on past the note on one that changed", (command) => {
  const changes = [
    { before: file("a.png", { hash: "1" }), after: file("b.png", { hash: "1" }) },
    { before: file("c.png", { hash: "2" }), after: file("c.png", { hash: "3" }) },
    { before: file("d", { text: "1\n" }), after: file("d", { text: "2\n" }, 0o600) },
  ];
  expect(gitPatch(changes)).toMatch(
    /^Binary files a\/c.png and b\/c.png differ\nThe mode of b\/d changed from 644 to 600\ndiff/,
  );
  const { root } = scratchFolders();
  expect(applied(command, root, changes)).toEqual(
    readTree(makeTree(root, [changes[0].after, changes[1].before, changes[2].after])),
  );
});

test.each(PROGRAMS)("%s applies a change to too many lines for the shortest diff", (command) => {
  const numbered = (word: string) => ({ text: Array.from({ length: 2100 }, (_, line) => word + line).join("\n") });
  const [before, after, { root }] = [file("a", numbered("old")), file("a", numbered("new")), scratchFolders()];
  expect(applied(command, root, [{ before, after }])).toEqual(readTree(makeTree(root, [after])));
});
