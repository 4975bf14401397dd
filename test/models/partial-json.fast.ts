import * as fc from "fast-check";
import { expect, test } from "vitest";
import { fieldReader } from "../../src/models/partial-json.ts";

const escapeAll = (json: string) =>
  json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

test("a field is read whole, in whole characters, however its JSON is escaped and split", async () => {
  const source = fc.string({ unit: fc.constantFrom("a", '"', "\\", "u", "\n", "é", "😀", "\0", "}") });
  const property = fc.property(source, fc.boolean(), fc.integer({ min: 1, max: 9 }), (text, ascii, size) => {
    const plain = JSON.stringify({ before: '"source": "no"', source: text, after: "no" });
    const pieces = (ascii ? escapeAll(plain) : plain).match(new RegExp(`.{1,${size}}`, "gs"));
    const deltas = pieces.map(fieldReader("source"));
    expect(deltas.join("")).toBe(text);
    expect(deltas.every((delta) => delta.isWellFormed())).toBe(true);
  });
  await fc.assert(property, { seed: 1 });
});

test("broken JSON ends the reading", () => {
  expect(['{"source":"ok', "\\x", 'more"}'].map(fieldReader("source"))).toEqual(["ok", "", ""]);
});
