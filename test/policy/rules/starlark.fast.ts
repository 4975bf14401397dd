import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readRuleSet } from "../../../src/policy/rules/rule-set.ts";
import { evaluate } from "../../../src/policy/rules/starlark/evaluate.ts";
import { repr } from "../../../src/policy/rules/starlark/values.ts";

async function output(source: string) {
  const shown: string[] = [];
  await evaluate(source, { out: (args, _, { budget }) => void shown.push(...args.map((arg) => repr(arg, budget))) });
  return shown.join(" ");
}

test.each([
  ["out(1 + 2 * 3, -7 // 2, -7 % 3, 0x10)", "7 -4 2 16"],
  ["out('a' \\\n + \"b\", r'\\n', '''x\ny''', '\\x41\\101\\u00e9', '\\d')", String.raw`"ab" "\\n" "x\ny" "AAé" "\\d"`],
  ["n = 2\nout(f'{n} {{n}}', '%s-%d' % ('a', n), '{} {k} {0}'.format(1, k='b'))", '"2 {n}" "a-2" "1 b 1"'],
  ["out([1] + [2] * 2, (1,), (), [1, 2, 3][-1], [1, 2, 3][::-1], 'abcd'[1:3])", '[1, 2, 2] (1,) () 3 [3, 2, 1] "bc"'],
  ["out([a + b for a in ['x', 'y'] if a != 'y' for b in ['1', '2']])", '["x1", "x2"]'],
  [
    "d = {k: v for k, v in zip(['a', 'b'], range(9))}\nd['c'] = None\nout(d, d.get('z', 5), 'a' in d)",
    '{"a": 0, "b": 1, "c": None} 5 True',
  ],
  [
    "def f(a, b=2, *c, **d):\n    '''Doc.'''\n    return a, b, c, d\nout(f(1), f(*[1, 2, 3], **{'k': 4}))",
    '(1, 2, (), {}) (1, 2, (3,), {"k": 4})',
  ],
  [
    "for i, w in enumerate('a b c d'.split()):\n  if i == 0: continue\n  elif i > 2:\n    break\n  else:\n    out(w)",
    '"b" "c"',
  ],
  ["a = []; b = a; a += [1]; a.append(2); a.extend((3,)); out(b)", "[1, 2, 3]"],
  ["out(0 or 'x', 1 and [], not [], 1 if [] else 2, 3 not in [1], (lambda x: x + 1)(1))", '"x" [] True 2 True 2'],
  ["out(sorted(['b', 'a']), '-'.join(['a', 'b']).upper(), len('é😀'), type(1))", '["a", "b"] "A-B" 2 "int"'],
  ["def f():\n\tout(1)\n\n\t# note\n\tout(2)\nf()  # end", "1 2"],
])("%j", async (source, expected) => {
  expect(await output(source)).toBe(expected);
});

test.each([
  ['prefix_rule(["a"])\n\nprefix_rule(["b"], "ask")', 3, 'not "ask"'],
  ['prefix_rule(["a"])\nprefix_rule(["b"]\n\n', 2, "ends too early"],
  ['prefix_rule(["a"])\nprefix_rule(["b"] decision="allow")\nx = 1', 2, "not valid"],
  ['prefix_rule(["git" "push"])', 1, "comma"],
  ['x = "open\nprefix_rule(["a"])', 1, "closing quote"],
  ["prefix_rule(\n  pattern=[GIT],\n)", 2, "GIT is not defined"],
  ['prefix_rule("git")', 1, "must be a list"],
  ["prefix_rule([1])", 1, "a string"],
  ['prefix_rule(["a", []])', 1, "cannot be empty"],
  ['prefix_rule(["a"], pattern=["b"])', 1, "twice"],
  ['prefix_rule(["a"], match=["a \'b"])', 1, "never closes"],
  ['network_rule("*.example.test", "https", "allow")', 1, "wildcard"],
  ['network_rule("https://example.test", "https", "allow")', 1, "scheme"],
  ['network_rule("example.test", "ftp", "allow")', 1, "protocol"],
  ['host_executable("git", ["bin/git"])', 1, "absolute"],
  ['load("other.rules", "x")', 1, "cannot load"],
  ["x = 1\nwhile True:\n  pass", 2, "Python"],
  ["import os", 1, "Python"],
  ["x = ''.constructor", 1, "cannot use"],
  ["x = constructor", 1, "not defined"],
  ["def f():\n  f()\nf()", 2, "nested more than"],
  ["x = range(1000000000000)", 1, "steps"],
  ["x = 'a' * 1000000000", 1, "steps"],
  ["for a in range(9999):\n  for b in range(9999): pass", 2, "steps"],
  ["x = 'a'\nfor a in range(99): x += x", 2, "steps"],
  ["x = [1]\nfor a in range(99): x = [x, x]\ny = str(x)", 3, "steps"],
  ["x = []\nx.append(x)\ny = x == x", 3, "nested too deeply"],
  [`x = ${"[".repeat(50_000)}${"]".repeat(50_000)}`, 1, ""],
  [`x = 1${" + 1".repeat(250)}`, 1, "nested more than"],
  ['for a in range(30000): prefix_rule(["a"])', 1, "at most"],
])("mistake %#: the file has no rules, and the problem has its line", async (source, line, message) => {
  const { problem, prefixes } = await readRuleSet("a.rules", source);
  expect(problem).toMatchObject({ file: "a.rules", line, message: expect.stringContaining(message) });
  expect(prefixes).toEqual([]);
});

test("any nest of lists, dicts and literals evaluates to itself", async () => {
  const { value } = fc.letrec<{ value: string }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(
        fc.integer().map(String),
        fc.constantFrom("None", "True"),
        fc.string().map((text) => JSON.stringify(text)),
      ),
      fc.array(tie("value"), { maxLength: 4 }).map((items) => `[${items.join(", ")}]`),
      fc
        .array(tie("value"), { maxLength: 4 })
        .map((items) => `{${items.map((item, at) => `"k${at}": ${item}`).join(", ")}}`),
    ),
  }));
  const property = fc.asyncProperty(value, async (text) => {
    expect(await output(`out(${text})`)).toBe(text);
  });
  await fc.assert(property, { seed: 4 });
});

test("a damaged file gives rules or a problem inside it, and never an exception", async () => {
  const good = `V = {"a": ["x", 'y']}\ndef f(t, *r):\n    prefix_rule([t, V["a"][0:2]], "prompt", justification=f"{t}")\nfor n in [c for c in V]:\n    f(n)\n`;
  const edit = fc.tuple(
    fc.nat(good.length),
    fc.nat(4),
    fc.constantFrom(..."()[]{},:.*=\"'\\\n #1".split(""), "", " if ", " for ", "lambda "),
  );
  const property = fc.asyncProperty(fc.array(edit, { minLength: 1, maxLength: 3 }), async (edits) => {
    const source = edits.reduce((text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut), good);
    const { problem } = await readRuleSet("a.rules", source);
    expect(problem?.line ?? 1).toBeLessThanOrEqual(source.split("\n").length);
  });
  await fc.assert(property, { seed: 4, numRuns: 1000 });
});
