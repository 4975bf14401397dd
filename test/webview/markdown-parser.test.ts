import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MarkdownParser } from "../../webview/state/markdown-parser.ts";

const Block = fc.constantFrom(
  "# Title",
  "Some **bold** words.",
  "- one\n- two",
  "10. first\n\n11. second",
  "```js\nlet a;\n\nlet b;\n```",
  "| a | b |\n|---|---|\n| 1 | 2 |",
  "> quoted",
  "Underlined\n---",
);

const outline = (tokens) => tokens.filter(({ type }) => type !== "space").map(({ type, raw }) => [type, raw.trim()]);

test("a message has the same blocks however it was cut into pieces", async () => {
  const cuts = fc.integer({ min: 1, max: 30 });
  const property = fc.property(
    fc.array(Block, { maxLength: 8 }),
    cuts,
    fc.constantFrom("\n", "\r\n"),
    (blocks, size, newline) => {
      const text = blocks.join("\n\n").replaceAll("\n", newline);
      const parser = new MarkdownParser();
      for (let end = 0; end < text.length; end += size) parser.parse(text.slice(0, end), true);
      expect(outline(parser.parse(text, true))).toEqual(outline(new MarkdownParser().parse(text, false)));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("earlier blocks are not parsed again, an open mark is closed, and a message may start over", () => {
  const parser = new MarkdownParser();
  const [first] = parser.parse("One.\n\nTwo.\n\nThree.", true)!;
  const later = parser.parse("One.\n\nTwo.\n\nThree. **Fo", true)!;
  expect(later[0]).toBe(first);
  expect(later.at(-1)!.raw).toBe("Three. **Fo**");
  expect(outline(parser.parse("Anew.", true))).toEqual([["paragraph", "Anew."]]);
});
