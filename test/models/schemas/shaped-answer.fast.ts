import * as fc from "fast-check";
import { expect, test } from "vitest";
import { chooseModel } from "../../../src/models/choice.ts";
import { compileSchema } from "../../../src/models/schemas/json-schema.ts";
import { parseAnswer, shapedAnswer } from "../../../src/models/schemas/shaped-answer.ts";

const REPORT = {
  type: "object",
  properties: { ok: { type: "boolean" }, lines: { type: "array", items: { type: "integer" } } },
  required: ["ok"],
  additionalProperties: false,
};
const nested = (levels: number): object => (levels === 0 ? { type: "string" } : { items: nested(levels - 1) });

test.each([
  ['{"ok":true}'],
  ['\uFEFF {"ok":true}\r\n'],
  ['Here it is:\r\n```json\r\n{"ok":true}\r\n```\r\nNot {"ok":false}.'],
  ['As [1] and {braces} show, it is {"ok":true}. Again: { "ok": true }'],
])("the answer is read from %j", async (answer) => {
  expect(parseAnswer(await compileSchema(REPORT), answer)).toEqual({ fits: true, value: { ok: true } });
});

test.each([
  ['{"ok":true} or {"ok":false}', "It holds more than one JSON value."],
  ['[{"ok":true}, {"ok":', "It is not valid JSON."],
  ['{"report":{"ok":true}}', expect.stringMatching(/required property "ok".*"report"/)],
  ['{"ok":true,"lines":[1,"2"]}', 'At /lines/1: Instance type "string" is invalid. Expected "integer".'],
  ["[".repeat(5000) + "]".repeat(5000), "It is not valid JSON."],
])("a doubtful answer is not guessed at: %#", async (answer, problem) => {
  expect(parseAnswer(await compileSchema(REPORT), answer)).toEqual({ fits: false, problem });
});

test("a word of an enum needs no quotes", async () => {
  expect(parseAnswer(await compileSchema({ enum: ["bug", "idea"] }), "bug\n")).toEqual({ fits: true, value: "bug" });
});

test("any object comes back whole from prose or a fence", async () => {
  const schema = await compileSchema({ type: "object" });
  const prose = fc.stringMatching(/^[\w .,:"'\]}\n]*$/);
  const object = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }));
  const property = fc.property(prose, object, prose, fc.boolean(), (before, value, after, isFenced) => {
    const json = JSON.stringify(value, null, isFenced ? 2 : 0);
    const answer = `So ${before}${isFenced ? `\n\`\`\`json\n${json}\n\`\`\`\n` : json}${after}`;
    expect(parseAnswer(schema, answer)).toEqual({ fits: true, value: JSON.parse(json) });
  });
  void fc.assert(property, { seed: 1, numRuns: 100 });
});

test("an answer is corrected twice, and then the call fails", async () => {
  const schema = await compileSchema(REPORT);
  const corrections: unknown[] = [];
  const giving = (answers: string[]) =>
    shapedAnswer(schema, async (correction) => (corrections.push(correction), answers.shift() ?? ""));
  expect(await giving(["Fine.", '{"ok":1}', '{"ok":false}'])).toEqual({ ok: false });
  expect(corrections).toEqual([undefined, expect.stringContaining("not valid JSON"), expect.stringContaining("/ok")]);
  await expect(giving(["a", "b", "c", '{"ok":true}'])).rejects.toThrow(/after 2 corrections.*last answer: c/);
});

test.each([
  ["text", /Give a JSON Schema object/],
  [{ name: "string" }, /no JSON Schema keyword/],
  [{ type: "object", properties: { name: "string" } }, /properties\.name: Expected a schema/],
  [{ type: "int" }, /type/],
  [{ type: "object", required: true }, /required/],
  [{ pattern: "(" }, /Not a regular expression/],
  [{ items: { $ref: "other.json" } }, /names nothing in it/],
  [{ $ref: "#" }, /leads back to itself/],
  [nested(70), /at most 64,000 characters and 64 levels/],
  [{ description: "x".repeat(64_000) }, /at most 64,000 characters/],
])("a bad schema is refused: %#", async (schema, message) => {
  await expect(compileSchema(schema)).rejects.toThrow(message);
});

test("a pattern that backtracks without end is cut off", async () => {
  const schema = await compileSchema({ type: "string", pattern: "^(a+)+$" });
  expect(() => parseAnswer(schema, `"${"a".repeat(60)}b"`)).toThrow(/takes too long/);
  expect(parseAnswer(schema, '"aa"').fits).toBe(true);
});

test("a call can choose only among the models that are set up", () => {
  const settings = {
    model: "openai/big",
    "agents.model": "",
    "agents.otherModels": ["ollama/small", "lmstudio/small"],
  };
  expect(chooseModel(settings)).toBe("openai/big");
  expect(chooseModel({ ...settings, "agents.model": "openai/cheap" })).toBe("openai/cheap");
  expect(chooseModel({ ...settings, "agents.model": "openai/cheap" }, "Big")).toBe("openai/big");
  expect(chooseModel(settings, "ollama/small")).toBe("ollama/small");
  expect(() => chooseModel(settings, "small")).toThrow(/ambiguous/);
  expect(() => chooseModel(settings, "google/big")).toThrow(/not set up.*openai\/big, ollama\/small/);
});
