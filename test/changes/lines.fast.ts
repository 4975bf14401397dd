import * as fc from "fast-check";
import { expect, test } from "vitest";
import { applyReplacements, mergeTexts, replacementsBetween } from "../../src/changes/lines.ts";
import { linesOf } from "../../src/tools/edits/diff.ts";

const merge = (ancestor: string, ours: string, theirs: string, winner: "ours" | "theirs" = "ours") =>
  mergeTexts({ ancestor, ours, theirs }, winner);
const text = fc
  .array(fc.constantFrom("a", "b", "c", "", "\n", "\n", "\n"), { maxLength: 30 })
  .map((all) => all.join(""));
const SEED = { seed: 3, numRuns: 2000 };

test("the replacements between two texts turn the one into the other", () => {
  const property = fc.property(text, text, (from, to) => {
    expect(applyReplacements(linesOf(from), replacementsBetween(linesOf(from), linesOf(to)))).toBe(to);
  });
  void fc.assert(property, SEED);
});

test("a merge with one side unchanged, or both alike, is the other side", () => {
  const property = fc.property(text, text, (ancestor, changed) => {
    const clean = { text: changed, hasConflict: false };
    const results = [
      merge(ancestor, changed, ancestor),
      merge(ancestor, ancestor, changed),
      merge(ancestor, changed, changed),
    ];
    expect(results).toEqual([clean, clean, clean]);
  });
  void fc.assert(property, SEED);
});

test("changes to different lines merge, however close they are", () => {
  const fate = fc.constantFrom("same", "ours", "theirs", "ours gone", "theirs gone");
  const property = fc.property(fc.array(fate, { maxLength: 12 }), (fates) => {
    const by = (...sides: string[]) =>
      fates
        .map((each, n) =>
          !sides.includes(each.split(" ")[0]) ? `${n}\n` : each.endsWith("gone") ? "" : `${each} ${n}\n`,
        )
        .join("");
    expect(merge(by(), by("ours"), by("theirs"))).toEqual({ text: by("ours", "theirs"), hasConflict: false });
  });
  void fc.assert(property, SEED);
});

test("so do changes that are too many to search for the shortest diff", () => {
  const file = (ours: boolean, theirs: boolean) =>
    Array.from(
      { length: 9000 },
      (_, n) => `${n}${ours && n % 4 === 0 ? " ours" : theirs && n % 4 === 2 ? " theirs" : ""}\n`,
    ).join("");
  const { text: merged, hasConflict } = merge(file(false, false), file(true, false), file(false, true));
  expect([merged === file(true, true), hasConflict]).toEqual([true, false]);
});

test("a huge text merges, and a side whose changes span most of it counts as one change", () => {
  const middle = "line\n".repeat(2_000_000);
  const { text: merged, hasConflict } = merge(`1\n${middle}`, `one\n${middle}`, `1\n${middle}mine\n`);
  expect([merged === `one\n${middle}mine\n`, hasConflict]).toEqual([true, false]);
  const around = (edge: string, centre: string) => `${edge}\n${middle}${centre}\n${middle}${edge}\n`;
  expect(merge(around("1", "2"), around("one", "2"), around("1", "mine")).hasConflict).toBe(true);
});

test("only the overlapping lines go to the winner", () => {
  const sides = ["1\n2\n3\n4\n5\n", "1\nours\n3\n4\n5\n", "1\ntheirs\n3\n4\nmore\n"] as const;
  expect(merge(...sides)).toEqual({ text: "1\nours\n3\n4\nmore\n", hasConflict: true });
  expect(merge(...sides, "theirs")).toEqual({ text: sides[2], hasConflict: true });
  expect(merge("1\n", "1\nours\n", "1\ntheirs\n").hasConflict).toBe(true);
});

test.for([
  ["a line after a last line with no end", "a\nB", "a\nb", "a\nB\nmine", "a\nb\nmine"],
  ["an end for the last line", "a\nB", "a\nb", "a\nB\n", "a\nb\n"],
  ["converting to CRLF", "a\nB\n", "a\nb\n", "mine\r\nB\r\n", "mine\r\nb\r\n"],
  ["the editor making mixed line ends alike", "a\r\nB\nc\n", "a\r\nb\nc\n", "a\nB\nmine\n", "a\nb\nmine\n"],
])("%s is no conflict", ([, ancestor, ours, theirs, merged]) => {
  expect(merge(ancestor, ours, theirs)).toEqual({ text: merged, hasConflict: false });
});
