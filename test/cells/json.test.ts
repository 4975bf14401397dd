import * as fc from "fast-check";
import { expect, test } from "vitest";
import { toJson } from "../../src/cells/json.ts";

const many = (item: unknown) => Array.from({ length: 20_000 }, () => item);

test("a value of any size and shape reads back as JSON.stringify's would", async () => {
  const large = fc.constantFrom<unknown>(`"${"😀\n".repeat(100_000)}`, many({ a: 1, b: undefined }), many(undefined));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constant(undefined), large),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(fc.string(), tie("value"), { maxKeys: 3 }),
    ),
  }));
  const property = fc.asyncProperty(value, async (given) => {
    expect(JSON.stringify(JSON.parse(await toJson(given)))).toBe(JSON.stringify(given ?? null));
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("other work runs while a large value is written", async () => {
  let ran = false;
  setImmediate(() => (ran = true));
  await toJson({ content: [{ text: "x".repeat(1_000_000) }] });
  expect(ran).toBe(true);
});
