import * as fc from "fast-check";
import { expect, test } from "vitest";
import { endsOf, excerpt } from "../../src/base/excerpt.ts";

test("the missing lines are exactly those that an excerpt does not show whole", async () => {
  const piece = fc.constantFrom("\n", "\r\n", "word ", "é", "😀", "long".repeat(20));
  await fc.assert(
    fc.property(fc.array(piece, { minLength: 1, size: "large" }), fc.nat(60), (pieces, tokens) => {
      const text = pieces.join("");
      fc.pre(Buffer.byteLength(text) > tokens * 4);
      const { text: given, missing } = excerpt(endsOf(text, Buffer.from(text)), tokens);
      const lines = text.match(/[^\n]*\n|[^\n]+/g)!;
      const [, total, head, tail] = /lines: (\d+)\n\n([^]*)…\d+ tokens truncated…([^]*)/.exec(given)!;
      expect(Number(total)).toBe(lines.length);
      expect(Buffer.byteLength(head + tail)).toBeLessThanOrEqual(tokens * 4 + 1);
      expect(missing.last).toBeGreaterThanOrEqual(missing.first);
      expect(head.replace(/[^\n]*$/, "")).toBe(lines.slice(0, missing.first - 1).join(""));
      expect(tail.replace(/^[^\n]*\n?/, "")).toBe(lines.slice(missing.last).join(""));
    }),
    { seed: 1, numRuns: 1000 },
  );
});
