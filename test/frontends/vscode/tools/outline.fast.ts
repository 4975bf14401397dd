import { expect, test } from "vitest";
import { indentationOf } from "../../../../src/frontends/vscode/tools/indentation.ts";
import { candidatesFor, plainName } from "../../../../src/frontends/vscode/tools/outline.ts";

const lines = [
  "class Bag {",
  "  size() {",
  "    return resize(size$, 1);",
  "  }",
  "}",
  "class Box { size() {} }",
  "bag.size() + Math.max(1);",
];
const declared = (name: string, line: number, character: number, lastLine = line) => ({
  name,
  kind: "method",
  at: { line, character },
  firstLine: line,
  lastLine,
});
const outline = [
  declared("Bag", 0, 6, 4),
  declared("Bag.size", 1, 2, 3),
  declared("Box", 5, 6),
  declared("Box.size", 5, 12),
];
const meanings = (symbol: string, line?: number) =>
  candidatesFor(symbol, line, outline, lines).map(({ label }) => label);

test("a full name means one declaration, and a short one each that has it", () => {
  expect(meanings("Box.size")).toEqual(["Box.size (line 6)"]);
  expect(meanings("Bag::size()")).toEqual(["Bag.size (line 2)"]);
  expect(meanings("size")).toEqual(["Bag.size (line 2)", "Box.size (line 6)"]);
});

test("a line picks the declaration on it or around it, or a use", () => {
  expect(meanings("size", 5)).toEqual(["Box.size (line 6)"]);
  expect(meanings("size", 2)).toEqual(["Bag.size (line 2)"]);
  expect(meanings("Bag.size", 6)).toEqual(["line 7, column 5"]);
});

test("one class's method never stands for another's", () => {
  expect(meanings("Bag.size", 5)).toEqual([]);
  expect(meanings("Crate.size")).toEqual([]);
});

test("a name that the file only uses is found as a whole word", () => {
  expect(meanings("Math.max")).toEqual(["line 7, column 19"]);
  expect(meanings("resize")).toEqual(["line 3, column 12"]);
  expect(meanings("res")).toEqual([]);
});

test.for([
  ["(get) size", "size"],
  ["size(int, String)", "size"],
  ["(*Bag).Size", "Bag.Size"],
  ["Bag<T>", "Bag"],
  ["<function>", "<function>"],
])("a service's %s is called %s", ([shown, name]) => {
  expect(plainName(shown)).toBe(name);
});

test("a file's indentation is the step that most of its lines take", () => {
  expect(indentationOf("/**\r\n * a\r\n */\r\na {\r\n  b {\r\n    c\r\n        d\r\n  }\r\n}")).toEqual({
    insertSpaces: true,
    tabSize: 2,
  });
  expect(indentationOf("a {\n\tb\n}")).toEqual({ insertSpaces: false });
  expect(indentationOf("a\n\nb")).toBeUndefined();
});
