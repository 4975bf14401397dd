import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { resolveSdkModel } from "../../src/models/providers.ts";
import { formatAttachment } from "../../src/protocol/app/attachments.ts";
import { Settings } from "../../src/protocol/app/settings.ts";
import { SidebarMemory } from "../../src/protocol/app/sidebar.ts";
import { AppServer } from "../../src/server/app-server.ts";
import { Sidebar } from "../../webview/state/sidebar.ts";
import { ThreadList } from "../../webview/state/thread-list.ts";
import { startMockModel } from "../support/mock-model.ts";

const eventually = <Value>(read: () => Value) => expect.poll(read, { timeout: 20_000 });
const previews = (list: ThreadList) => list.threads.value.map(({ preview }) => preview);

/** The sidebar's state on a real owner. `openPage` stands for loading the webview anew. */
async function openWindow() {
  const folder = realpathSync(mkdtempSync(path.join(tmpdir(), "code-mode-")));
  const model = await startMockModel();
  const settings = Settings.parse({ model: "openai/mock", toolMode: "direct" });
  const server = new AppServer({
    home: path.join(folder, "home"),
    binDir: "dist/bin",
    settings: () => settings,
    isTrusted: () => true,
    resolveModel: (id) => resolveSdkModel(id, { apiKey: async () => "key", baseUrl: () => model.url }),
    log: { info() {}, warn() {}, error() {} },
  });
  onTestFinished(async () => {
    await server.close();
    await model[Symbol.asyncDispose]();
    rmSync(folder, { recursive: true });
  });

  let memory = SidebarMemory.parse({});
  function openPage() {
    const connection = server.connect((messages) => sidebar.receive({ type: "app", messages }));
    const post = (message) => {
      if (message.type === "app") connection.receive(message.request);
      if (message.type === "remember") memory = message.memory;
      if (message.method === "chooseFolder") sidebar.receive({ type: "answer", id: message.id, result: folder });
    };
    const sidebar = new Sidebar(post, { settings, folders: [folder], trusted: true }, memory);
    sidebar.start();
    return sidebar;
  }
  return { folder, model, settings, openPage, remembered: () => JSON.stringify(memory) };
}

async function say(sidebar: Sidebar, text: string) {
  sidebar.editDraft({ text });
  await sidebar.sendDraft();
}

test("a refused message stays in the composer, and starts no thread", async () => {
  const { settings, openPage } = await openWindow();
  const sidebar = openPage();
  settings.model = "";
  await say(sidebar, "Hello");
  expect([sidebar.refusal.value?.code, sidebar.draft.value.text, sidebar.thread.value]).toEqual([
    "no_model",
    "Hello",
    null,
  ]);

  settings.model = "openai/mock";
  await sidebar.sendDraft();
  expect([sidebar.refusal.value, sidebar.draft.value.text]).toEqual([null, ""]);
  await eventually(() => previews(sidebar.list)).toEqual(["Hello"]);
});

test("a second Enter sends nothing twice, and what is typed meanwhile is kept", async () => {
  const sidebar = (await openWindow()).openPage();
  sidebar.editDraft({ text: "First." });
  const sends = [sidebar.sendDraft(), sidebar.sendDraft()];
  sidebar.editDraft({ text: "First.And" });
  await Promise.all(sends);
  expect([sidebar.draft.value.text, sidebar.refusal.value]).toEqual(["And", null]);
  await eventually(() => sidebar.list.threads.value.length).toBe(1);
});

test("a message that is sent before the one ahead of it is accepted follows it", async () => {
  const { model, openPage } = await openWindow();
  const sidebar = openPage();
  await Promise.all([say(sidebar, "First."), say(sidebar, "First.Second.")]);
  expect([sidebar.draft.value.text, sidebar.refusal.value]).toEqual(["", null]);
  const sent = () =>
    sidebar.thread
      .value!.timeline.value.rows.value.map((row: any) => row.entry.value.item)
      .map(({ content }) => content[0].text);
  await model.next();
  await eventually(sent).toEqual(["First.", "Second."]);
});

test("a message during a turn steers it, and one that comes too late stays in the composer", async () => {
  const { model, openPage } = await openWindow();
  const sidebar = openPage();
  await say(sidebar, "Count");
  const first = await model.next();
  const thread = sidebar.thread.value!;
  await eventually(() => thread.runningTurn.value).toBeDefined();
  const turn = thread.runningTurn.value;

  await say(sidebar, "In French");
  expect([sidebar.draft.value.text, sidebar.refusal.value]).toEqual(["", null]);
  first.say("One");
  const second = await model.next();
  expect(JSON.stringify(second.body)).toContain("In French");
  second.say("Un");
  await eventually(() => thread.runningTurn.value).toBeUndefined();

  // A page that has not yet heard of the turn's end.
  thread.runningTurn.value = turn;
  await say(sidebar, "Slowly");
  expect([sidebar.draft.value.text, sidebar.refusal.value?.code]).toEqual(["Slowly", "conflict"]);
});

test("a message is not sent without the attachment that was on its way", async () => {
  const sidebar = (await openWindow()).openPage();
  const picture = Promise.withResolvers<never>();
  sidebar.attach(picture.promise);
  const sending = say(sidebar, "See the picture");
  picture.reject(new Error("Not a picture."));
  await sending;
  await eventually(() => sidebar.refusal.value?.message).toBe("Not a picture.");
  expect([sidebar.draft.value.text, sidebar.thread.value]).toEqual(["See the picture", null]);
});

test("a message that is put back keeps its attachments, and what was typed since", async () => {
  const sidebar = (await openWindow()).openPage();
  await say(sidebar, "Count");
  sidebar.editDraft({ text: "Later" });
  sidebar.putBack(
    sidebar.thread.value!,
    ["Earlier", formatAttachment("a.ts:1", "one")].map((text) => ({ type: "text", text })),
  );
  expect(sidebar.draft.value.text).toBe("Earlier\n\nLater");
  await eventually(() => sidebar.draft.value.attachments).toMatchObject([{ label: "a.ts:1", text: "one" }]);
});

test("each thread keeps its own draft, and a new page picks up where the last left off", async () => {
  const { openPage } = await openWindow();
  const before = openPage();
  const threadId = await before.send({ text: "Count", asCell: false });
  const attachments = [{ kind: "problems" as const, label: "problems" }];
  before.editDraft({ text: "for this thread", attachments });
  before.show(null);
  before.editDraft({ text: "1 + 1", asCell: true });
  before.show(threadId);

  const after = openPage();
  expect(after.draft.value).toEqual({ text: "for this thread", asCell: false, attachments });
  await eventually(() => after.thread.value?.runningTurn.value).toBeDefined();
  after.show(null);
  expect(after.draft.value).toEqual({ text: "1 + 1", asCell: true, attachments: [] });
});

test("options chosen for a new thread go with it alone, and another client's show as in effect", async () => {
  const { model, openPage } = await openWindow();
  const sidebar = openPage();
  await sidebar.configure({ model: "openai/other", plan: true });
  await say(sidebar, "Plan it");
  expect((await model.next()).body.model).toBe("other");
  await eventually(() => sidebar.inEffect.value).toMatchObject({ model: "openai/other", plan: true });

  await openPage().client.request("thread/configure", {
    threadId: sidebar.thread.value!.id,
    options: { sandbox: "read-only" },
  });
  await eventually(() => sidebar.inEffect.value).toMatchObject({ model: "openai/mock", sandbox: "read-only" });
  sidebar.show(null);
  expect(sidebar.options.value).toEqual({});
});

test("a deleted thread leaves the view, the list, the drafts and the history", async () => {
  const { openPage, remembered } = await openWindow();
  const sidebar = openPage();
  await say(sidebar, "Private words");
  sidebar.editDraft({ text: "More private words" });
  await eventually(() => previews(sidebar.list)).toEqual(["Private words"]);

  await sidebar.client.request("thread/delete", { threadId: sidebar.thread.value!.id });
  await eventually(() => [sidebar.thread.value, previews(sidebar.list)]).toEqual([null, []]);
  expect(remembered()).not.toMatch(/private/i);
});

test("an archived thread leaves the view, but not on an update that is out of date", async () => {
  const sidebar = (await openWindow()).openPage();
  const threadId = (await sidebar.send({ text: "Count", asCell: false }))!;
  const { thread } = await sidebar.client.request("thread/read", { threadId });
  sidebar.receive({
    type: "app",
    messages: [{ method: "thread/updated", params: { thread: { ...thread, archived: true } } }],
  });
  await sidebar.client.request("thread/read", { threadId });
  expect(sidebar.thread.value?.id).toBe(threadId);

  await sidebar.client.request("thread/archive", { threadId });
  await eventually(() => sidebar.thread.value).toBeNull();
  expect(sidebar.refusal.value).toBeNull();
});

test("the list comes a page at a time, and only the newest search counts", async () => {
  const { folder, openPage } = await openWindow();
  const sidebar = openPage();
  for (let number = 1; number <= 52; number++) {
    const threadId = (await sidebar.client.request("thread/start", { cwd: folder })).thread.id;
    const input = [{ type: "text" as const, text: number === 7 ? "Needle" : `Hay ${number}` }];
    const { turn } = await sidebar.client.request("turn/start", { threadId, input });
    await sidebar.client.request("turn/interrupt", { threadId, turnId: turn.id });
  }
  const list = new ThreadList(sidebar.client);
  list.load({ folders: [folder] });
  await eventually(() => [list.threads.value.length, list.hasMore.value]).toEqual([50, true]);
  list.loadMore();
  await eventually(() => [list.threads.value.length, list.hasMore.value]).toEqual([52, false]);

  list.load({ folders: [folder], searchTerm: "hay" });
  list.load({ folders: [folder], searchTerm: "needle" });
  await eventually(() => list.loading.value).toBe(false);
  expect(previews(list)).toEqual(["Needle"]);
});
