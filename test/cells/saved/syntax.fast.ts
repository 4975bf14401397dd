import * as fc from "fast-check";
import { expect, test } from "vitest";
import { callingProgram } from "../../../src/cells/saved/program.ts";
import { parseModule } from "../../../src/cells/saved/syntax.ts";
import { savedCellCall } from "../../../src/protocol/app/saved-cells.ts";

const AsyncFunction = (async () => {}).constructor as FunctionConstructor;
const BODY = "{ return [input, 'MARKER'] }";
const DEFAULTS = [
  `export_default_async function_(input)_${BODY}`,
  `export_default_function main(input)_${BODY}`,
  `export_default_(input) =>_${BODY}`,
  `function main(input)_${BODY}_export_{_main as default_}`,
  `export_const main_=_(input) => ${BODY};_export_default_main`,
];

test("however a file exports its function, it is called with its input, and each line stays where it was", async () => {
  const gaps = fc.array(fc.constantFrom(" ", "\n", "\r\n", " /* a default */ ", " // export\n"), { minLength: 8 });
  const property = fc.asyncProperty(
    fc.constantFrom(...DEFAULTS),
    gaps,
    fc.jsonValue(),
    fc.boolean(),
    async (form, gap, input, isTs) => {
      let at = 0;
      const text = `export const description = ""\n${form.replaceAll("_", () => gap[at++])} // last`;
      const module = parseModule(text, isTs);
      if ("problem" in module) throw new Error(module.problem);
      const program = callingProgram(module, input);
      const printed: string[] = [];
      await AsyncFunction("globalThis", program)({ JSON, Map, Set, Error, text: (line: string) => printed.push(line) });
      const lineOf = (code: string) => code.split("\n").findIndex((line) => line.includes("MARKER"));

      expect(printed.map((line) => line.slice(line.indexOf(" ") + 1))).toEqual([
        JSON.stringify({ value: [input, "MARKER"] }),
      ]);
      expect(lineOf(program)).toBe(lineOf(text) + 1);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("a mistake is given with its line, and a type is no import", () => {
  expect(parseModule('\nimport fs from "node:fs";', true)).toEqual({
    line: 2,
    problem: expect.stringContaining("cannot import"),
  });
  expect(parseModule("const a: number = 1;\nlet b = ;", true)).toEqual({
    line: 2,
    problem: "SyntaxError: Unexpected token",
  });
  expect(parseModule('import type { A } from "./a";', true)).toMatchObject({ statements: [] });
});

test("what the person types is JSON, or the one string that the tool needs, and never code", () => {
  const cell = { name: "find", file: "", description: "", hint: "{ query }" };
  const argumentOf = (typed: string, more = {}) =>
    /tools\.find\((.*)\);/.exec(savedCellCall({ ...cell, ...more }, typed))?.[1];

  expect(["a b", "12", '{"query":"x"}', " "].map((typed) => argumentOf(typed, { bareField: "query" }))).toEqual([
    '{"query":"a b"}',
    '{"query":"12"}',
    '{"query":"x"}',
    "",
  ]);
  expect(argumentOf("); exit(", { hint: "" })).toBe('"); exit("');
  expect(() => argumentOf("{query: 1}")).toThrow("The input of find is not JSON. It takes { query }.");
  expect(() => argumentOf("4")).toThrow("The input of find is not a JSON object. It takes { query }.");
});
