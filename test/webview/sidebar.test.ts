import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { resolveSdkModel } from "../../src/models/providers.ts";
import { Settings } from "../../src/protocol/settings.ts";
import type { SidebarMemory } from "../../src/protocol/sidebar.ts";
import { AppServer } from "../../src/server/app-server.ts";
import { Sidebar } from "../../webview/state/sidebar.ts";
import { startMockModel } from "../support/mock-model.ts";

const eventually = <Value>(read: () => Value) => expect.poll(read, { timeout: 20_000 });

/** The sidebar's state on a real owner. `openPage` stands for loading the webview anew. */
async function openWindow() {
  const folder = mkdtempSync(path.join(tmpdir(), "code-mode-"));
  const model = await startMockModel();
  const settings = Settings.parse({ model: "openai/mock", toolMode: "direct" });
  const server = new AppServer({
    home: path.join(folder, "home"),
    binDir: "dist/bin",
    settings: () => settings,
    resolveModel: (id) => resolveSdkModel(id, { apiKey: async () => "key", baseUrl: () => model.url }),
    log: { info() {}, warn() {}, error() {} },
  });
  onTestFinished(async () => {
    await server.close();
    await model[Symbol.asyncDispose]();
    rmSync(folder, { recursive: true });
  });

  let memory: SidebarMemory = { threadId: null, drafts: {} };
  function openPage() {
    const connection = server.connect((messages) => sidebar.receive({ type: "app", messages }));
    const post = (message) => {
      if (message.type === "app") connection.receive(message.request);
      if (message.type === "remember") memory = message.memory;
      if (message.type === "chooseFolder") sidebar.receive({ type: "folderChosen", folder });
    };
    const sidebar = new Sidebar(post, { model: settings.model, folders: [folder] }, memory);
    sidebar.start();
    return sidebar;
  }
  return { model, settings, openPage };
}

test("a refused message stays in the composer, and starts no thread", async () => {
  const { settings, openPage } = await openWindow();
  const sidebar = openPage();
  settings.model = "";
  sidebar.editDraft({ text: "Hello" });
  await sidebar.sendDraft();
  expect([sidebar.refusal.value?.code, sidebar.draft.value.text, sidebar.thread.value]).toEqual([
    "no_model",
    "Hello",
    null,
  ]);

  settings.model = "openai/mock";
  await sidebar.sendDraft();
  expect([sidebar.refusal.value, sidebar.draft.value.text]).toEqual([null, ""]);
  await eventually(() => sidebar.list.threads.value.map(({ preview }) => preview)).toEqual(["Hello"]);
});

test("a second Enter sends nothing twice, and what is typed meanwhile is kept", async () => {
  const sidebar = (await openWindow()).openPage();
  sidebar.editDraft({ text: "First." });
  const sends = [sidebar.sendDraft(), sidebar.sendDraft()];
  sidebar.editDraft({ text: "First.And" });
  await Promise.all(sends);
  expect([sidebar.draft.value.text, sidebar.refusal.value]).toEqual(["And", null]);
  await eventually(() => sidebar.list.threads.value.length).toBe(1);

  await sidebar.sendDraft();
  expect([sidebar.draft.value.text, sidebar.refusal.value?.code]).toEqual(["And", "conflict"]);
});

test("each thread keeps its own draft, and a new page picks up mid-stream where the last left off", async () => {
  const { model, openPage } = await openWindow();
  const before = openPage();
  const threadId = await before.send({ text: "Count", asCell: false });
  const stream = (await model.next()).stream();
  stream.text("one ");
  before.editDraft({ text: "for this thread" });
  before.show(null);
  before.editDraft({ text: "1 + 1", asCell: true });
  before.show(threadId);

  const after = openPage();
  stream.text("two");
  const items = () => after.thread.value?.timeline.value.rows.value.map((row: any) => row.entry.value.item);
  await eventually(items).toMatchObject([{ type: "userMessage" }, { text: "one two" }]);
  expect(after.draft.value.text).toBe("for this thread");
  after.show(null);
  expect(after.draft.value).toEqual({ text: "1 + 1", asCell: true });
});
