import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MarkdownParser } from "../../webview/state/markdown-parser.ts";
import { sectionsOf } from "../../webview/state/markdown-sections.ts";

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
  const [first] = parser.parse("One.\n\nTwo.\n\nThree.", true);
  const later = parser.parse("One.\n\nTwo.\n\nThree. **Fo", true);
  expect(later[0]).toBe(first);
  expect(later.at(-1)!.raw).toBe("Three. **Fo**");
  expect(outline(parser.parse("Anew.", true))).toEqual([["paragraph", "Anew."]]);
});

test("the end of a stream keeps its settled blocks, unless a link is defined late", () => {
  const parser = new MarkdownParser();
  const text = "See [this].\n\nTwo.\n\nThree.\n\n";
  const [first] = parser.parse(text, true);
  expect(parser.parse(text, false)[0]).toBe(first);
  expect(parser.parse(`${text}[this]: https://example.invalid/`, false)[0]).toMatchObject({
    tokens: [{}, { type: "link" }, {}],
  });
});

test.for([
  ["one line", "word ".repeat(50_000)],
  ["one list", "- an item\n".repeat(20_000)],
  ["paragraphs", "A paragraph.\n\n".repeat(10_000)],
  ["nested quotes", `${">".repeat(20_000)} deep`],
])("a huge message of %s loses no text, as it streams or at its end", ([, text]) => {
  const parser = new MarkdownParser();
  const letters = (written: string) => written.replaceAll(/\s/g, "");
  for (const streaming of [true, false])
    expect(
      letters(
        parser
          .parse(text, streaming)
          .map(({ raw }) => raw)
          .join(""),
      ),
    ).toBe(letters(text));
});

const numbers = Array.from({ length: 2000 }, (_, n) => n + 1);

test.for([
  ["list", numbers.map((n) => `1. item ${n}\n`).join("")],
  ["loose list", numbers.map((n) => `1. item ${n}\n\n`).join("")],
  ["table", `| Name | Number |\n|---|---|\n${numbers.map((n) => `| item | ${n} |\n`).join("")}`],
])("a long %s keeps its form as it streams, and so does what follows it", ([, block]) => {
  const text = `\`\`\`\ncode\n\`\`\`\n\n${block}\n# The end`;
  const parser = new MarkdownParser();
  for (let end = 0; end < text.length; end += 997)
    expect(parser.parse(text.slice(0, end), true).map(({ type }) => type)).not.toContain("plain");

  for (const streaming of [true, false]) {
    const tokens: any[] = sectionsOf(parser.parse(text, streaming)).flatMap((section) => section.tokens);
    const items = tokens.flatMap(({ items = [], start }) => items.map((item, at) => [start + at, item.text.trim()]));
    const rows = tokens.flatMap(({ rows = [] }) => rows.map(([name, n]) => [Number(n.text), `${name.text} ${n.text}`]));
    expect([...items, ...rows]).toEqual(numbers.map((n) => [n, `item ${n}`]));
    expect(tokens.at(-1)).toMatchObject({ type: "heading", text: "The end" });
  }
});
