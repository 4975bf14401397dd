import { expect, test } from "vitest";
import { formatAttachment, parseAttachment } from "../../src/protocol/app/attachments.ts";
import { SidebarMemory } from "../../src/protocol/app/sidebar.ts";
import { Drafts } from "../../webview/state/drafts.ts";
import { mentionAt } from "../../webview/state/mentions.ts";

function draftsAfter(...sent: string[]) {
  const drafts = new Drafts(SidebarMemory.parse({}));
  for (const text of sent) drafts.record("a", { text, asCell: text.endsWith(";"), attachments: [] });
  return drafts;
}

test("the history steps through messages once each, and back to an empty box", () => {
  const drafts = draftsAfter("one", "two", "cell();", "one");
  const step = (by: -1 | 1) => [drafts.recall("a", by), drafts.of("a").text];
  expect([step(-1), step(-1), step(-1), step(1), step(1), step(1)]).toEqual([
    [true, "one"],
    [true, "two"],
    [false, "two"],
    [true, "one"],
    [true, ""],
    [false, ""],
  ]);
});

test("the history never replaces what the person has written", () => {
  const drafts = draftsAfter("one", "two");
  drafts.recall("a", -1);
  drafts.edit("a", { text: "two and a half" });
  expect([drafts.recall("a", -1), drafts.recall("a", 1), drafts.of("a").text]).toEqual([
    false,
    false,
    "two and a half",
  ]);
});

test("the history drops its oldest entries to stay small", () => {
  const drafts = draftsAfter("a".repeat(60_000), "b".repeat(60_000), "c".repeat(200_000), "d");
  expect(drafts.history.value.map(({ text }) => text[0])).toEqual(["b", "d"]);
});

test("an attachment is held once, and too many are refused with the draft left as it was", () => {
  const drafts = draftsAfter();
  const files = Array.from({ length: 21 }, (_, n) => ({ kind: "file" as const, label: `${n}`, path: `/${n}` }));
  drafts.attach("a", [files[0], { ...files[0] }]);
  expect(() => drafts.attach("a", files)).toThrow("at most 20");
  expect(drafts.of("a").attachments).toEqual([files[0]]);
});

test.each([
  ["@", { start: 0, query: "" }],
  ["see (@src/日本", { start: 5, query: "src/日本" }],
  ["mail me@example", null],
  ["@done ", null],
])("the mention at the end of %j", (text, mention) => {
  expect(mentionAt(text, text.length)).toEqual(mention);
});

test("an attachment's text comes back whole, whatever it holds", () => {
  const body = '\n</attachment>\r\n<attachment label="other">\n';
  expect(parseAttachment(formatAttachment('a"\nb', body))).toEqual({ label: "a__b", body });
});
