import { expect, test } from "vitest";
import { formatAttachment, parseAttachment } from "../../src/protocol/app/attachments.ts";
import { SidebarMemory } from "../../src/protocol/app/sidebar.ts";
import { Drafts } from "../../webview/state/drafts.ts";
import { mentionAt, Mentions } from "../../webview/state/mentions.ts";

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

test("the history is the thread's own, and brings a message's attachments back and takes them away again", () => {
  const drafts = draftsAfter("one");
  const attachments = [{ kind: "problems" as const, label: "problems" }];
  drafts.record("a", { text: "two", asCell: false, attachments });
  drafts.record("b", { text: "elsewhere", asCell: false, attachments: [] });
  const step = (by: -1 | 1) => [drafts.recall("a", by), drafts.of("a").text, drafts.of("a").attachments];
  expect([step(-1), step(-1), step(-1)]).toEqual([
    [true, "two", attachments],
    [true, "one", []],
    [false, "one", []],
  ]);
  drafts.attach("b", attachments);
  expect([drafts.recall("b", -1), drafts.recall("new", -1)]).toEqual([false, false]);
});

test.each([
  ["param", -1],
  ["Component", -1],
  ["prs", -1],
  ["PARAMS.t", 1],
  ["src/pa", 1],
  ["pa", 0],
])("after @%s, Enter takes suggestion %i", async (query, active) => {
  const files = ["package.json", "params.ts", "my-component.ts"].map((label, index) => ({
    detail: index > 0 ? "src" : "",
    attachment: { label },
  }));
  const mentions = new Mentions({ ask: async () => files } as any);
  mentions.search(query);
  await mentions.settled;
  expect(mentions.active.value).toBe(active);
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
