import { expect, test } from "vitest";
import { diffLines } from "../../webview/state/diff-lines.ts";

test("lines get their numbers from their hunk, and a replaced line has its changed words marked", () => {
  const hunks = "@@ -9,3 +19,3 @@\n same\n-let size = 1;\n+let sizes = 1;\n\\ No newline\n@@ -40 +50 @@\n-old\n+new\n";
  expect(
    diffLines(hunks).map(({ kind, number, text, changed }) => [kind, number, changed && text.slice(...changed)]),
  ).toEqual([
    ["remark", undefined, undefined],
    ["same", 19, undefined],
    ["removed", 10, "size"],
    ["inserted", 20, "sizes"],
    ["remark", undefined, undefined],
    ["remark", undefined, undefined],
    ["removed", 40, undefined],
    ["inserted", 50, undefined],
  ]);
});

test("spaces that were added at the end of the last line are marked", () => {
  const { text, changed } = diffLines("@@ -1 +1 @@\n-a\n+a  \n").at(-1)!;
  expect(changed && text.slice(...changed)).toBe("  ");
});
