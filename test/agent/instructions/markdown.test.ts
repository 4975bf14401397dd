import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseInstructions } from "../../../src/agent/instructions/markdown.ts";

test.each([
  'applyTo: "src/**/*.{ts,tsx},docs/"',
  "applyTo: src/**/*.{ts,tsx}, docs/ # both",
  "ApplyTo : ['./src/**/*.{ts,tsx}', \"docs/\"]",
  'name: Style\npaths:\n  - "src/**/*.{ts,tsx}"\n\n  # and\n  - docs/\ndescription: x',
  "description:\nglobs: src/**/*.{ts,tsx},docs/\nalwaysApply: false",
  'paths:\nglobs: ["src/**/*.{ts,tsx}", "docs/"]',
  "paths:\n- src/**/*.{ts,tsx}\n- '/docs/'",
  'paths: [\n  "src/**/*.{ts,tsx}",\n  "docs/",\n]',
])("the header %j names the same files, with any line ends", async (header) => {
  for (const end of ["\n", "\r\n", "\r"]) {
    const { globs, body } = await parseInstructions(`\n---\n${header}\n--- \n\nUse tabs.\n`.replaceAll("\n", end));
    expect({ globs, body }).toEqual({ globs: ["src/**/*.{ts,tsx}", "docs/"], body: "Use tabs." });
  }
});

test("rules around prose are no header, and an empty list of paths is not every path", async () => {
  expect((await parseInstructions("---\nBe brief.\n---\nMore")).body).toBe("---\nBe brief.\n---\nMore");
  expect((await parseInstructions("---\npaths: []\n---\nOff")).globs).toEqual([]);
});

test("an empty `globs` names no files, and `alwaysApply` overrides one that does", async () => {
  const globsOf = async (header: string) => (await parseInstructions(`---\n${header}\n---\nText`)).globs;
  for (const value of ["", '""', "[]", "null"]) expect(await globsOf(`globs: ${value}`)).toBeUndefined();
  expect(await globsOf("globs: *.ts\nalwaysApply: true")).toEqual(["**"]);
});

test("code holds no imports and keeps its comments", async () => {
  const text =
    "See @README and (@docs/a\\ b.md#top), then @~/x.md.\nMail a@b.md, use `@c.md`.\n<!-- @d.md\nnote -->\n```html\n<!-- kept -->\n@e.md\n```\n@f.md";
  const { imports, body } = await parseInstructions(text);
  expect(imports).toEqual(["README", "docs/a b.md", "~/x.md", "f.md"]);
  expect([body.includes("note"), body.includes("<!-- kept -->")]).toEqual([false, true]);
});

test("text with no header and no comment is kept whole", async () => {
  const piece = fc.constantFrom("```", "~~~", "\n", "`", "@a", " ", "---", "word", "-->", "paths: x");
  await fc.assert(
    fc.asyncProperty(fc.array(piece, { maxLength: 30 }), async (pieces) => {
      const text = `Start ${pieces.join("")}`;
      expect((await parseInstructions(text)).body).toBe(text.trim());
    }),
    { seed: 6 },
  );
});
