import * as fc from "fast-check";
import { expect, test } from "vitest";
import { revealHidden } from "../../src/base/reveal.ts";
import { truncate } from "../../src/base/truncate.ts";
import { keepCellOutput, keepCommandOutput, OUTPUT_LIMITS } from "../../src/protocol/app/kept-output.ts";

const unicode = fc.string({ unit: "binary", maxLength: 200 });

test("truncation keeps whole characters from both ends, within the budget", async () => {
  await fc.assert(
    fc.property(unicode, fc.nat(50), (text, tokens) => {
      const result = truncate(text, tokens);
      const [, head = result, tail = ""] = /^Warning: .*\n.*\n\n([^]*)…\d+ tokens truncated…([^]*)$/.exec(result) ?? [];
      expect(result === text).toBe(Buffer.byteLength(text) <= tokens * 4);
      expect([text.startsWith(head), text.endsWith(tail)]).toEqual([true, true]);
      expect(Buffer.byteLength(head + tail)).toBeLessThanOrEqual(tokens * 4);
    }),
    { seed: 1 },
  );
});

test("truncation uses Codex's format", () => {
  expect(truncate("aaaa\nbbbbbbbbbb\ncccc", 2)).toBe(
    "Warning: truncated output (original token count: 5)\nTotal output lines: 3\n\naaaa…3 tokens truncated…cccc",
  );
});

test("however a cell's output arrives, what is kept is bounded, and has its start and its end", async () => {
  const piece = fc
    .tuple(fc.constantFrom("x", "😀"), fc.nat(40_000))
    .map(([unit, count]) => ({ type: "text", text: unit.repeat(count) }));
  await fc.assert(
    fc.property(fc.array(fc.array(piece, { maxLength: 3 }), { maxLength: 8 }), (batches) => {
      let kept = [];
      for (const batch of [[{ type: "text", text: "start" }], ...batches, [{ type: "text", text: "end" }]]) {
        kept = keepCellOutput(kept.concat(batch));
      }
      const text = kept.map((each) => each.text).join("");
      const whole = `start${batches.flatMap((batch) => batch.map((each) => each.text)).join("")}end`;
      expect(text).toMatch(/^start[^]*end$/);
      expect([text.isWellFormed(), text.length <= OUTPUT_LIMITS.cellText + 50]).toEqual([true, true]);
      expect(text.includes("left out")).toBe(text !== whole);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("a long command output keeps its end and says so", () => {
  expect(keepCommandOutput(`${"x".repeat(100_000)}the end`)).toMatch(/^… output left out …\nx{32761}the end$/);
});

test("characters that could disguise a command are spelt out", () => {
  expect(revealHidden("ls\r\u001b[2K\u202Erm\u200b é\n\tok")).toBe("ls\\u{d}\\u{1b}[2K\\u{202e}rm\\u{200b} é\n\tok");
});
