// A hunk lands where it was meant to and is indented as the file is, or it is refused.
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { CodeModeError } from "../../src/base/errors.ts";
import { withoutNearestMatch } from "../../src/tools/edits/patch/nearest.ts";
import { patched, randomEdit } from "./patch-edits.ts";
import { MAKEFILE, PYTHON, YAML } from "./patch-sources.ts";

const TWO = "def first():\n    a()\n\ndef second():\n    a()\n";
const NESTED = "class A:\n    def f(self):\n        if x:\n            b()\n        c()\n";
const RULE = "all: app\n\tcc a\n\tcc b\n";
const SECTIONS = "[a]\nx\n[b]\nx\n";

test.for([
  ["its anchor", TWO, "@@ def first():\n+    new()", "def first():\n    new()\n    a()\n\ndef second():\n    a()\n"],
  ["its anchor, before an empty line", "a\nb\n\nc\n", "@@ a\n+new\n\n@@\n-c\n+C\n", "a\nnew\nb\n\nC\n"],
  ["its anchor, and the next hunk after it", "x\nb\nx\n", "@@ b\n+new\n@@\n-x\n+y", "x\nb\nnew\ny\n"],
  ["an anchor that the hunk before quoted", "a\nb\nc\n", "-a\n b\n@@ b\n+new", "b\nnew\nc\n"],
  ["a line that a clause follows", "from f(a)\nwhere b\n", "@@ from f(a)\n+join c", "from f(a)\njoin c\nwhere b\n"],
  ["a heading with an open bracket", "# Sad :(\n\na\n", "@@ # Sad :(\n+new", "# Sad :(\nnew\n\na\n"],
  ["an anchor with no line end", "a\r\nb", "@@ b\n+new", "a\r\nb\r\nnew"],
  ["an unindented anchor", "a:\n  b:\n    c: 1\n", "@@ b:\n+    new: 1", "a:\n  b:\n    new: 1\n    c: 1\n"],
  ["an anchor that it is relative to", "a:\n  b:\n    c: 1\n", "@@ b:\n+  new: 1", "a:\n  b:\n    new: 1\n    c: 1\n"],
  ["the line that its numbers name", "a\nb\n", "@@ -0,0 +1 @@\n+0\n@@ -1,0 +3 @@\n+1", "0\na\n1\nb\n"],
  ["the last line, when it says so", "a\nb\n", "@@ a\n+new\n*** End of File", "a\nb\nnew\n"],
  ["the last line, when the hunk before quoted it", "a\nb\n", " b\n@@\n+new", "a\nb\nnew\n"],
  ["the last line, when it is the last hunk", "a\nb\n", "-a\n@@\n+new", "b\nnew\n"],
  ["the last line, when it has no anchor", "a\n\nb\n", "+new\n", "a\n\nb\nnew\n"],
])("an insertion goes after %s", ([, before, hunks, after]) => {
  expect(patched(before, hunks)).toBe(after);
});

test.for([
  ["too shallow", NESTED, "-    b()\n+    new()", "            b()", "            new()"],
  ["too deep", NESTED, "-            c()\n+            new()", "        c()", "        new()"],
  ["going deeper", NESTED, "-c()\n+if y:\n+    new()", "        c()", "        if y:\n            new()"],
  ["going shallower", NESTED, " if x:\n     b()\n+else:\n+    new()", "b()", "b()\n        else:\n            new()"],
  ["in tabs", NESTED, "-\t\tc()\n+\t\tif y:\n+\t\t\tnew()", "        c()", "        if y:\n            new()"],
  [
    "half as wide",
    NESTED,
    "     if x:\n+      if y:\n+        new()\n       b()",
    "x:",
    `x:\n${" ".repeat(12)}if y:\n${" ".repeat(16)}new()`,
  ],
  [
    "in spaces, for a Makefile",
    RULE,
    "-    cc a\n+    cc new\n+\n+more:\n+    cc c",
    "cc a",
    "cc new\n\nmore:\n\tcc c",
  ],
  ["at the margin, for a Makefile", RULE, "-cc a\n+cc new", "cc a", "cc new"],
  ["off only in its context", NESTED, "        if x:\n+            new()", "x:", "x:\n            new()"],
  ["off only in what it removes", "a:\n    b: 1  \n", " a:\n-b: 1\n+    b: 2", "b: 1  ", "b: 2"],
])("a hunk that is %s gets the file's indentation", ([, before, hunks, old, fresh]) => {
  expect(patched(before, hunks)).toBe(before.replace(old, fresh));
});

test.for([
  ["has lost its depths", NESTED, " if x:\n-b()\n+new()"],
  ["is off only in what it changes", NESTED, "         if x:\n-        b()\n+        new()"],
  ["may leave one block or two", NESTED, "-    c()\n+    new()\n+def g():"],
  ["may or may not indent a line", NESTED, "-    c()\n+        c()"],
  ["goes deeper by a step that the file does not use", NESTED, "-c()\n+if y:\n+  new()"],
  ["is off by part of a level", `${NESTED}        d(1,\n          2)\n`, "-     2)\n+     3)\n+   e()"],
  ["would take the body from its anchor", TWO, "@@ def first():\n+new()"],
  ["would start a function inside its anchor's braces", "func a() {\n\tx()\n}\n", "@@ func a() {\n+\n+func b() {\n+}"],
  ["would start a recipe with spaces", RULE, " all: app\n+    cc new"],
  ["would add a rule with spaces", RULE, "+more:\n+    cc new\n all: app"],
])("a hunk that %s is refused, and shown the file's lines", ([, before, hunks]) => {
  expect(() => patched(before, hunks)).toThrow(/indentation of hunk 1 of a .*\nThe nearest match is at line/);
});

test.for([
  ["@@ class Cart:\n@@ def total", 43],
  ["@@ class Cart\n@@ \t def total(self):", 43],
  ["@@ class Cart:\n\n@@ def total_before_tax", 39],
  ["@@ class Order\n@@ def total", 21],
  ["@@\n@@ def total_before_tax", 39],
  ["@@ def total_before_tax(self):\n     def total_before_tax(self):", 39],
  ["@@ class Cart: @@\n@@ ... @@\n@@ def total @@", 43],
  ["@@ -43 +43 @@", 43],
  ["@@ -43,1 +43,1 @@ class Cart:", 43],
  ["@@ -43,1 +43,1 @@ class Ca", 43],
  ["@@ -1,1 +1,1 @@ def total_before_tax(self):", 39],
] as const)("%j leads to line %i", ([header, line]) => {
  const after = patched(PYTHON, `${header}\n-        result = 0\n+        result = 1`);
  expect(after).toBe(
    PYTHON.split("\n")
      .with(line - 1, "        result = 1")
      .join("\n"),
  );
});

test("a unified diff's file names are not taken for text", () => {
  expect(patched("a\nb", "--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n a\n-b\n+c")).toBe("a\nc");
  expect(patched("-- x\ny\n", "--- x\n+++ x\n@@\n-y")).toBe("++ x\n");
});

test("hunks in one block may each repeat its anchors", () => {
  const hunks = "@@ worker:\n@@ environment\n-LOG_LEVEL: info\n+A: 1\n@@ worker:\n@@ volumes\n-source: uploads\n+b: 2";
  const after = YAML.replace(/(worker:.*)LOG_LEVEL: info/s, "$1A: 1").replace("source: uploads", "b: 2");
  expect(patched(YAML, hunks)).toBe(after);
});

test.for([
  ["one anchor is any line above", TWO, "@@ def first():\n-def second():\n+def b():", "def second():", "def b():"],
  ["wrong numbers do not matter to text that is there once", SECTIONS, "@@ -9,3 +9,3 @@\n-[b]\n+[c]", "[b]", "[c]"],
  ["lines that open no block can be stacked", SECTIONS, "@@ [a]\n@@ [b]\n-x\n+y", "[b]\nx", "[b]\ny"],
  ["a list level with its key is inside it", YAML, '@@ web:\n@@ ports:\n-    - "443:8443"', '    - "443:8443"\n', ""],
  [
    "a long signature is inside its function",
    PYTHON,
    "@@ class Cart\n@@ def save\n-        try:",
    "        try:\n",
    "",
  ],
  ["a conditional is inside its rule", MAKEFILE, "@@ test\n@@ gcov\n-\t@echo done", "\t@echo done\n", ""],
  [
    "a brace may be on its own line",
    "class A\n{\npublic:\n  f()\n  {\n    x\n  }\n}\n",
    "@@ class A\n@@ f\n-x",
    "    x\n",
    "",
  ],
])("%s", ([, before, hunks, old, fresh]) => {
  expect(patched(before, hunks)).toBe(before.replace(old, fresh));
});

test.for([
  [PYTHON, "-self.items = items", /more than one place .* line 17 or 34/],
  [PYTHON, "@@ def total\n-        result = 0", /more than one place/],
  [PYTHON, "@@ def __init__(self, items):\n+        new()", /more than one place/],
  [PYTHON, "@@ -1,1 +1,1 @@\n-        result = 0", /more than one place/],
  [PYTHON, "@@ def total_before_tax\n-    return result", /more than one place/],
  [PYTHON, "@@ class Order:\n@@ def save\n-        try:", /@@ line 2 .* outside the block of lines 15 to 27/],
  [PYTHON, "@@ class Order:\n@@ def __init__\n-        result = 0", /text .* outside the block of lines 16 to 19/],
  [PYTHON, "@@ def total_before\n-        result = 0", /@@ line of hunk 1 of a was not found/],
  [PYTHON, "@@ def save\n+        new()", /goes on in line 50/],
  ["def f(  # noqa\n    a,\n):\n    x\n", "@@ def f\n+    new()", /goes on in line 2/],
  ["def f(a: list[\n    int\n]):\n    x\n", "@@ def f\n+    new()", /goes on in line 2/],
  ["void f()\n    throws X {\n  x();\n}\n", "@@ void f()\n+  y();", /goes on in line 2/],
  ["fn f<T>(a: T)\nwhere\n    T: X,\n{\n    x();\n}\n", "@@ fn f\n+    y();", /goes on in line 2/],
  ["#define F(a) \\\n  x\n", "@@ #define F\n+y", /goes on in line 2/],
  ["A::A(int a)\n    : a(a) {\n  x();\n}\n", "@@ A::A\n+  y();", /goes on in line 2/],
  ["int f() // why\n{ // so\n  x();\n}\n", "@@ int f\n+  y();", /goes on in line 2/],
  [SECTIONS, "@@ [b]\n-x\n@@ [a]\n+y", /@@ line of hunk 2 .* the search began at line 5/],
  [SECTIONS, "@@ -1,3 +1,4 @@\n+y", /counts old lines, but it has none/],
  [SECTIONS, "@@\n [a]\n@@\n+y", /place of hunk 2 .* has no context/],
  [SECTIONS, "-[a]\n+[c]\n@@\n+y\n@@\n-[b]", /place of hunk 2 .* has no context/],
  ["export default class A {\n  x\n}\n", "@@ class A\n-  x", /1\| export default class A/],
  [SECTIONS, "-[a]\n x\n@@\n x\n-[b]", /join those that share lines/],
  [SECTIONS, "@@ -9,0 +10 @@\n+y", /line number does not fit/],
] as const)("a hunk with no sure place is refused (%#)", ([before, hunks, message]) => {
  expect(() => patched(before, hunks)).toThrow(message);
});

test("a refused indentation quotes the file only where the quote can be taken out", () => {
  const isMasked = ({ message }: Error) => message.includes("cc a") && !withoutNearestMatch(message).includes("cc a");
  expect(() => patched(RULE, "@@ all\n+new")).toThrow(expect.toSatisfy(isMasked));
});

const ownFile = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

test.for([
  ["Python", PYTHON, "    "],
  ["Python in tabs", PYTHON.replaceAll("    ", "\t"), "\t"],
  ["a Makefile", MAKEFILE, "\t"],
  ["YAML", YAML, "  "],
  ["our workflow", ownFile(".github/workflows/release.yml"), "  "],
  ["our manifest", ownFile("deploy/kubernetes.yaml"), "  "],
])("a random edit to %s applies, and once disturbed, gives the same file or is refused", async ([, text, unit]) => {
  const outcomes = { applied: 0, refused: 0 };
  const property = fc.property(fc.array(fc.noBias(fc.nat()), { minLength: 10 }), (numbers) => {
    const draws = [...numbers];
    const edit = randomEdit(text, unit, (limit) => draws.pop()! % limit);
    fc.pre(edit !== undefined);
    const { hunk, disturbed, intended, meansAnotherEdit } = edit!;
    expect({ hunk, after: patched(text, hunk) }).toEqual({ hunk, after: intended });
    if (disturbed === hunk || meansAnotherEdit) return;
    try {
      expect({ disturbed, after: patched(text, disturbed) }).toEqual({ disturbed, after: intended });
      outcomes.applied++;
    } catch (error) {
      if (!(error instanceof CodeModeError)) throw error;
      outcomes.refused++;
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
  // Refusing everything would keep the promise too.
  expect(outcomes.applied).toBeGreaterThan(2 * outcomes.refused);
});
