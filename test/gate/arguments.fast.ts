import { expect, test } from "vitest";
import * as z from "zod";
import { parseArguments } from "../../src/gate/arguments.ts";
import { toolArguments } from "../../src/tools/arguments.ts";

const Input = toolArguments({
  text: z.string().optional(),
  limit: z.int().min(1).optional(),
  all: z.boolean().optional(),
  rows: z.array(z.object({ line: z.int() })).optional(),
  either: z.union([z.string(), z.array(z.string())]).optional(),
});
const read = (input: unknown) => parseArguments("tool", Input, JSON.stringify(input));

test("a string is read as JSON only where the schema takes no string", () => {
  const given = { text: "5", limit: "5", all: "false", rows: '[{"line":"2"}]', either: '["a"]' };
  const meant = { text: "5", limit: 5, all: false, rows: [{ line: 2 }], either: '["a"]' };
  expect([read(given), read(JSON.stringify(given))]).toEqual([meant, meant]);
});

test.for([{ limit: "" }, { limit: "5 lines" }, { limit: "0" }, { limit: "null" }, { all: "1" }, { rows: "a" }])(
  "%j is refused by name",
  (input) => expect(() => read(input)).toThrow(`Invalid arguments for tool. ${Object.keys(input)[0]}: `),
);

test("an outside tool's strings are read by its JSON Schema", () => {
  const properties = {
    id: { type: ["string", "integer"] },
    page: { anyOf: [{ type: "integer" }, { type: "null" }] },
    ids: { type: "array", items: { type: "integer" } },
    free: {},
  };
  const json = JSON.stringify({ id: "1", page: "2", ids: '["3"]', free: "4", other: "5" });
  const meant = { id: "1", page: 2, ids: [3], free: "4", other: "5" };
  expect(parseArguments("tool", z.unknown(), json, { type: "object", properties })).toEqual(meant);
});
