import * as fc from "fast-check";
import { expect, test } from "vitest";
import { editsBetween, rebaseEdits, type TextEdit } from "../../../src/frontends/vscode/text-edits.ts";

const apply = (text: string, edits: TextEdit[]) =>
  edits.reduceRight((result, edit) => result.slice(0, edit.start) + edit.text + result.slice(edit.end), text);

const part = (letters: string) => fc.string({ unit: fc.constantFrom(...letters.split(""), "\n"), maxLength: 12 });

test("an edit moves past typing above or below it, and both changes stay", async () => {
  const gap = "\n1\n2\n3\n4\n";
  const parts = [part("ab"), part("ab"), part("xy"), part("xy"), fc.boolean()] as const;
  let moved = 0;
  await fc.assert(
    fc.property(...parts, (old, edited, untyped, typed, isAbove) => {
      const file = (ours: string, theirs: string) => (isAbove ? theirs + gap + ours : ours + gap + theirs);
      const [before, now] = [file(old, untyped), file(old, typed)];
      const edits = rebaseEdits(editsBetween(before, file(edited, untyped)), before, now);
      if (!edits) return;
      moved++;
      expect(apply(now, edits)).toBe(file(edited, typed));
    }),
    { seed: 16, numRuns: 500 },
  );
  expect(moved).toBeGreaterThan(450);
});

test.each(["a\nb!\nc", "a\n!b\nc", "ab\nc", "a\nc", ""])("typing on the edited line is not merged: %j", (now) => {
  expect(rebaseEdits(editsBetween("a\nb\nc", "a\nB\nc"), "a\nb\nc", now)).toBeUndefined();
});
