import { expect, test } from "vitest";
import { SidebarMemory } from "../../src/protocol/app/sidebar.ts";
import { textOf } from "../../src/protocol/content.ts";
import { Sidebar } from "../../webview/state/sidebar.ts";
import { SlashMenu, slashQueryAt } from "../../webview/state/slash-menu.ts";
import { person } from "../agent/customisations/support.ts";
import { startMemoryOwner } from "../support/memory-owner.ts";

test("the menu opens only on a first word, and Enter takes only a name that starts with what was typed", async () => {
  expect([
    slashQueryAt("/re", 3),
    slashQueryAt("/usr/b", 6),
    slashQueryAt("a /re", 5),
    slashQueryAt("/re x", 5),
  ]).toEqual(["re", null, null, null]);
  const menu = new SlashMenu(async () => [{ kind: "skill", name: "make-tmp", description: "", argumentHint: "" }]);
  const shown = () => [menu.matches.value.map(({ name }) => name), menu.active.value];
  menu.search("tmp");
  await menu.settled;
  expect(shown()).toEqual([["make-tmp"], -1]);
  menu.search("M");
  expect(shown()).toEqual([["model", "make-tmp", "compact"], 0]);
  menu.move(-1);
  expect(menu.active.value).toBe(2);
});

test("our own commands act in the sidebar, and one that cannot keeps the draft", async () => {
  const owner = await startMemoryOwner({}, person({ ".claude/commands/review.md": "Review $1." }).folders);
  const thread = await owner.newThread();
  const posted: unknown[] = [];
  const connection = owner.server.connect((messages) => sidebar.receive({ type: "app", messages }));
  const post = (message) => {
    if (message.type === "changes") posted.push(message.request.action);
    if (message.type === "app" && message.request.method !== "host/start") connection.receive(message.request);
  };
  const editor = { settings: owner.server.app.userSettings(), folders: [owner.cwd], trusted: true };
  const sidebar = new Sidebar(post, editor, SidebarMemory.parse({ threadId: thread.id }));
  sidebar.start();
  await expect.poll(() => sidebar.thread.value?.summary.value, { interval: 1 }).toBeTruthy();
  async function type(text: string) {
    sidebar.editDraft({ text });
    await sidebar.sendDraft();
    return [sidebar.draft.value.text, sidebar.refusal.value?.message];
  }

  for (const text of ["/review", "/undo ", "/plan a tidy-up"]) expect(await type(text)).toEqual(["", undefined]);
  const request = await owner.model.next();
  expect([posted, request.sent.includes("Plan mode is on")]).toEqual([["open", "undo"], true]);
  expect(await type("/compact")).toEqual(["/compact", expect.stringContaining("A turn is running")]);
  expect(await type("/undo all")).toEqual(["/undo all", expect.stringMatching(/^\/undo takes nothing after it/)]);
  await type("/review 12");
  await thread.until(() => thread.items("userMessage")[1]);
  expect(thread.items("userMessage").map(({ content }) => textOf(content))).toEqual([
    "a tidy-up",
    expect.stringContaining("Review 12."),
  ]);
  await type("/new");
  expect([sidebar.thread.value, sidebar.drafts.of(thread.id).text]).toEqual([null, ""]);
});
